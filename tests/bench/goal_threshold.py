"""The share of the space that is put on the wrong side of a threshold, with that goal and with plain mapping."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from goal_campaign import predict, run
from service import Server


@dataclass
class Boundary:
    function: Callable[..., np.ndarray]  # of each coordinate in the unit cube
    dimension: int
    threshold: float
    noise: float
    budget: int


def branin(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    a, b = 15 * u - 5, 15 * v
    return (b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def phase(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """An order parameter that switches across a curved phase boundary."""
    return np.tanh(10 * (v - 0.35 - 0.25 * np.sin(5 * u) - 0.2 * u**2))


def islands(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    return np.sin(7 * u) * np.cos(5 * v) + 0.6 * np.exp(-20 * ((u - 0.7) ** 2 + (v - 0.3) ** 2))


def reactor(heat: np.ndarray, time: np.ndarray, catalyst: np.ndarray) -> np.ndarray:
    """The yield of B in A → B → C."""
    first, second = (0.3 + 2 * catalyst) * np.exp(3 * heat - 1), 0.04 * np.exp(4 * heat - 1)
    hours = 0.2 + 2.8 * time
    return first / (first - second) * (np.exp(-second * hours) - np.exp(-first * hours))


PROBLEMS = {
    "branin": Boundary(branin, 2, 20, 1, 40),
    "phase": Boundary(phase, 2, 0, 0.02, 40),
    "islands": Boundary(islands, 2, 0.6, 0.01, 40),
    "reactor": Boundary(reactor, 3, 0.8, 0.005, 60),
}


def misclassified(server: Server, problem: Boundary, response: dict, seed: int) -> float:
    rng = np.random.default_rng(seed)

    def measure(x: np.ndarray) -> dict:
        return {"values": {"y": float(problem.function(*x) + problem.noise * rng.standard_normal())}}

    session = run(server, {"responses": [response], "seed": seed}, problem.dimension, problem.budget, measure)
    points = rng.random((10_000, problem.dimension))
    mean, _ = predict(server, session, points)
    return float(np.mean((mean[:, 0] > problem.threshold) != (problem.function(*points.T) > problem.threshold)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    with Server(":memory:") as server:
        for name, problem in PROBLEMS.items():
            goal, mapping = (
                np.mean([misclassified(server, problem, response, seed) for seed in seeds])
                for response in ({"name": "y", "goal": {"threshold": problem.threshold}}, {"name": "y"})
            )
            print(f"{name:8} threshold {goal:.2%}  mapping {mapping:.2%}  ratio {goal / mapping:.2f}", flush=True)


if __name__ == "__main__":
    main()
