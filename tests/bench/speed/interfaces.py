"""The part of sonde-bench that runs in Python: interfaces.py http|python ADDRESS.

It works on the session "s", with results.csv and points.csv. Each line of output is a task and its runs' seconds.
"""

import http.client
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from harness import install_wheel

STEPS = 5
INPUTS = ["x0", "x1", "x2"]


def measure(point: dict[str, Any]) -> dict[str, float]:
    """The function behind results.csv, without its noise. A value that did not fit would set off a retune."""
    x = [point[name] for name in INPUTS]
    waves = sum(math.sin(5 * x[j] + 2 * x[(j + 1) % 3] + j) / (1 + j * j / 2) for j in range(3))
    return {"y0": waves + math.exp(-60 * (x[0] - x[2] ** 2 - 0.2) ** 2)}


def timed(task: str, work: Callable[[], object], runs: int = 1) -> None:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    print(task, *seconds)


def through_http(address: str) -> None:
    connection = http.client.HTTPConnection(address)

    def call(method: str, **fields: object) -> Any:
        body = json.dumps({"session_id": "s", **fields}).encode()
        connection.request("POST", f"/v1/{method}", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(reply)
        return reply

    def step() -> None:
        trial = pending.pop()
        call("ReportResult", results=[{"trial_id": trial["trial_id"], "values": measure(trial["point"])}])
        pending.extend(call("SuggestNext")["trials"])

    results = [{"values": {"y0": row.pop("y0")}, "point": row} for row in pd.read_csv("results.csv").to_dict("records")]
    columns = [{"name": name, "numbers": values.tolist()} for name, values in pd.read_csv("points.csv").items()]
    timed("import", lambda: call("ReportResult", results=results))
    pending = call("SuggestNext")["trials"]
    timed("step", step, STEPS)
    timed("predict", lambda: call("GetPosterior", points={"columns": columns}))
    timed("list", lambda: call("ListTrials", page_size=100_000))


def through_python(address: str) -> None:
    sys.path.insert(0, str(install_wheel(Path.cwd())))
    import sonde

    session = sonde.connect(address).session("s")

    def step() -> None:
        trial = pending.pop()
        trial.report(measure(trial.point))
        pending.extend(session.suggest())

    results, points = pd.read_csv("results.csv"), pd.read_csv("points.csv")
    timed("import", lambda: session.report(results))
    pending = list(session.suggest())
    timed("step", step, STEPS)
    timed("predict", lambda: session.predict(points))
    timed("list", session.frame)


if __name__ == "__main__":
    {"http": through_http, "python": through_python}[sys.argv[1]](sys.argv[2])
