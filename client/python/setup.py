"""Generates the protobuf stubs, with the system's protoc or else with that of grpcio-tools."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import setup

SOURCE = Path(__file__).resolve().parent / "src"
PROTOS = SOURCE.parents[2] / "proto"  # absent from a source distribution, which has the stubs
STUBS = SOURCE / "sonde" / "v1"


def find_protoc() -> list[str]:
    if shutil.which("protoc"):
        return ["protoc"]
    return [sys.executable, "-m", "grpc_tools.protoc"] if find_spec("grpc_tools") else []


def generate(protoc: list[str]) -> None:
    shutil.rmtree(STUBS, ignore_errors=True)
    files = [*sorted(PROTOS.glob("sonde/v1/*.proto")), SOURCE / "sonde" / "_details.proto"]
    flags = [f"-I{PROTOS}", f"-I{SOURCE}", f"--python_out={SOURCE}", f"--pyi_out={SOURCE}"]
    subprocess.run([*protoc, *flags, *map(str, files)], check=True)
    (STUBS / "__init__.py").touch()


def oldest_protobuf() -> str:
    """Stubs need a runtime no older than the protoc that made them. Recent ones name it."""
    stub = STUBS / "service_pb2.py"
    named = stub.exists() and re.search(r"Protobuf Python Version: ([\d.]+)", stub.read_text())
    return named[1] if named else "4.21"


needs_stubs = (PROTOS / "sonde").is_dir()
if needs_stubs and find_protoc():
    generate(find_protoc())

setup(
    # pip installs these, and then runs this file again.
    setup_requires=["grpcio-tools>=1.49"] if needs_stubs and not find_protoc() else [],
    install_requires=["grpcio>=1.51", f"protobuf>={oldest_protobuf()}", "numpy>=1.24", "pandas>=1.5", "tqdm>=4.64"],
)
