"""Unsaved edits, appended to a private file so that a crash or a kill does not lose them."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import NamedTuple

from bipcat import Content
from bipcat_desktop.documents import Segment, State
from bipcat_desktop.editor.work.stored import FORMAT, check_format, decode, encode


class Version(NamedTuple):
    """All that the translator can change in a segment."""

    target: Content
    state: State
    machine: bool = False

    @classmethod
    def of(cls, segment: Segment) -> "Version":
        return cls(segment.target, segment.state, segment.machine)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def _key(segment: Segment) -> str:
    """Holds the source, so an edit never lands on another text that has taken the same id."""
    return digest(segment.id, encode(segment.source))


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._syncing = Lock()

    def read(self, segments: Sequence[Segment]) -> Iterator[tuple[int, Version]]:
        """The last unsaved version of each segment that has one."""
        if not self._path.exists():
            return
        latest = {}
        for line in self._path.read_bytes().splitlines():
            with suppress(ValueError):  # a line that the crash cut short
                entry = json.loads(line)
                check_format(entry["format"], self._path)
                latest[entry["key"]] = Version(
                    decode(entry["target"]), State[entry["state"]], entry["machine"]
                )
        for index, segment in enumerate(segments):
            if segment.editable and (version := latest.get(_key(segment))):
                yield index, version

    def append(self, segments: Iterable[Segment]) -> None:
        with self._path.open("a", encoding="ascii") as file:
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
        Thread(target=self._sync, daemon=True).start()  # a slow disk must not be felt in the typing

    def clear(self) -> None:
        with self._syncing:
            self._path.unlink(missing_ok=True)

    def _sync(self) -> None:
        with self._syncing, suppress(OSError), self._path.open("r+b") as file:
            os.fsync(file.fileno())
