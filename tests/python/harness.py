"""A real server, and the package as a user gets it."""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SERVER_PROGRAM = os.environ.get("SONDE_SERVER_PROGRAM", str(ROOT / "build/bin/sonde-server"))


class Server:
    """A sonde-server on a free loopback port, which it keeps when it is started again."""

    def __init__(self, folder: Path, *flags: str) -> None:
        self.address = "127.0.0.1:0"
        self._log = folder / "server.log"
        self._flags = ["--http_listen=off", f"--store={folder}/sonde.db", *flags]
        self.start()

    def start(self) -> None:
        with self._log.open("w") as log:
            self._process = subprocess.Popen([SERVER_PROGRAM, f"--listen={self.address}", *self._flags], stderr=log)
        while not (serving := re.search(r"event=serving grpc=(\S+) ", self._log.read_text())):
            assert self._process.poll() is None, self._log.read_text()
            time.sleep(0.02)
        self.address = serving[1]

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


def pip(*arguments: str | Path) -> None:
    """Runs pip offline, with the build tools that are installed."""
    offline = ["--quiet", "--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


def copy_sources(folder: Path) -> Path:
    """Copies what a fresh checkout has of the package and the protos, and returns the package's folder."""
    generated = shutil.ignore_patterns("*_pb2.py*", "build", "*.egg-info", "__pycache__", ".mypy_cache")
    for part in ("client/python", "proto"):
        shutil.copytree(ROOT / part, folder / part, ignore=generated)
    return folder / "client/python"


def install_wheel(folder: Path) -> Path:
    """Builds the wheel and installs it, all within `folder`. Returns the entry for sys.path."""
    pip("wheel", copy_sources(folder / "checkout"), "--wheel-dir", folder)
    shutil.rmtree(folder / "checkout")
    pip("install", *folder.glob("*.whl"), "--target", folder / "site")
    return folder / "site"
