"""One campaign on the unit cube, for the threshold and calibration benchmarks."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from service import Server, table


def run(
    server: Server, spec: dict, dimension: int, budget: int, measure: Callable[[np.ndarray], dict], batch: int = 1
) -> str:
    """Spends the budget, and returns the session's id. `measure` gives a result's fields."""
    names = [f"x{j}" for j in range(dimension)]
    parameters = [{"name": name, "continuous": {"min": 0, "max": 1}} for name in names]
    session = server.call("CreateSession", spec=spec | {"parameters": parameters, "budget": budget})["session_id"]
    for _ in range(0, budget, batch):
        results = [
            measure(np.array([trial["point"][name] for name in names])) | {"trial_id": trial["trial_id"]}
            for trial in server.call("SuggestNext", session_id=session, count=batch)["trials"]
        ]
        server.call("ReportResult", session_id=session, results=results)
    return session


def predict(server: Server, session: str, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and standard deviations, one column a response."""
    frame = pd.DataFrame(points).add_prefix("x")
    reply = server.send("GetPosterior", server.request("GetPosterior", session_id=session, points=table(frame)))
    return np.array([each.mean for each in reply.responses]).T, np.array([each.stddev for each in reply.responses]).T
