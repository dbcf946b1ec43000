"""Real servers that start in a moment: each is forked from a process that has imported PyTorch once."""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from bipcat import local
from bipcat.home import data_folder
from tests.support import private_home

_FORKS = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")


def _serve(environment, arguments, prepare):
    from bipcat_server import cli

    os.environ.update(environment)
    os.dup2(os.open(data_folder("logs") / "server.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    if prepare:
        prepare()
    sys.argv = ["bipcat-server", "serve", "--device", "cpu", *map(str, arguments)]
    cli.main()


@contextmanager
def serving(*arguments, prepare=None):
    """The process of `bipcat-server serve` on the current data folder. `prepare` runs in it first."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _FORKS.set_forkserver_preload(
        [__name__, "bipcat_server.cli", "bipcat_server.service.server", "bipcat_server.learning.updates"]
    )
    process = _FORKS.Process(target=_serve, args=(dict(os.environ), arguments, prepare), daemon=True)
    process.start()
    try:
        wait_until(lambda: local.running() or not process.is_alive())
        assert process.is_alive(), diagnostics()
        yield process
    finally:
        process.kill()
        process.join()


@contextmanager
def scratch_home():
    with tempfile.TemporaryDirectory() as folder, private_home(Path(folder)):
        yield Path(folder)


def diagnostics():
    return (data_folder("logs") / "server.log").read_text()


def listening():
    """The address that the server was asked to listen on."""
    return re.findall(r"listening on ([\d.:]+)", diagnostics())[-1]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def holders(text):
    """The files of the data folder in which a text stands."""
    files = (path for path in data_folder().rglob("*") if path.is_file() and path.suffix != ".safetensors")
    return [path for path in files if text.encode() in path.read_bytes()]
