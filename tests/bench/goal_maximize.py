"""Sonde's regret on the maximisation problems, beside the curves that goal_botorch.py wrote."""

import argparse
import json
from pathlib import Path

import numpy as np
from goal_problems import BUDGET, SEEDS, Hartmann6, Pool, load, regrets
from service import Server, table

MARKS = (15, 25, 35, BUDGET)


def pool_spec(problem: Pool) -> dict:
    def parameter(name: str) -> dict:
        values = problem.settings[name]
        if values.dtype.kind in "if":
            return {"name": name, "continuous": {"min": float(values.min()), "max": float(values.max())}}
        return {"name": name, "categorical": {"labels": sorted(set(values))}}

    return {"parameters": [parameter(name) for name in problem.settings], "pool": table(problem.settings)}


def search(server: Server, problem: Hartmann6 | Pool, seed: int, strategy: dict, batch: int) -> list[float]:
    pooled = isinstance(problem, Pool)
    box = {"parameters": [{"name": f"x{j}", "continuous": {"min": 0, "max": 1}} for j in range(6)]}
    spec = pool_spec(problem) if pooled else box
    spec |= {"responses": [{"name": "y", "goal": {"maximize": {}}}], "seed": seed, "strategy": strategy}
    rows = {tuple(row): i for i, row in enumerate(problem.settings.itertuples(index=False))} if pooled else {}
    session = server.call("CreateSession", spec=spec)["session_id"]
    rng = np.random.default_rng([seed, 1])
    tried = []
    while len(tried) < BUDGET:
        results = []
        for trial in server.call("SuggestNext", session_id=session, count=batch)["trials"]:
            setting = tuple(trial["point"][parameter["name"]] for parameter in spec["parameters"])
            tried.append(rows[setting] if pooled else np.array(setting))
            results.append({"trial_id": trial["trial_id"], "values": {"y": problem.measure(tried[-1], rng)}})
        server.call("ReportResult", session_id=session, results=results)
    return regrets(problem, tried[:BUDGET])


def summary(curves: np.ndarray) -> str:
    errors = curves.std(0, ddof=1) / np.sqrt(len(curves))
    return "  ".join(f"{n}: {curves[:, n - 1].mean():.3g} ± {errors[n - 1]:.2g}" for n in MARKS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of published data sets")
    parser.add_argument("problems", nargs="+", help="hartmann6, or a data set's name")
    parser.add_argument("--peer", type=Path, nargs="*", default=[], help="output of goal_botorch.py")
    parser.add_argument("--strategy", type=json.loads, default={})
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--batch", type=int, default=1)
    args = parser.parse_args()
    peers = [json.loads(line) for file in args.peer for line in file.read_text().splitlines()]
    with Server(":memory:") as server:
        for name in args.problems:
            problem = load(name, args.data)
            ours = np.array([search(server, problem, seed, args.strategy, args.batch) for seed in range(args.seeds)])
            print(f"{name}: mean regret ± standard error, by experiments\n  sonde    {summary(ours)}", flush=True)
            theirs = np.array([run["regret"] for run in peers if run["problem"] == name])
            if len(theirs) > 0:
                level = np.flatnonzero(ours.mean(0) <= theirs[:, -1].mean())
                reached = f"after {level[0] + 1}" if len(level) > 0 else "never"
                print(f"  BoTorch  {summary(theirs)}\n  BoTorch's final regret is reached {reached}", flush=True)


if __name__ == "__main__":
    main()
