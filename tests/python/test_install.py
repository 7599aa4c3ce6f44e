"""Installing from git, the example, and the manual's loop."""

import os
import re
import subprocess
import sys
from pathlib import Path

import sonde
from harness import ROOT, SERVER_PROGRAM, Server, copy_sources, pip


def test_the_wheel_is_typed() -> None:
    package = Path(sonde.__file__).parent
    assert ROOT not in package.parents
    assert (package / "py.typed").exists()
    assert (package / "v1/trial_pb2.pyi").exists()


def test_it_installs_from_a_git_url(tmp_path: Path, server: Server, client: sonde.Client) -> None:
    repository = tmp_path / "repository"
    copy_sources(repository)
    git = ["git", "-C", str(repository), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Sources"]):
        subprocess.run([*git, *command], check=True)
    pip("install", f"git+{repository.as_uri()}#subdirectory=client/python", "--target", tmp_path / "site")

    loop = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[0]
    assert len(loop.splitlines()) < 10
    script = f"def measure(kelvin, solvent): return -abs(kelvin - 600)\n{loop}print(sonde.__file__)"
    environment = dict(os.environ, PYTHONPATH=str(tmp_path / "site"), SONDE_SERVER=server.address)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert str(tmp_path / "site") in printed
    assert len(client.session("anneal").trials("completed")) == 20


def test_the_example_finds_the_peak_through_failures_and_a_crash(tmp_path: Path) -> None:
    command = [sys.executable, str(ROOT / "client/python/examples/furnace.py"), "--server-program", SERVER_PROGRAM]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "Trying again" in run.stderr
    completed, infeasible, failed, pending, best = map(float, re.findall(r"[\d.]+", run.stdout)[:5])
    assert (completed + infeasible, pending) == (40, 0)
    assert failed > 0
    assert 67 < best < 73
    assert (tmp_path / "furnace.png").read_bytes().startswith(b"\x89PNG")
