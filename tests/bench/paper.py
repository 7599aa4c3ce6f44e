#!/usr/bin/env python3
"""Reproduces the BHEEM paper with `sonde compare`, and writes the tables and plots of docs/benchmarks.md.

`run` works in rounds of seeds and keeps each campaign as it ends, so it can be stopped and started at will.
`report` uses the seeds that are complete. After a change to the service, remove the results folder.
"""

import argparse
import json
import math
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median, quantiles, stdev
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
OPENING = 3  # the paper counts the points added after these
FUNCTIONS = ("f1", "f2", "f3", "f4", "f5", "f6")
RIVALS = ("iGS", "QBC", "variance", "entropy", "random")
TRADE_OFFS = ("η=0.75", "η=0.5", "η=0.25", "probabilistic")
SETTINGS = ("ν=0.0001", "ν=0.01", "ν=0.1", "ν=0.25", "τ=0.001", "τ=0.01", "τ=0.25")
EARLY = (5, 10, 25)
STAGES = (*EARLY, 50)
WHOLE = (*STAGES, 75, 100)

Case = tuple[str, int]  # a problem, and a number of added points


@dataclass(frozen=True)
class Study:
    journal: str
    problems: Sequence[str]
    strategies: Sequence[str]
    added: Sequence[int]
    options: Sequence[str] = ("--snr", "10")


def studies(max_phases: Path | None) -> dict[str, Study]:
    all_studies = {
        "main": Study("functions", FUNCTIONS, ("BHEEM", *RIVALS), WHOLE),
        "trade-offs": Study("functions", FUNCTIONS, TRADE_OFFS, EARLY),
        "variance": Study("functions", FUNCTIONS, ("BHEEM with variance",), STAGES),
        "settings": Study("functions", ("f1",), SETTINGS, STAGES),
        "default": Study("functions", FUNCTIONS, ("default",), WHOLE),
    }
    for response, other in ("ac", "ca") if max_phases else ():
        options = ("--response", response, "--ignore", other)
        for name, strategies in ((f"max-{response}", ("BHEEM", *RIVALS)), (f"default-{response}", ("default",))):
            all_studies[name] = Study(f"max-{response}", (str(max_phases),), strategies, WHOLE, options)
    return all_studies


def compare(args: argparse.Namespace, study: Study, seeds: int, svg: Path) -> None:
    command = [args.sonde.resolve(), "compare", *study.problems, *study.options, "--seeds", str(seeds), "--svg", svg]
    command += ["--strategies", Path(__file__).with_suffix(".yaml"), *(f"--strategy={s}" for s in study.strategies)]
    command += ["--at", ",".join(str(OPENING + added) for added in study.added)]
    command += ["--journal", args.results / f"{study.journal}.jsonl"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def run(args: argparse.Namespace) -> None:
    args.results.mkdir(parents=True, exist_ok=True)
    for seeds in [*range(2, args.repeats, 2), args.repeats]:
        for name, study in studies(args.max_phases).items():
            if not args.only or name in args.only:
                compare(args, study, seeds, args.results / f"{name}.svg")
        print(f"{seeds} repeats are done", flush=True)


class Journal:
    """The campaigns of one journal file."""

    def __init__(self, path: Path) -> None:
        lines = [json.loads(line) for line in path.read_text().splitlines() if line.endswith("}")]
        self.records: dict[tuple[str, str, int], Any] = {(r["problem"], r["strategy"], r["seed"]): r for r in lines}
        self.problems = sorted({problem for problem, _, _ in self.records})

    def repeats(self, strategies: Iterable[str], problems: Sequence[str] = ()) -> int:
        """How many seeds, from 0 on, are complete."""
        pairs = [(problem, strategy) for strategy in strategies for problem in problems or self.problems]
        seeds = 0
        while all((problem, strategy, seeds) in self.records for problem, strategy in pairs):
            seeds += 1
        return seeds

    def mean(self, strategy: str, case: Case, seeds: Iterable[int]) -> float:
        problem, added = case
        records = (self.records[problem, strategy, seed] for seed in seeds)
        return fmean(record["errors"][record["experiments"].index(OPENING + added)][0] for record in records)

    def gain(self, strategy: str, rival: str, cases: Sequence[Case]) -> str:
        """The mean over cases of the reduction in mean RMSE, with its jackknife standard error over seeds."""

        def reduction(seeds: Sequence[int]) -> float:
            return fmean(100 * (1 - self.mean(strategy, c, seeds) / self.mean(rival, c, seeds)) for c in cases)

        count = self.repeats((strategy, rival), [problem for problem, _ in cases])
        if count < 2:
            return ""
        partial = [reduction([seed for seed in range(count) if seed != left_out]) for left_out in range(count)]
        return f"{reduction(range(count)):.1f} ± {stdev(partial) * (count - 1) / math.sqrt(count):.1f}"


def cases(problems: Iterable[str], stages: Sequence[int]) -> list[Case]:
    return [(problem, added) for problem in problems for added in stages]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))


