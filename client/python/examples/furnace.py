"""Finds the hardest coating on a simulated furnace, through instrument faults, cracked films and a server crash.

python furnace.py --server-program build/bin/sonde-server --plot furnace.png
"""

import argparse
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sonde

BUDGET = 40
CRASH_AT = 15


class Timeout(Exception):
    """The instrument did not answer. The same setting may work next time."""


class Furnace:
    """Hardness peaks at 70, at 680 K and 35 minutes. Films crack if they are kept hot for long."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(1)

    def anneal(self, kelvin: float, minutes: int) -> float:
        if self._random.random() < 0.12:
            raise Timeout("the indenter did not answer")
        if kelvin + 4 * minutes > 1000:
            raise sonde.Infeasible("the film cracked")
        peak = np.exp(-(((kelvin - 680) / 170) ** 2) - ((minutes - 35) / 28) ** 2)
        return 40 + 30 * peak + self._random.normal(scale=0.4)


class Server:
    """A server of our own, so that there is one to crash."""

    def __init__(self, program: str, folder: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._endpoint = free.getsockname()
        self.address = "{}:{}".format(*self._endpoint)
        self._command = [program, f"--listen={self.address}", "--http_listen=off", f"--store={folder}/sonde.db"]
        self._restart = threading.Timer(1, self.start)
        self.start()
        while self._process.poll() is None and not self._answers():
            time.sleep(0.05)

    def _answers(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(self._endpoint) == 0

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)

    def stop(self) -> None:
        self._restart.cancel()
        self._process.kill()
        self._process.wait()

    def crash(self) -> None:
        """It is back in a second."""
        self.stop()
        self._restart = threading.Timer(1, self.start)
        self._restart.start()


def campaign(server: Server) -> sonde.Session:
    furnace = Furnace()
    parameters = {"kelvin": sonde.continuous(300, 900, step=5), "minutes": range(5, 61)}
    session = sonde.connect(server.address).create(
        "furnace", parameters, {"hardness": "maximize"}, budget=BUDGET, seed=1
    )
    for step, trial in enumerate(session.run(tolerate=Timeout)):
        if step == CRASH_AT:
            server.crash()  # the report below waits for it, and counts once
        with trial:
            trial.report(hardness=furnace.anneal(**trial.point))
    return session


def plot(session: sonde.Session, path: Path) -> None:
    kelvin, minutes = np.meshgrid(np.linspace(300, 900, 121), np.arange(5, 61))
    predicted = session.predict({"kelvin": kelvin.ravel(), "minutes": minutes.ravel()})
    trials = session.frame()
    best = session.best()["predicted"]["point"]

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    left, right = figure.subplots(1, 2)
    surface = left.contourf(kelvin, minutes, predicted["hardness_mean"].to_numpy().reshape(kelvin.shape), levels=14)
    figure.colorbar(surface, label="predicted hardness")
    for state, marker, colour in [("completed", "o", "white"), ("infeasible", "X", "red"), ("failed", "s", "grey")]:
        rows = trials[trials["trial_state"] == state]
        left.scatter(
            rows["kelvin"], rows["minutes"], marker=marker, c=colour, edgecolors="k", label=state, clip_on=False
        )
    left.scatter(best["kelvin"], best["minutes"], marker="*", s=250, c="orange", edgecolors="k", label="best")
    left.set(xlabel="kelvin", ylabel="minutes")
    left.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=4, frameon=False)

    hardness = trials["hardness"].reset_index(drop=True)
    right.plot(hardness, "o", label="measured")
    right.plot(hardness.cummax().ffill(), drawstyle="steps-post", label="best so far")
    right.axvline(CRASH_AT, color="grey", linestyle="--", label="server crash")
    right.set(xlabel="trial", ylabel="hardness")
    right.legend(loc="lower center", bbox_to_anchor=(0.5, 1.02), ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--server-program", default="sonde-server", help="the sonde-server to start")
    parser.add_argument("--plot", type=Path, default="furnace.png", help="the picture to write")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        server = Server(arguments.server_program, folder)
        try:
            session = campaign(server)
            counts, best = session.info()["counts"], session.best()["predicted"]
            plot(session, arguments.plot)
        finally:
            server.stop()
    print("{completed} completed, {infeasible} infeasible, {failed} failed, {pending} pending".format(**counts))
    print(f"Best: hardness {best['mean']['hardness']:.1f} ± {best['stddev']['hardness']:.1f} at {best['point']}")
    print(f"Wrote {arguments.plot}")


if __name__ == "__main__":
    main()
