"""Every test uses the package as installed from its wheel, outside the checkout."""

import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from harness import Server, install_wheel


def pytest_configure(config: pytest.Config) -> None:
    folder = tempfile.TemporaryDirectory(prefix="sonde-wheel-")
    config.add_cleanup(folder.cleanup)
    for name in [name for name in os.environ if name.startswith("SONDE_")]:
        del os.environ[name]
    os.environ["PYTHONPATH"] = str(install_wheel(Path(folder.name)))
    sys.path.insert(0, os.environ["PYTHONPATH"])


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    server = Server(tmp_path_factory.mktemp("server"))
    yield server
    server.kill()


@pytest.fixture
def client(server: Server) -> Iterator[Any]:
    import sonde

    with sonde.connect(server.address) as client:
        yield client
        for session in client.sessions():
            session.delete(force=True)
