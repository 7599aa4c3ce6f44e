"""Benchmark problems: functions on a box, and published experiments replayed as pools."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy import cos, exp, pi, sin
from science import SCIENCE
from scipy.stats import qmc


@dataclass
class Campaign:
    """One seeded run of a problem: what a learner may know, and how it is judged."""

    parameters: list[dict]  # as in SessionSpec.parameters
    pool: pd.DataFrame | None
    budget: int
    measure: Callable[[dict], float]
    test: pd.DataFrame
    truth: np.ndarray

    def error(self, predicted: np.ndarray) -> float:
        """RMSE on the test points, as a share of the truth's standard deviation."""
        return float(np.sqrt(np.mean((predicted - self.truth) ** 2)) / self.truth.std())


@dataclass
class Box:
    function: Callable[..., np.ndarray]
    bounds: list[tuple[float, float]]
    budget: int
    noise: float | str  # share of the function's standard deviation, or "10dB"

    def campaign(self, seed: int) -> Campaign:
        names = [f"x{i}" for i in range(len(self.bounds))]
        low, high = np.array(self.bounds, float).T
        test = low + qmc.Sobol(len(names), seed=999).random(1024) * (high - low)
        truth = self.function(*test.T)
        sigma = np.sqrt(np.mean(truth**2) / 10) if self.noise == "10dB" else self.noise * truth.std()
        rng = np.random.default_rng([seed, 1])

        def measure(point: dict) -> float:
            x = np.array([point[name] for name in names])
            assert np.all((low <= x) & (x <= high)), f"suggestion out of bounds: {point}"
            return float(self.function(*x[:, None])[0] + sigma * rng.standard_normal())

        parameters = [{"name": n, "continuous": {"min": a, "max": b}} for n, a, b in zip(names, low, high, strict=True)]
        return Campaign(parameters, None, self.budget, measure, pd.DataFrame(test, columns=names), truth)


@dataclass
class Pool:
    load: Callable[[], pd.DataFrame]  # inputs first, the response last
    budget: int

    def campaign(self, seed: int) -> Campaign:
        table = self.load()
        names, response = list(table.columns[:-1]), table.columns[-1]
        replicates = table.groupby(names)[response].apply(list).to_dict()
        settings = list(replicates)  # split by setting, so that replicates cannot leak
        rng = np.random.default_rng([seed, 1])
        order = [settings[i] for i in rng.permutation(len(settings))]
        cut = min(len(order) // 4, 500)
        test, pool = order[:cut], order[cut : cut + 1000]
        offered = set(pool)

        def measure(point: dict) -> float:
            setting = tuple(point[name] for name in names)
            assert setting in offered, f"suggestion is not a pool row: {point}"
            return float(rng.choice(replicates[setting]))

        parameters = [
            {"name": n, "continuous": {"min": float(table[n].min()), "max": float(table[n].max())}}
            if pd.api.types.is_numeric_dtype(table[n])
            else {"name": n, "categorical": {"labels": sorted(table[n].unique())}}
            for n in names
        ]
        truth = np.array([np.mean(replicates[setting]) for setting in test])
        frames = [pd.DataFrame(rows, columns=names) for rows in (pool, test)]
        return Campaign(parameters, frames[0], self.budget, measure, frames[1], truth)


def jump(x):
    return np.where(x <= 25, 3.5 * exp(-((x - 10) ** 2) / 200), 8 - 3.5 * exp(-((x - 35) ** 2) / 200))


def spike(x):
    return sin(x) + 2 * exp(-30 * x**2)


def camel3(a, b):
    return 2 * a**2 - 1.05 * a**4 + a**6 / 6 + a * b + b**2


def camel6(a, b):
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def hartmann3(*x):
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    return -exp(-(rates * (np.array(x).T[:, None] - centres) ** 2).sum(2)) @ np.array([1, 1.2, 3, 3.2])


def rastrigin(*x):
    return 0.5 * sum(v**2 - cos(2 * pi * v) for v in x)


def branin(a, b):
    return (b - 5.1 / 4 / pi**2 * a**2 + 5 / pi * a - 6) ** 2 + 10 * (1 - 1 / 8 / pi) * cos(a) + 10


def ishigami(a, b, c):
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def corner_bump(a, b):
    return a * exp(-(a**2) - b**2)


def front(a, b):
    return np.tanh(25 * (b - 0.3 - 0.5 * a**2)) + 0.3 * a


def friedman(a, b, c, d, e, *_inert):
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def borehole(rw, r, tu, hu, tl, hl, length, kw):
    spread = np.log(r / rw)
    return 2 * pi * tu * (hu - hl) / (spread * (1 + 2 * length * tu / (spread * rw**2 * kw) + tu / tl))


def piston(m, s, v0, k, p0, ta, t0):
    force = p0 * s + 19.62 * m - k * v0 / s
    volume = s / 2 / k * (np.sqrt(force**2 + 4 * k * p0 * v0 * ta / t0) - force)
    return 2 * pi * np.sqrt(m / (k + s**2 * p0 * v0 * ta / t0 / volume**2))


PAPER = {
    "jump": (jump, [(0, 50)], 40),
    "spike": (spike, [(-2, 2)], 40),
    "camel3": (camel3, [(-5, 5)] * 2, 60),
    "camel6": (camel6, [(-2, 2)] * 2, 60),
    "hartmann3": (hartmann3, [(0, 1)] * 3, 80),
    "rastrigin10": (rastrigin, [(-5, 5)] * 10, 100),
}
SIMULATORS = {
    "branin": (branin, [(-5, 10), (0, 15)], 40),
    "ishigami": (ishigami, [(-pi, pi)] * 3, 80),
    "corner_bump": (corner_bump, [(-2, 6)] * 2, 60),
    "front": (front, [(0, 1)] * 2, 80),
    "friedman": (friedman, [(0, 1)] * 7, 80),
    "borehole": (
        borehole,
        [(0.05, 0.15), (100, 5e4), (63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)],
        80,
    ),
    "piston": (piston, [(30, 60), (0.005, 0.02), (0.002, 0.01), (1e3, 5e3), (9e4, 1.1e5), (290, 296), (340, 360)], 80),
}


def published(data: Path) -> dict[str, Pool]:
    """The data sets that docs/accuracy.md credits, from the folder `data`."""

    def pool(name: str, budget: int, *drop: str) -> tuple[str, Pool]:
        return name, Pool(lambda: pd.read_csv(data / f"{name}.csv").drop(columns=list(drop)), budget)

    return dict(
        [
            pool("m2ax", 60, "c"),
            pool("max_phases", 100, "c", "E_form", "E_coh"),
            pool("crossed_barrel", 100),
            pool("p3ht", 60),
            pool("fullerenes", 40),
            pool("direct_arylation", 100),
            pool("suzuki_flow", 36, "turnover"),
            pool("photo_pce10", 100),
        ]
    )


SUITES: dict[str, dict[str, Box | Pool]] = {
    "precise": {name: Box(*row, noise=0.02) for name, row in (PAPER | SIMULATORS).items()},
    "noisy": {name: Box(*row, noise="10dB") for name, row in PAPER.items()},
    "exact": {name: Box(*row, noise=0.0) for name, row in SIMULATORS.items()},
    "science": {name: Box(*row, noise=0.02) for name, row in SCIENCE.items()},
    "science_noisy": {name: Box(*row, noise=0.3) for name, row in SCIENCE.items()},
    "science_exact": {name: Box(*row, noise=0.0) for name, row in SCIENCE.items()},
}
