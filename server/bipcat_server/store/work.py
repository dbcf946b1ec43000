"""A retraining's half-finished work. It holds the client's text, so it goes when the log's past changes."""

import shutil
import uuid
from collections.abc import Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from threading import Lock

import safetensors.numpy
from filelock import FileLock, Timeout

from bipcat import Conflict
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.files import Files

_FOLDER = "retraining"
_LIVE = "[0-9]*-*"


def gone() -> Conflict:
    return Conflict("feedback that the retraining was learning from has been taken away; retrain again")


class Work:
    """Named arrays. Its folder is never made again, so a process that has not heard of its end cannot write."""

    def __init__(
        self, event: int, files: MutableMapping[str, bytes], lock: AbstractContextManager[object]
    ) -> None:
        self.event = event
        """The last event that the work knows of."""
        self.files: MutableMapping[str, bytes] | None = files
        self._lock = lock

    def __contains__(self, name: str) -> bool:
        with self._open() as files:
            return name in files

    def __getitem__(self, name: str) -> Arrays:
        with self._open() as files:
            return safetensors.numpy.load(files[name])

    def get(self, name: str) -> Arrays | None:
        return self[name] if name in self else None  # noqa: SIM401

    def __setitem__(self, name: str, arrays: Arrays) -> None:
        data = safetensors.numpy.save(arrays)
        with self._open() as files:
            files[name] = data

    @contextmanager
    def _open(self) -> Iterator[MutableMapping[str, bytes]]:
        with self._lock:
            if self.files is None:
                raise gone()
            try:
                yield self.files
            except FileNotFoundError:
                raise gone() from None


class Workbench:
    """Holds at most one piece of work, in a profile's folder or, with none, in memory."""

    def __init__(self, profile: Path | None, lock: AbstractContextManager[object] | None = None) -> None:
        self._folder = profile and profile / _FOLDER
        self._lock = lock or nullcontext()
        self._busy = Lock()
        self.work: Work | None = None
        for path in self._named(_LIVE):
            self.work = Work(int(path.name.partition("-")[0]), Files(path, str), self._lock)

    def begin(self, event: int) -> Work:
        with self._lock:
            self.drop_from(0)
            if self._folder:
                self._folder.mkdir(mode=0o700, exist_ok=True)
                (path := self._folder / f"{event}-{uuid.uuid4().hex}").mkdir()
            self.work = Work(event, Files(path, str) if self._folder else {}, self._lock)
            return self.work

    def drop_from(self, event: int) -> None:
        """Ends the work if it knows of this event."""
        with self._lock:
            if self.work and self.work.event >= event:
                self.work.files, self.work = None, None
                for path in self._named(_LIVE):
                    path.rename(path.with_name(f"dropped-{path.name}"))
            for path in self._named("dropped-*"):
                shutil.rmtree(path)

    @contextmanager
    def occupied(self) -> Iterator[None]:
        """Held by the one retraining of a profile, in the server or beside it."""
        refusal = Conflict("the profile is being retrained already")
        if not self._busy.acquire(timeout=5):  # a call that was cancelled ends after its current step
            raise refusal
        try:
            path = self._folder and self._folder.with_suffix(".lock")
            with FileLock(path, timeout=0, thread_local=False) if path else nullcontext():
                yield
        except Timeout:
            raise refusal from None
        finally:
            self._busy.release()

    def _named(self, pattern: str) -> list[Path]:
        return list(self._folder.glob(pattern)) if self._folder else []