def errors_table(journal: Journal, strategies: Sequence[str], stages: Sequence[int]) -> str:
    """Mean errors, with the least of each row in bold."""
    repeats = journal.repeats(strategies)
    rows = []
    for problem, added in cases(journal.problems, stages):
        means = [journal.mean(strategy, (problem, added), range(repeats)) for strategy in strategies]
        cells = [f"**{mean:#.3g}**" if mean == min(means) else f"{mean:#.3g}" for mean in means]
        rows.append([problem.upper(), added, *(re.sub(r"\.(?!\d)", "", cell) for cell in cells)])
    return f"Mean RMSE over {repeats} repeats:\n\n" + table(["", "Added", *strategies], rows)


def gains_table(journal: Journal) -> str:
    claims = [
        ("BHEEM", "iGS", "7"),
        ("BHEEM", "QBC", "21"),
        *(("BHEEM", rival, "") for rival in RIVALS[2:]),
        ("BHEEM with variance", "variance", "5.7"),
        ("BHEEM with variance", "QBC", "2.3"),
    ]
    rows = [
        [ours, rival, journal.repeats((ours, rival)), journal.gain(ours, rival, cases(FUNCTIONS, STAGES)), paper]
        for ours, rival, paper in claims
    ]
    return table(["Strategy", "Against", "Repeats", "Ours (%)", "Paper (%)"], rows)


def stages_table(journal: Journal) -> str:
    rows = [
        [problem.upper(), rival, *(journal.gain("BHEEM", rival, [case]) for case in cases([problem], STAGES))]
        for problem in FUNCTIONS
        for rival in RIVALS[:2]
    ]
    seeds = range(journal.repeats(("BHEEM", *RIVALS[:2])))
    beaten = [
        sum(journal.mean("BHEEM", case, seeds) < journal.mean(rival, case, seeds) for rival in RIVALS[:2])
        for case in cases(FUNCTIONS, STAGES)
    ]
    return (
        table(["", "Against", *(f"{added} added" for added in STAGES)], rows)
        + f"\n\nBHEEM beats both in {beaten.count(2)} of the 24 cases (paper: 16), and neither in {beaten.count(0)}"
        + " (paper: 1)."
    )


def trade_offs_table(journal: Journal) -> str:
    gains = [journal.gain("BHEEM", rival, cases(FUNCTIONS, EARLY)) for rival in TRADE_OFFS]
    summary = table(["Against", *TRADE_OFFS], [["BHEEM's reduction (%)", *gains]])
    return summary + "\n\n" + errors_table(journal, ("BHEEM", *TRADE_OFFS), EARLY)


