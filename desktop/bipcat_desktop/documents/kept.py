"""Work that a client's file has no place for, kept in the user's data folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from bipcat import Conflict, InvalidInput
from bipcat.home import data_folder
from bipcat_desktop.documents import disk

VERSION = 1
Record = dict[str, Any]


def _place(path: Path, fingerprint: str) -> Path:
    return data_folder("unfinished") / f"{disk.digest(str(path.resolve()))}-{fingerprint}.json"


def _places(path: Path) -> list[Path]:
    pattern = _place(path, "*")
    return sorted(pattern.parent.glob(pattern.name), key=lambda place: place.stat().st_mtime_ns, reverse=True)


@contextmanager
def understood(path: Path) -> Iterator[None]:
    """Names the record of `path` if it turns out to be damaged."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError):
        place = next(iter(_places(path)), data_folder("unfinished"))
        raise InvalidInput(f"{place}: the unfinished work on {path.name} is damaged; move it away") from None


def _read(place: Path) -> Record:
    record: Record = json.loads(disk.read(place))
    if record["version"] > VERSION:
        raise Conflict(f"{place}: this unfinished work was saved by a newer BipCAT; upgrade to open it")
    return record


def load(path: Path, data: bytes | None = None) -> Record:
    """What was kept for a file. Given its bytes, the file is also recognised after being moved or renamed."""
    for place in _places(path):
        with understood(path):
            return _read(place)
    for place in data_folder("unfinished").glob(f"*-{disk.digest(data)}.json") if data else ():
        with suppress(ValueError, LookupError, TypeError):
            if not Path((record := _read(place))["path"]).exists():
                return record
    return {}


def store(path: Path, data: bytes, record: Record) -> None:
    """Replaces what was kept for a file, whose bytes are `data`. An empty record leaves nothing behind."""
    stale = _places(path)
    if record:
        place = _place(path, disk.digest(data))
        text = json.dumps({**record, "version": VERSION, "path": str(path.resolve())})
        disk.write(place, text.encode(), private=True)
        stale = [other for other in stale if other != place]
    for other in stale:
        other.unlink(missing_ok=True)
