"""The median total-variation distance from each score's calibrated posterior to the true one, both by quadrature."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from goal_campaign import predict, run
from service import Server

TIMES = np.linspace(0.5, 5, 6)


@dataclass
class Inverse:
    simulate: Callable[[np.ndarray, np.ndarray], np.ndarray]  # of two columns in [0, 1]; one column a time
    truth: tuple[float, float]
    stddev: float
    budget: int


def kinetics(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """B in A → B → C, with the two rate constants unknown."""
    first, second = 0.8 * 10**u, 0.03 * 20**v
    return first / (first - second) * (np.exp(-second * TIMES) - np.exp(-first * TIMES))


def oscillator(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A damped oscillation of unknown frequency and damping."""
    return np.exp(-0.6 * v * TIMES) * np.cos((0.5 + 2.5 * u) * TIMES)


def source(u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """A source seen by a line of sensors, which cannot tell it from its mirror image: two modes."""
    return 1 / (1 + 12 * ((u - TIMES / 5.5) ** 2 + (v - 0.45) ** 2))


PROBLEMS = {
    "kinetics": Inverse(kinetics, (0.3, 0.65), 0.01, 12),
    "oscillator": Inverse(oscillator, (0.62, 0.3), 0.04, 20),
    "source": Inverse(source, (0.35, 0.72), 0.02, 20),
}
GRID = np.stack(np.meshgrid(*2 * [(np.arange(160) + 0.5) / 160]), -1).reshape(-1, 2)


def posterior(mean: np.ndarray, variance: np.ndarray | float, observed: np.ndarray) -> np.ndarray:
    log = -0.5 * ((mean - observed) ** 2 / variance + np.log(variance)).sum(1)
    weights = np.exp(log - log.max())
    return weights / weights.sum()


def distance(server: Server, problem: Inverse, score: str, seed: int) -> float:
    observed = problem.simulate(*problem.truth) + problem.stddev * np.random.default_rng(seed).standard_normal(6)
    responses = [{"name": f"y{k}", "observed": {"value": z, "stddev": problem.stddev}} for k, z in enumerate(observed)]
    parts = {"exploit": {score: {}}} | ({"candidates": {"random": {}}} if score == "random" else {})
    spec = {"responses": responses, "seed": seed, "strategy": {"custom": parts}}

    def measure(x: np.ndarray) -> dict:
        return {"values": {f"y{k}": y for k, y in enumerate(problem.simulate(*x))}}

    mean, stddev = predict(server, run(server, spec, 2, problem.budget, measure), GRID)
    exact = posterior(problem.simulate(GRID[:, :1], GRID[:, 1:]), problem.stddev**2, observed)
    return 0.5 * float(np.abs(posterior(mean, stddev**2 + problem.stddev**2, observed) - exact).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scores", nargs="*", default=["random", "alc", "dkl", "bayes_risk", "bme", "dic"])
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    with Server(":memory:") as server:
        for score in args.scores:
            medians = {
                name: np.median([distance(server, problem, score, seed) for seed in range(args.seeds)])
                for name, problem in PROBLEMS.items()
            }
            print(f"{score:11}" + "  ".join(f"{name} {median:.3f}" for name, median in medians.items()), flush=True)


if __name__ == "__main__":
    main()