def chain_table(journal: Journal, runs: Sequence[tuple[str, str, str]]) -> str:
    """One row for each (label, problem, strategy), over the first 50 steps of each campaign."""
    repeats = min(journal.repeats([strategy], [problem]) for _, problem, strategy in runs)
    rows = []
    for label, problem, strategy in runs:
        steps = [s for seed in range(repeats) for s in journal.records[problem, strategy, seed]["weights"][:50]]
        chains = [step for step in steps if not step["prior_used"]]
        low, *_, high = quantiles((step["mean"] for step in steps), n=20)
        rows.append(
            [
                label,
                f"{journal.mean(strategy, (problem, 50), range(repeats)):.3g}",
                f"{median(step['mean'] for step in steps):.2f} ({low:.2f} to {high:.2f})",
                f"{1 - len(chains) / len(steps):.0%}",
                f"{median(step['effective_samples'] for step in chains):.0f}",
                f"{fmean(step['r_hat'] < 1.1 for step in chains):.1%}",
            ]
        )
    header = ["", "RMSE at 50", "η: median (5% to 95%)", "No η passed", "Effective samples", "R̂ < 1.1"]
    return f"The first 50 steps of {repeats} repeats:\n\n" + table(header, rows)


def max_phases_table(journals: dict[str, Journal]) -> str:
    paper = {"iGS": "10.4", "QBC": "11.3"}
    rows = [
        [rival, *(j.gain("BHEEM", rival, cases(j.problems, WHOLE)) for j in journals.values()), paper.get(rival, "")]
        for rival in RIVALS
    ]
    repeats = min(journal.repeats(("BHEEM", *RIVALS)) for journal in journals.values())
    header = ["BHEEM against", *(f"{response} (%)" for response in journals), "Paper (%)"]
    return f"Over {repeats} repeats:\n\n" + table(header, rows)


def default_table(functions: Journal, max_phases: dict[str, Journal]) -> str:
    problems = [(problem.upper(), functions, problem) for problem in FUNCTIONS]
    problems += [(f"MAX phases, {name}", journal, journal.problems[0]) for name, journal in max_phases.items()]
    rows = [
        [
            label,
            journal.repeats(("default", "BHEEM"), [problem]),
            *(journal.gain("default", "BHEEM", [case]) for case in cases([problem], (10, 25, 50, 100))),
        ]
        for label, journal, problem in problems
    ]
    return table(["", "Repeats", "10 added", "25 added", "50 added", "100 added"], rows)


def plot(args: argparse.Namespace, study: Study, journal: Journal) -> None:
    strategies = (*study.strategies, "default") if journal.repeats(["default"]) else study.strategies
    whole = Study(study.journal, study.problems, strategies, study.added, study.options)
    compare(args, whole, journal.repeats(strategies), ROOT / "docs" / "images" / f"benchmark-{study.journal}.svg")


def report(args: argparse.Namespace) -> None:
    all_studies = studies(args.max_phases)
    functions = Journal(args.results / "functions.jsonl")
    max_phases = {name: Journal(args.results / f"max-{name}.jsonl") for name in ("ac" if args.max_phases else "")}
    settings = [(name, "f1", name) for name in SETTINGS]
    tables = {
        "errors": errors_table(functions, ("BHEEM", *RIVALS), (10, 25, 50, 100)),
        "stages": stages_table(functions),
        "trade-offs": trade_offs_table(functions),
        "gains": gains_table(functions),
        "chains": chain_table(functions, [(problem.upper(), problem, "BHEEM") for problem in FUNCTIONS]),
        "settings": chain_table(functions, [("ν=0.001, τ=0.1", "f1", "BHEEM"), *settings]),
        "default": default_table(functions, max_phases),
    }
    if max_phases:
        tables["max-phases"] = max_phases_table(max_phases)

    page = ROOT / "docs" / "benchmarks.md"
    text = page.read_text()
    for name, content in tables.items():
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        text = f"{before}{marker}{content}\n\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text)
    plot(args, all_studies["main"], functions)
    for name, journal in max_phases.items():
        plot(args, all_studies[f"max-{name}"], journal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("run", "report"))
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=list(studies(ROOT)), help="run only these studies")
    parser.add_argument("--max-phases", type=Path, help="the CSV file of MAX phases; without it they are left out")
    parser.add_argument("--results", type=Path, default=ROOT / "build" / "paper")
    parser.add_argument("--sonde", type=Path, default=ROOT / "build" / "bin" / "sonde")
    args = parser.parse_args()
    (run if args.action == "run" else report)(args)


if __name__ == "__main__":
    main()
