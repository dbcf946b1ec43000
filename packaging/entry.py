"""Where every program of the bundle starts. Its own name, or the arguments, say which one it is."""

import multiprocessing
import os
import sys
from pathlib import Path

AS_PYTHON = ["-P", "-m", "bipcat_server"]
"""How the client starts the server, taking `sys.executable` for Python."""


def main() -> None:
    multiprocessing.freeze_support()
    # The server outlives the program that starts it, and the system's tools must get the system's libraries.
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"
    if sys.platform == "linux":
        os.environ.pop("LD_LIBRARY_PATH", None)
        if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
            os.environ["LD_LIBRARY_PATH"] = original
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # a program without a console
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115

    if as_python := sys.argv[1:4] == AS_PYTHON:
        del sys.argv[1:4]
    if as_python or Path(sys.executable).stem == "bipcat-server":
        from bipcat_server.cli import main as run
    else:
        from bipcat_desktop.cli import main as run
    run()


if __name__ == "__main__":
    main()
