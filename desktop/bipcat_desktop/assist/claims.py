"""One writer a job, among all of this user's windows and commands."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bipcat import Conflict
from bipcat.home import data_folder
from bipcat_desktop.assist.stored import digest


def claim(path: Path) -> BaseFileLock:
    """A lock that is held. The system frees it when its process ends, so a crash never leaves a job shut."""
    lock = FileLock(data_folder("recovery") / f"{digest(str(path.resolve()))}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Conflict(f"{path.name} is already open in another BipCAT window or command") from None
    return lock
