"""Trials, failures, errors and restarts."""

import math
import subprocess
import threading
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pytest
import sonde
from harness import Server

LINE = {"x": (0, 1)}


def test_a_campaign_takes_and_gives_plain_values(client: sonde.Client, capsys: pytest.CaptureFixture[str]) -> None:
    parameters = {
        "x": (0, 1),
        "layers": range(2, 9, 3),
        "nozzle": np.array([0.2, 0.4]),
        "gas": ["Ar", "N2"],
        "mbar": sonde.continuous(1e-6, np.float32(1), log=True),
    }
    session = client.create("plain", parameters, {"y": "minimize"}, budget=np.int64(8), seed=0)
    for trial in session.run(progress=True):
        assert [type(value) for value in trial.point.values()] == [float, int, float, str, float]
        assert trial["layers"] in (2, 5, 8)
        trial.report(y=np.float32(trial["x"]), metadata={"well": 7})
    assert "8/8" in capsys.readouterr().err
    assert session.info()["counts"]["completed"] == 8
    assert session.info()["spec"]["seed"] == 0
    assert "budget" in session.suggest().shortfall
    assert session.best()["measured"]["point"] in [trial.point for trial in session.trials()]
    assert session.diagnostics()["responses"]["y"]["result_count"] == 8

    session.update(budget=9)
    assert len(session.suggest(5)) == 1
    session.update(budget=None)
    assert len(session.suggest(2, fixed={"gas": "N2"}, shared="layers", lease=3600)) == 2


def test_a_batch_keeps_its_mixture_and_controls(client: sonde.Client) -> None:
    shares = {name: sonde.integer(0, 100) for name in "abc"}
    session = client.create("mix", shares, "y", constraints=[sonde.mixture(shares, 100)])
    batch = session.suggest(5, controls=[{"a": 100, "b": 0, "c": 0}], replicates=1).frame()
    assert (batch.sum(axis=1) == 100).all()
    assert (batch["a"] == 100).any()
    assert batch.duplicated().sum() == 1


def test_an_exception_reports_a_transient_failure(client: sonde.Client) -> None:
    session = client.create("faults", LINE, "y")
    jammed, cracked, measured, refused = session.suggest(4)
    with pytest.raises(OSError, match="jam"), jammed:
        raise OSError("jam")
    with cracked:
        raise sonde.Infeasible("cracked")
    with pytest.raises(KeyError), measured:
        measured.report(y=1)
        raise KeyError
    with pytest.raises(sonde.InvalidArgument, match="failure"), refused:
        refused.report(y=math.nan)
    frame = session.frame()
    assert list(frame["trial_state"]) == ["failed", "infeasible", "completed", "pending"]
    assert list(frame["failure_reason"]) == ["OSError: jam", "cracked", "", ""]


def test_a_broken_instrument_ends_a_tolerant_run(client: sonde.Client) -> None:
    session = client.create("broken", LINE, "y", budget=5)
    with pytest.raises(RuntimeError, match="3 trials in a row failed, the last with OSError: off"):
        for trial in session.run(tolerate=OSError, max_failures=3):
            with trial:
                raise OSError("off")
    assert len(session.trials("failed")) == 3


def test_a_script_that_is_run_again_resumes(client: sonde.Client) -> None:
    first = client.create("again", LINE, "y", budget=4)
    left = next(first.run(client_id="oven"))
    first.suggest(client_id="other")
    ids = []
    for trial in client.create("again", LINE, "y", budget=4).run(client_id="oven"):
        trial.report(y=trial["x"])
        ids.append(trial.id)
    assert ids[0] == left.id
    assert len(ids) == 3


def test_a_result_can_be_amended_and_moved(client: sonde.Client, tmp_path: Path) -> None:
    session = client.create("typo", LINE, "y")
    trial, spare = session.suggest(2)
    with pytest.warns(sonde.ServerWarning) as caught:
        trial.report({"y": 950}, point={"x": 1.5}, stddevs={"y": 0.5})
    assert caught[0].filename == __file__
    trial.amend(y=9.5, excluded=True, reason="typo")
    spare.abandon()
    assert [revision["trial"]["values"] for revision in trial.history()] == [{}, {"y": 950}, {"y": 9.5}]

    session.export(tmp_path / "typo.sonde")
    moved = client.import_session(tmp_path / "typo.sonde", "moved").trials()
    assert (moved[0].point, moved[0].values, moved[0].excluded) == ({"x": 1.5}, {"y": 9.5}, True)
    assert moved[1].state == "abandoned"


