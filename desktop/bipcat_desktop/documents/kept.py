"""Work that a client's file has no place for, kept in a record of its own."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bipcat import BipcatError, Conflict, InvalidInput
from bipcat_desktop.documents import disk

VERSION = 1
Record = dict[str, Any]
_SUFFIX = ".bipcat-work"


def beside(path: Path) -> Path:
    """The place for a record that holds the client's text: it travels, and goes, with the job."""
    return path.with_name(path.name + _SUFFIX)


def find(path: Path, data: bytes) -> Path:
    """Where the record of a file is. One that it left behind on being renamed is known by the file's bytes."""
    if not beside(path).exists():
        for place in path.parent.glob(f"?*{_SUFFIX}"):
            with suppress(BipcatError):
                if not place.with_suffix("").exists() and load(place).get("digest") == disk.digest(data):
                    return place
    return beside(path)


@contextmanager
def understood(place: Path) -> Iterator[None]:
    """Names a record if it turns out to be damaged."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InvalidInput(f"{place}: this unfinished work is damaged; move it away") from None


def load(place: Path) -> Record:
    if not place.exists():
        return {}
    with understood(place):
        record: Record = json.loads(disk.read(place))
        if record["version"] > VERSION:
            raise Conflict(f"{place}: this unfinished work was saved by a newer BipCAT; upgrade to open it")
    return record


def store(place: Path, data: bytes, record: Record, *, private: bool = False) -> None:
    """Replaces the record of a file whose bytes are `data`. An empty record leaves nothing behind."""
    if record:
        disk.write(
            place,
            json.dumps({**record, "version": VERSION, "digest": disk.digest(data)}).encode(),
            private=private,
        )
    else:
        place.unlink(missing_ok=True)
