"""Generates the contract's Python stubs. With --check, fails if those in the tree are not fresh."""

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

PROTOS = Path(__file__).resolve().parent.parent / "protos"


def generate(folder: Path) -> None:
    outputs = [f"--{kind}_out={folder}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")]
    # protoc looks for the mypy plug-ins on the PATH, and the environment may not be activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", *outputs, "bipcat/v1/translator.proto"]
    protoc = subprocess.run(
        command, cwd=PROTOS, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    if protoc.returncode:
        sys.exit(protoc.stderr.strip())


def stale() -> list[Path]:
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder))
        fresh = {
            PROTOS / path.relative_to(folder): path.read_text("utf-8") for path in Path(folder).rglob("*.py*")
        }
    return sorted(
        path for path, text in fresh.items() if not path.exists() or path.read_text("utf-8") != text
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    if not parser.parse_args().check:
        generate(PROTOS)
    elif paths := stale():
        sys.exit(f"error: {', '.join(path.name for path in paths)} not fresh; run python packaging/stubs.py")
