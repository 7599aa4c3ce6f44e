"""Regret curves of BoTorch's qLogNoisyExpectedImprovement, one JSON line a seed."""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from goal_problems import BUDGET, SEEDS, Hartmann6, Pool, load, regrets
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import qmc


def acquisition(x: np.ndarray, y: list[float]) -> qLogNoisyExpectedImprovement:
    model = SingleTaskGP(torch.tensor(x), torch.tensor(y, dtype=torch.double)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return qLogNoisyExpectedImprovement(model, torch.tensor(x))


def whole_batches(count: int, batch: int) -> int:
    return -(-count // batch) * batch


def search_box(problem: Hartmann6, seed: int, batch: int) -> list[np.ndarray]:
    rng = np.random.default_rng([seed, 1])
    tried = list(qmc.Sobol(6, seed=seed).random(whole_batches(8, batch)))
    y = [problem.measure(x, rng) for x in tried]
    bounds = torch.tensor([[0.0] * 6, [1.0] * 6], dtype=torch.double)
    while len(tried) < BUDGET:
        score = acquisition(np.array(tried), y)
        points, _ = optimize_acqf(score, bounds, q=batch, num_restarts=10, raw_samples=512, sequential=True)
        tried.extend(points.numpy())
        y.extend(problem.measure(x, rng) for x in tried[len(y) :])
    return tried


def search_pool(problem: Pool, seed: int, batch: int) -> list[int]:
    rng = np.random.default_rng([seed, 1])
    rows = pd.get_dummies(problem.settings).to_numpy(float)
    rows = (rows - rows.min(0)) / np.ptp(rows, axis=0)
    opening = whole_batches(max(5, problem.settings.shape[1] + 2), batch)
    tried = np.random.default_rng(seed).choice(len(rows), opening, replace=False).tolist()
    y = [problem.measure(row, rng) for row in tried]
    while len(tried) < BUDGET:
        score = acquisition(rows[tried], y)
        for picked in range(batch):
            if picked:
                score.set_X_pending(torch.tensor(rows[tried[len(y) :]]))
            with torch.no_grad():
                scores = score(torch.tensor(rows)[:, None])
            scores[tried] = -torch.inf
            tried.append(int(scores.argmax()))
        y.extend(problem.measure(row, rng) for row in tried[len(y) :])
    return tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of published data sets")
    parser.add_argument("problems", nargs="+", help="hartmann6, or a data set's name")
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in args.problems:
        problem = load(name, args.data)
        for seed in range(SEEDS):
            torch.manual_seed(seed)
            search = search_pool if isinstance(problem, Pool) else search_box
            tried = search(problem, seed, args.batch)[:BUDGET]
            print(json.dumps({"problem": name, "seed": seed, "regret": regrets(problem, tried)}), flush=True)


if __name__ == "__main__":
    main()