def test_exceptions_carry_the_servers_reason(client: sonde.Client) -> None:
    with pytest.raises(sonde.NotFound) as absent:
        client.session("absent")
    assert (absent.value.code, absent.value.reason) == ("NOT_FOUND", "SESSION_NOT_FOUND")
    with pytest.raises(sonde.InvalidArgument) as invalid:
        client.create("bad", {"a": (1, 0), "b": sonde.continuous(0, 1, log=True)}, "y")
    assert [field[:18] for field, _ in invalid.value.violations] == ["spec.parameters[0]", "spec.parameters[1]"]
    with pytest.raises(sonde.FailedPrecondition):
        client.create("empty", LINE, "y").predict([0.5])
    with pytest.raises(sonde.AlreadyExists):
        client.create("empty", {"x": (0, 2)}, "y")


@pytest.mark.parametrize("kind", [(1, 2, 3), "ab", {"a", "b"}, ["a", 1], 5, {"continous": {}}])
def test_an_unclear_parameter_is_refused(client: sonde.Client, kind: Any) -> None:
    with pytest.raises(ValueError, match="must be|continous"):
        client.create("unclear", {"x": kind}, "y")


def test_calls_wait_for_a_restart_and_then_give_up(tmp_path: Path) -> None:
    server = Server(tmp_path)
    restart = threading.Timer(0.3, server.start)
    try:
        session = sonde.connect(server.address).create("restart", LINE, "y")
        (trial,) = session.suggest()
        server.kill()
        with pytest.raises(sonde.Unavailable):
            sonde.connect(server.address, retry_for=0.1).sessions()
        restart.start()
        trial.report(y=1)
        restart.join()
        assert [trial.values for trial in session.trials()] == [{"y": 1}]
    finally:
        server.kill()


def test_a_lost_reply_does_not_repeat_its_write(server: Server, client: sonde.Client) -> None:
    class Lost(grpc.RpcError):
        def code(self) -> grpc.StatusCode:
            return grpc.StatusCode.UNAVAILABLE

        def details(self) -> str:
            return "the reply was lost"

        def trailing_metadata(self) -> None:
            return None

    class LoseFirstReplies(grpc.UnaryUnaryClientInterceptor):
        last = ""

        def intercept_unary_unary(self, send: Any, details: Any, request: Any) -> Any:
            reply = send(details, request)
            if details.method != self.last and "Health" not in details.method:
                self.last = details.method
                raise Lost
            return reply

    channel = grpc.intercept_channel(grpc.insecure_channel(server.address), LoseFirstReplies())
    session = sonde.Client(sonde._connection.Connection(channel, "", retry_for=60, timeout=60)).create("", LINE, "y")
    session.suggest()
    session.report({"x": [0.123], "y": [1]})
    assert [len(session.trials()) for session in client.sessions()] == [2]


def test_a_token_is_sent(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "tokens").mkdir()
    (tmp_path / "tokens/lab.write").write_text("a-token-for-this-test")
    server = Server(tmp_path, f"--tokens={tmp_path}/tokens")
    try:
        monkeypatch.setenv("SONDE_SERVER", server.address)
        with pytest.raises(sonde.PermissionDenied):
            sonde.connect().sessions()
        monkeypatch.setenv("SONDE_TOKEN", "a-token-for-this-test")
        assert sonde.connect().sessions() == []
    finally:
        server.kill()


def test_tls_verifies_both_ends(tmp_path: Path) -> None:
    for name in ("server", "robot"):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = ["openssl", "req", "-x509", *key, *names, "-out", f"{name}.crt"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    trusted, robot = tmp_path / "server.crt", {"cert_file": tmp_path / "robot.crt", "key_file": tmp_path / "robot.key"}
    flags = [f"--tls_cert={trusted}", f"--tls_key={tmp_path}/server.key", f"--client_ca={robot['cert_file']}"]
    server = Server(tmp_path, *flags)
    try:
        assert sonde.connect(server.address, ca_file=trusted, **robot).sessions() == []
        with pytest.raises(sonde.PermissionDenied, match="certificate"):
            sonde.connect(server.address, ca_file=trusted).sessions()
        with pytest.raises(sonde.Unavailable):
            sonde.connect(server.address, ca_file=robot["cert_file"], retry_for=0, **robot).sessions()
    finally:
        server.kill()
