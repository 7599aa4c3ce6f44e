"""Error per experiment: the service beside the best peer on each problem.

`error` is our error over the best peer's at the full budget. `half` is our error at half the
budget over the best peer's at the full one, so half <= 1 means half the experiments sufficed.
`cover` is the share of test truths inside mean +- 1.96 stddev (on real data, with the noise added).
Suite means are geometric, and each ratio is floored at 0.2 first, so that no one problem carries a suite.
"""

import argparse
import json
import os
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from scipy.stats import gmean

from problems import SUITES, Campaign, published
from service import Server, Sonde


def replay(learner, campaign: Campaign) -> tuple[float, float, float]:
    """Returns the errors at half and full budget, and the final coverage."""
    errors = []
    for count in range(1, campaign.budget + 1):
        point = learner.ask()
        learner.tell(point, campaign.measure(point))
        if count in (campaign.budget // 2, campaign.budget):
            mean, stddev = learner.predict(campaign.test)
            errors.append(campaign.error(mean))
    return *errors, float(np.mean(abs(mean - campaign.truth) <= 1.96 * stddev))


def average(problem, make_learner, seeds: int) -> dict[str, float]:
    campaigns = [problem.campaign(seed) for seed in range(seeds)]
    half, full, cover = zip(*(replay(make_learner(c, seed), c) for seed, c in enumerate(campaigns)), strict=True)
    return {"half": round(gmean(half), 6), "full": round(gmean(full), 6), "cover": round(np.mean(cover), 3)}


def measure_peers(problems: dict, seeds: int) -> dict:
    from peers import PEERS, Peer

    return {
        name: {peer: average(problem, partial(Peer, peer), seeds) for peer in PEERS}
        for name, problem in problems.items()
    }


def score(problems: dict, peers: dict, seeds: int, strategy: dict | None = None) -> dict[str, float]:
    rows = []
    with Server() as server:
        for name, problem in problems.items():
            ours = average(problem, lambda c, seed: Sonde(server, c, seed, strategy), seeds)
            best = min(peers[name], key=lambda peer: peers[name][peer]["full"])
            target = peers[name][best]["full"]
            rows.append((ours["full"] / target, ours["half"] / target, ours["cover"]))
            print(
                f"  {name:17} ours {ours['full']:.4f}  {best:14} {target:.4f}"
                f"  error {rows[-1][0]:.2f}  half {rows[-1][1]:.2f}  cover {rows[-1][2]:.2f}",
                flush=True,
            )
    error, half, cover = np.array(rows).T
    floored = {"error": gmean(np.maximum(error, 0.2)), "half": gmean(np.maximum(half, 0.2))}
    return floored | {"worst": error.max(), "cover": cover.mean()}


def describe(figures: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:.2f}" for name, value in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="+", choices=[*SUITES, "real"])
    parser.add_argument("--data", type=Path, default=Path("data"), help="the folder of data sets, for `real`")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--strategy", type=json.loads, help="""a Strategy as JSON, such as '{"bheem": {}}'""")
    parser.add_argument("--peers", type=Path, default=Path("build/peer_errors.json"), help="keeps the peers' errors")
    args = parser.parse_args()
    suites = SUITES | {"real": published(args.data)}
    peers = json.loads(args.peers.read_text()) if args.peers.exists() else {}
    for suite in args.suites:
        if suite not in peers:
            peers[suite] = measure_peers(suites[suite], args.seeds)
            args.peers.write_text(json.dumps(peers))
        print(f"{suite}: {describe(score(suites[suite], peers[suite], args.seeds, args.strategy))}")


if __name__ == "__main__":
    main()
