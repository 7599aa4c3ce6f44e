"""Textbook responses from physics, chemistry and engineering, as (function, bounds, budget)."""

import numpy as np
from numpy import cos, exp, log, log10, pi, sqrt


def titration(volume):
    excess = 0.1 * (23 - volume) / (50 + volume)
    return -log10((excess + sqrt(excess**2 + 4e-9)) / 2)


def spectrum(shift):
    return 1 / (1 + ((shift - 520) / 12) ** 2) + 0.4 / (1 + ((shift - 700) / 35) ** 2) + shift / 2000


def ringdown(seconds):
    return exp(-0.4 * seconds) * cos(3.1 * seconds + 0.5)


def intermediate(kelvin, minutes):
    first, second = 2e7 * exp(-6500 / kelvin), 4e10 * exp(-9800 / kelvin)
    return first / (second - first) * (exp(-first * minutes) - exp(-second * minutes))


def van_der_waals(kelvin, litres):
    return 0.08314 * kelvin / (litres - 0.0427) - 3.64 / litres**2


def resonance(frequency, damping):
    return 1 / sqrt((1 - frequency**2) ** 2 + (2 * damping * frequency) ** 2)


def superconductor(kelvin, tesla):
    return (1 + kelvin / 12) / (1 + exp(-(tesla - 4 * (1 - (kelvin / 9) ** 2)) / 0.12))


def magnetisation(kelvin, doping):
    return sqrt(np.maximum(0, 1 - kelvin / (600 - 500 * doping)))


def planck(micrometres, kelvin):
    return 1 / (micrometres**5 * (exp(14388 / (micrometres * kelvin)) - 1))


def two_slits(x, gap):
    return np.sinc(x / 2) ** 2 * cos(pi * gap * x) ** 2


def plume(x, y, wind):
    return exp(-(y**2) * wind / (2 * x)) / sqrt(x * wind)


def enzyme(substrate, inhibitor, ph):
    return substrate / (0.8 * (1 + inhibitor / 2) + substrate) / (1 + 10 ** (6 - ph) + 10 ** (ph - 8))


def torsions(first, second, bond):
    return 1.4 * cos(3 * first) + 0.7 * cos(first) + cos(2 * second) + 9 * (1 - exp(-1.8 * (bond - 1.5))) ** 2


def cantilever(length, width, depth, load):
    return 4 * load * length**3 / (width * depth**3)


def heat_exchanger(flow, area, coefficient, ratio, _inert):
    decay = exp(-coefficient * area / flow * (1 - ratio))
    return (1 - decay) / (1 - ratio * decay)


def amplifier(upper, lower, feedback, collector, emitter, gain):
    load = gain * (emitter + 9)
    return ((12 * lower / (upper + lower) + 0.74) * load + 11.35 * feedback + 0.74 * feedback * load / collector) / (
        load + feedback
    )


def arm(a, b, c, first, second, third):
    angles = np.cumsum([a, b, c], axis=0)
    return np.abs((np.array([first, second, third]) * exp(1j * angles)).sum(0))


def cell_voltage(current, kelvin, oxygen, hydrogen, resistance, limit, exchange, _inert):
    thermal = 8.617e-5 * kelvin
    losses = current * resistance + 2 * thermal * log(current / exchange) - 3 * thermal * log(1 - current / limit)
    return 1.23 - 8.5e-4 * (kelvin - 298) + thermal / 2 * log(hydrogen * sqrt(oxygen)) - losses


SCIENCE = {
    "titration": (titration, [(0, 50)], 30),
    "spectrum": (spectrum, [(400, 900)], 50),
    "ringdown": (ringdown, [(0, 8)], 40),
    "intermediate": (intermediate, [(310, 400), (1, 60)], 50),
    "van_der_waals": (van_der_waals, [(280, 400), (0.08, 0.6)], 40),
    "resonance": (resonance, [(0.2, 2), (0.08, 0.6)], 60),
    "superconductor": (superconductor, [(1, 10), (0, 5)], 80),
    "magnetisation": (magnetisation, [(50, 650), (0, 0.8)], 60),
    "planck": (planck, [(0.3, 3), (2500, 6000)], 50),
    "two_slits": (two_slits, [(-2, 2), (0.4, 1)], 80),
    "plume": (plume, [(0.5, 8), (-4, 4), (1, 4)], 80),
    "enzyme": (enzyme, [(0.05, 10), (0, 10), (4, 10)], 70),
    "torsions": (torsions, [(-pi, pi), (-pi, pi), (1.25, 2.2)], 80),
    "cantilever": (cantilever, [(1, 2), (1, 3), (1, 2), (1, 5)], 60),
    "heat_exchanger": (heat_exchanger, [(1, 4), (1, 5), (0.5, 2), (0.1, 0.9), (0, 1)], 70),
    "amplifier": (amplifier, [(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)], 70),
    "arm": (arm, [(0, pi)] * 3 + [(0.2, 1)] * 3, 100),
    "cell_voltage": (
        cell_voltage,
        [(0.02, 1.1), (310, 360), (0.2, 3), (0.5, 3), (0.05, 0.3), (1.2, 2), (1e-4, 2e-3), (0, 1)],
        80,
    ),
}
