"""A batch fermenter with Monod growth, standing in for a slow simulator.

Usage: fermenter.py GROWTH_RATE HALF_SATURATION CELL_YIELD
Prints the cells and the sugar, in g/l, at each of hours 1 to 12.
"""

import json
import sys

STEPS_PER_HOUR = 100


def simulate(growth_rate: float, half_saturation: float, cell_yield: float) -> dict[str, list[float]]:
    def sugar_left(cells: float) -> float:
        return 20 - (cells - 0.5) / cell_yield

    def growth(cells: float) -> float:
        return growth_rate * cells * sugar_left(cells) / (half_saturation + sugar_left(cells))

    cells, history = 0.5, []
    for _ in range(12):
        for _ in range(STEPS_PER_HOUR):  # the midpoint rule
            cells += growth(cells + growth(cells) / STEPS_PER_HOUR / 2) / STEPS_PER_HOUR
        history.append(cells)
    return {"cells": history, "sugar": [sugar_left(cells) for cells in history]}


if __name__ == "__main__":
    print(json.dumps(simulate(*map(float, sys.argv[1:]))))
