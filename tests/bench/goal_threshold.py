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


def four_branches(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The margin of a series system with four ways to fail."""
    a, b = 12 * u - 6, 12 * v - 6
    return np.minimum(3 + 0.1 * (a - b) ** 2 - np.abs(a + b) / 2**0.5, 6 / 2**0.5 - np.abs(a - b))


def hartmann3(*x: np.ndarray) -> np.ndarray:
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = 1e-4 * np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]])
    return np.exp(-(rates * (np.stack(x, -1)[..., None, :] - centres) ** 2).sum(-1)) @ [1, 1.2, 3, 3.2]


def franke(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    a, b = 9 * u, 9 * v
    hills = 0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4) + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    return hills + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10) - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)


def window(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The distance from a set point, with a ripple."""
    return np.hypot(u - 0.45, 1.2 * (v - 0.55)) + 0.05 * np.sin(9 * u)


def friedman(*x: np.ndarray) -> np.ndarray:
    return 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


PROBLEMS = {
    "phase": Boundary(phase, 2, 0, 0.02, 40),
    "islands": Boundary(islands, 2, 0.6, 0.01, 40),
    "window": Boundary(window, 2, 0.25, 0.005, 30),
    "four_branches": Boundary(four_branches, 2, 0, 0, 60),
    "franke": Boundary(franke, 2, 0.5, 0.01, 40),
    "reactor": Boundary(reactor, 3, 0.8, 0.005, 60),
    "hartmann3": Boundary(hartmann3, 3, 2, 0.02, 60),
    "friedman": Boundary(friedman, 5, 20, 0.2, 60),
    "branin": Boundary(branin, 2, 20, 1, 40),
    "exact_branin": Boundary(branin, 2, 20, 0, 25),
}


def best_ratio_on_branin() -> float:
    """The ratio for one who knows Branin's ten terms and its contour, and has only their coefficients to measure."""

    def terms(x: np.ndarray) -> np.ndarray:
        a, b = 2 * x.T - 1
        return np.stack([a**0, a, a**2, a**3, a**4, b, b**2, a * b, a**2 * b, np.cos(15 * x[:, 0] - 5)], 1)

    def variances(rows: np.ndarray, covariance: np.ndarray) -> np.ndarray:
        return ((rows @ covariance) * rows).sum(1)

    draws = np.random.default_rng(0).random((1_000_000, 2))
    contour = terms(draws[np.abs(branin(*draws.T) - 20) < 0.1])
    grid = terms(np.stack(np.meshgrid(*2 * [np.linspace(0, 1, 61)]), -1).reshape(-1, 2))

    def contour_stddev(aim: np.ndarray, power: float) -> float:
        """Under the design that minimises the mean, over `aim`, of the variance to this power."""
        weights = np.ones(len(grid))
        for _ in range(1500):
            covariance = np.linalg.inv(grid.T * (weights / weights.sum()) @ grid)
            moments = aim.T * variances(aim, covariance) ** (power - 1) @ aim
            weights *= np.sqrt(variances(grid, covariance @ moments @ covariance)) / weights.sum()
        return float(np.sqrt(variances(contour, covariance)).mean())

    return contour_stddev(contour, 0.5) / contour_stddev(terms(draws[:4000]), 1)


def misclassified(server: Server, problem: Boundary, response: dict, seed: int, batch: int) -> float:
    rng = np.random.default_rng(seed)

    def measure(x: np.ndarray) -> dict:
        return {"values": {"y": float(problem.function(*x) + problem.noise * rng.standard_normal())}}

    session = run(server, {"responses": [response], "seed": seed}, problem.dimension, problem.budget, measure, batch)
    points = rng.random((30_000, problem.dimension))
    mean, _ = predict(server, session, points)
    return float(np.mean((mean[:, 0] > problem.threshold) != (problem.function(*points.T) > problem.threshold)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()
    ratios = []
    with Server(":memory:") as server:
        for name, problem in PROBLEMS.items():
            goal, mapping = (
                np.mean([misclassified(server, problem, response, seed, args.batch) for seed in range(args.seeds)])
                for response in ({"name": "y", "goal": {"threshold": problem.threshold}}, {"name": "y"})
            )
            ratios.append(goal / mapping)
            print(f"{name:14} threshold {goal:.2%}  mapping {mapping:.2%}  ratio {ratios[-1]:.2f}", flush=True)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.2f}; the best on branin is {best_ratio_on_branin():.2f}")


if __name__ == "__main__":
    main()
