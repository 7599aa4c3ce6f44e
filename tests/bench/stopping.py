"""The advice to stop, against the true error.

Each campaign runs to its budget, and is judged for several targets, as shares of the function's standard deviation.
The advice is premature if the true error is over the target when it first says to stop. `useful` is the share of
the campaigns that end with half the target's error in which it said so, and `delay` is the median number of results
at the advice over that at which the target was met for good.
"""

import argparse
import json
import os
from dataclasses import dataclass

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from problems import SUITES, Campaign
from service import Server, Sonde

TARGETS = (0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01)


@dataclass
class Trace:
    """After each result, as shares of the function's standard deviation."""

    error: np.ndarray
    estimate: np.ndarray
    bound: np.ndarray  # infinite while the service would not stop at any target

    def stop(self, target: float) -> int | None:
        return int(np.argmax(self.bound <= target)) if np.any(self.bound <= target) else None


def trace(server: Server, campaign: Campaign, seed: int, strategy: dict | None) -> Trace:
    learner = Sonde(server, campaign, seed, strategy)
    # The target changes no suggestion, so one that is always met lets a campaign stand for all targets.
    spec = {"responses": [{"name": "y", "target_error": 1e100}]}
    server.call("UpdateSession", session_id=learner.session_id, spec=spec)
    spread, rows = campaign.truth.std(), []
    for _ in range(campaign.budget):
        point = learner.ask()
        learner.tell(point, campaign.measure(point))
        reply = server.send("GetDiagnostics", server.request("GetDiagnostics", session_id=learner.session_id))
        bound = reply.responses[0].error_bound / spread if reply.can_stop else np.inf
        rows.append(
            (campaign.error(learner.predict(campaign.test)[0]), reply.responses[0].estimated_error / spread, bound)
        )
    return Trace(*np.array(rows).T)


def judge(traces: list[Trace], target: float) -> str:
    stops = [(t, stop) for t in traces if (stop := t.stop(target)) is not None]
    premature = sum(t.error[stop] > target for t, stop in stops)
    easy = [t.stop(target) is not None for t in traces if t.error[-1] <= target / 2]
    delays = [(stop + 1) / (np.flatnonzero(np.r_[True, t.error > target])[-1] + 1) for t, stop in stops]
    delay = np.median(delays or [np.nan])
    return (
        f"target {target:4}: advised in {len(stops):3} of {len(traces)}, premature in {premature:2}"
        f" ({premature / len(traces):.1%}), useful {sum(easy)} of {len(easy)}, delay {delay:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--strategy", type=json.loads, help="a Strategy as JSON")
    args = parser.parse_args()
    traces = []
    with Server() as server:
        for suite in ("precise", "noisy", "exact"):
            for name, problem in SUITES[suite].items():
                seeds = range(args.first_seed, args.first_seed + args.seeds)
                found = [trace(server, problem.campaign(seed), seed, args.strategy) for seed in seeds]
                error, estimate, bound = np.median([(t.error[-1], t.estimate[-1], t.bound[-1]) for t in found], axis=0)
                print(f"{suite:8}{name:12} error {error:.4f}  estimate {estimate:.4f}  bound {bound:.4f}", flush=True)
                traces += found
    for target in TARGETS:
        print(judge(traces, target))


if __name__ == "__main__":
    main()
