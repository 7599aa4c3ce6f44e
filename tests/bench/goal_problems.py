"""Maximisation problems that sonde and BoTorch both run, with the same noise for a given seed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

BUDGET = 50
SEEDS = 20

_RATES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


@dataclass
class Hartmann6:
    """The negated Hartmann function on the unit cube, with Gaussian noise."""

    noise: float = 0.05
    best: float = 3.32237

    def truth(self, x: np.ndarray) -> float:
        return float(np.exp(-(_RATES * (x - _CENTRES) ** 2).sum(1)) @ [1, 1.2, 3, 3.2])

    def measure(self, x: np.ndarray, rng: np.random.Generator) -> float:
        return self.truth(x) + self.noise * rng.standard_normal()


class Pool:
    """Published experiments. A measurement is one replicate of a setting; the truth is their mean."""

    def __init__(self, file: Path) -> None:
        table = pd.read_csv(file)
        groups = table.groupby(list(table.columns[:-1]))[table.columns[-1]].apply(list)
        self.settings = groups.index.to_frame(index=False)
        self.replicates = groups.tolist()
        self.best = max(self.truth(row) for row in range(len(groups)))

    def truth(self, row: int) -> float:
        return float(np.mean(self.replicates[row]))

    def measure(self, row: int, rng: np.random.Generator) -> float:
        return float(rng.choice(self.replicates[row]))


def load(name: str, data: Path) -> Hartmann6 | Pool:
    return Hartmann6() if name == "hartmann6" else Pool(data / f"{name}.csv")


def regrets(problem: Hartmann6 | Pool, tried: list) -> list[float]:
    """After each experiment, how far the best true value tried so far is below the optimum."""
    return (problem.best - np.maximum.accumulate([problem.truth(each) for each in tried])).tolist()
