"""Unsaved edits, appended to a hidden file so that a crash or a kill does not lose them."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import NamedTuple, TextIO

from bipcat import Content
from bipcat.home import data_folder
from bipcat.languages import primary
from bipcat_desktop.assist.stored import FORMAT, check_format, decode, digest, encode
from bipcat_desktop.documents import Segment, State


class Version(NamedTuple):
    """All that the translator can change in a segment."""

    target: Content
    state: State
    machine: bool = False

    @classmethod
    def of(cls, segment: Segment) -> "Version":
        return cls(segment.target, segment.state, segment.machine)


def _key(segment: Segment) -> str:
    """Holds the source, so an edit never lands on another text that has taken the same id."""
    return digest(segment.id, encode(segment.source))


class Journal:
    """It lies beside the job, so that none of the job's text outlasts it in the data folder.

    Only a folder that cannot be written sends it there.
    """

    def __init__(self, job: Path, target_language: str) -> None:
        language = primary(target_language)
        beside = job.with_name(f".{digest(job.name, language)[:16]}.bipcat-unsaved")
        self._spare = data_folder("recovery") / f"{digest(str(job), language)}.jsonl"
        self._path = self._spare if self._spare.exists() else beside
        self._mode = job.stat().st_mode & 0o666 | 0o600  # no more people can read it than can read the job
        self._started = self._path.exists()
        self._syncing = Lock()

    def read(self, segments: Sequence[Segment]) -> Iterator[tuple[int, Version]]:
        """The last unsaved version of each segment that has one."""
        if not self._path.exists():
            return
        latest = {}
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError, LookupError, TypeError):  # a line that the crash cut short
                entry = json.loads(line)
                check_format(entry["format"], self._path)
                latest[entry["key"]] = Version(
                    decode(entry["target"]), State[entry["state"]], entry["machine"]
                )
        for index, segment in enumerate(segments):
            if segment.editable and (version := latest.get(_key(segment))):
                yield index, version

    def append(self, segments: Iterable[Segment]) -> None:
        with self._open() as file:
            for segment in segments:
                entry = {
                    "format": FORMAT,
                    "key": _key(segment),
                    "target": encode(segment.target),
                    "state": segment.state.name,
                    "machine": segment.machine,
                }
                # The line break comes first, to close any line that was cut short.
                file.write("\n" + json.dumps(entry))
        self._started = True
        Thread(target=self._sync, daemon=True).start()  # a slow disk must not be felt in the typing

    def clear(self) -> None:
        with self._syncing:
            if self._path.exists():  # a read-only disk refuses even to remove what is not there
                self._path.unlink()
            self._started = False

    def _open(self) -> TextIO:
        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | getattr(os, "O_NOFOLLOW", 0), self._mode)

        try:
            return open(self._path, "a", encoding="ascii", opener=opener)
        except OSError:
            if self._path == self._spare or self._started:
                raise
            self._path = self._spare
            return self._open()

    def _sync(self) -> None:
        with self._syncing, suppress(OSError), self._path.open("r+b") as file:
            os.fsync(file.fileno())
