"""Finding the user's own server, and starting it if none runs."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from filelock import FileLock, Timeout

from bipcat.errors import Conflict, ServerUnavailable
from bipcat.files import replacing
from bipcat.home import data_folder

IDLE_SECONDS = 300
"""How long a server started on demand stays after its last client; `BIPCAT_IDLE_SECONDS` overrides it."""

_PATIENCE_SECONDS = 120


class Endpoint(NamedTuple):
    address: str
    token: str
    pid: int


def _endpoint_file() -> Path:
    return data_folder("run") / "server.json"


def _server_lock() -> FileLock:
    return FileLock(data_folder("run") / "server.lock")


@contextmanager
def sole_server() -> Iterator[None]:
    """Held by the one process that may write the profiles of this data folder."""
    lock = _server_lock()
    try:
        lock.acquire(timeout=2)  # clients take it for an instant, to see whether it is held
    except Timeout:
        raise Conflict(f"a server is already running on {data_folder()}") from None
    try:
        withdraw()
        yield
    finally:
        withdraw()
        lock.release()


def announce(address: str, token: str) -> None:
    with replacing(_endpoint_file(), private=True) as file:
        file.write(json.dumps({"format": 1, "address": address, "token": token, "pid": os.getpid()}).encode())


def withdraw() -> None:
    _endpoint_file().unlink(missing_ok=True)


def occupied() -> bool:
    """Whether a server has this data folder, though it may be starting or stopping."""
    # One look at a time, so that a client never takes another's look for a server.
    with FileLock(data_folder("run") / "look.lock"):
        try:
            with _server_lock().acquire(blocking=False):
                withdraw()  # a dead server's port may be anybody's by now
                return False
        except Timeout:
            return True


def running() -> Endpoint | None:
    """Where this data folder's server listens, if it does."""
    if not occupied():
        return None
    try:
        fields = json.loads(_endpoint_file().read_bytes())
    except FileNotFoundError:
        return None
    return Endpoint(fields["address"], fields["token"], fields["pid"])


def ensure_running() -> Endpoint:
    """The local server, started first if need be. Callers at the same moment get the same one."""
    log = data_folder("logs") / "server.log"
    with FileLock(data_folder("run") / "start.lock"):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        process = None
        while (endpoint := running()) is None:
            if process is None and not occupied():
                process = _launch(log)
            elif process is not None and process.returncode is not None and not occupied():
                cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise ServerUnavailable(f"the server did not start: {cause or f'see {log}'}")
            elif time.monotonic() > deadline:
                raise ServerUnavailable(f"the server did not start in {_PATIENCE_SECONDS} seconds; see {log}")
            time.sleep(0.01)
        return endpoint


def stop(how: int = signal.SIGTERM) -> bool:
    """Signals the server and waits until it has gone. Returns whether there was one."""
    endpoint, deadline = running(), time.monotonic() + _PATIENCE_SECONDS
    if endpoint:
        os.kill(endpoint.pid, how)
    # A client may start the next one at once.
    while endpoint and occupied() and (running() or endpoint).pid == endpoint.pid:
        if time.monotonic() > deadline:
            raise Conflict(f"the server, process {endpoint.pid}, did not stop in {_PATIENCE_SECONDS} seconds")
        time.sleep(0.02)
    return endpoint is not None


def _launch(log: Path) -> "subprocess.Popen[bytes]":
    idle = os.environ.get("BIPCAT_IDLE_SECONDS", str(IDLE_SECONDS))
    if log.exists():
        log.replace(log.with_suffix(".previous.log"))
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "bipcat_server", "serve", "--idle-exit", idle],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=data_folder(),
            env=os.environ | {"BIPCAT_HOME": str(data_folder())},
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    Thread(target=process.wait, daemon=True).start()
    return process
