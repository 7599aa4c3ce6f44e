"""What the Python package adds to a step and to a large prediction, in the client's CPU time."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pandas as pd
from harness import Server, install_wheel

STEPS = 500
POINTS = 1_000_000


def cpu_ms(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def bare_steps(address: str, session_id: str) -> None:
    from sonde.v1 import trial_pb2 as pb

    def method(name: str, reply: Any) -> Any:
        path = f"/sonde.v1.ExperimentDesignService/{name}"
        return channel.unary_unary(path, lambda request: request.SerializeToString(), reply.FromString)

    channel = grpc.insecure_channel(address)
    suggest, report = method("SuggestNext", pb.SuggestNextResponse), method("ReportResult", pb.ReportResultResponse)
    for _ in range(STEPS):
        trial = suggest(pb.SuggestNextRequest(session_id=session_id)).trials[0]
        result = pb.Result(trial_id=trial.trial_id, values={"y": trial.point["x0"]})
        report(pb.ReportResultRequest(session_id=session_id, results=[result]))


def package_steps(session: Any, steps: int) -> None:
    for trial in session.run(steps, progress=False):
        with trial:
            trial.report(y=trial["x0"])


def measure(address: str) -> None:
    import sonde

    client = sonde.connect(address)
    parameters = {**{f"x{i}": (0, 1) for i in range(5)}, "gas": ["Ar", "N2", "He"]}
    bare, wrapped, small = (client.create(name, parameters, "y", strategy="random", seed=1) for name in "abc")
    without = cpu_ms(lambda: bare_steps(address, bare.id)) / STEPS
    through = cpu_ms(lambda: package_steps(wrapped, STEPS)) / STEPS
    print(f"A step: {without:.2f} ms on bare gRPC, {through:.2f} ms through the package")

    package_steps(small, 15)
    random = np.random.default_rng(0)
    points = pd.DataFrame({f"x{i}": random.random(POINTS) for i in range(5)})
    points["gas"] = random.choice(parameters["gas"], POINTS)
    print(f"{POINTS:,} points of five numbers and a label: {cpu_ms(lambda: small.predict(points)):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.path.insert(0, str(install_wheel(Path(folder))))
        server = Server(Path(folder))
        try:
            measure(server.address)
        finally:
            server.kill()
