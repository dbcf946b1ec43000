"""A profile's SQLite file: who it is for, its settings, and its append-only log."""

import json
import sqlite3
import time
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import RLock
from typing import NamedTuple

from bipcat import BipcatError, Conflict, InvalidInput, ModelInfo, Settings
from bipcat_server.store import events
from bipcat_server.store.events import Adoption, Confirmation, Event, Feedback
from bipcat_server.store.history import Header

FORMAT = 2
_APPLICATION = int.from_bytes(b"BCAT")
_FIRST_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = 1;
CREATE TABLE profile (body TEXT NOT NULL);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    feedback_id TEXT UNIQUE,
    kind TEXT NOT NULL,
    slot TEXT NOT NULL,
    digest TEXT NOT NULL,
    online INTEGER NOT NULL,
    refers_to INTEGER NOT NULL,
    body TEXT NOT NULL
);
"""
_MIGRATIONS = {1: "CREATE TABLE adapters (event INTEGER PRIMARY KEY, data BLOB NOT NULL)"}
"""From each format to the next. Fields that an older event lacks take their defaults as it is read."""

FORGOTTEN = "forgotten"
"""The kind of an erased event. Its ids stay, so that a late retry cannot bring it back."""


@dataclass(frozen=True)
class Identity:
    name: str
    source_language: str
    target_language: str
    model: ModelInfo
    settings: Settings

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def load(body: str) -> "Identity":
        fields = json.loads(body)
        return Identity(
            **fields | {"model": ModelInfo(**fields["model"]), "settings": Settings(**fields["settings"])}
        )


Row = tuple[int, float, str | None, str, str]
"""An event as it is stored: its id, time, feedback id, kind and JSON."""


class Entry(NamedTuple):
    id: int
    time: float
    feedback_id: str | None
    event: Event | None
    """None once forgotten."""

    @staticmethod
    def of(row: Row) -> "Entry":
        number, when, feedback_id, kind, body = row
        return Entry(number, when, feedback_id, None if kind == FORGOTTEN else events.load(kind, body))


def _header(number: int, event: Event | None) -> Header:
    if event is None:
        return Header(number, FORGOTTEN)
    if not isinstance(event, Feedback):
        return Header(
            number, events.kind_of(event), online=isinstance(event, Adoption), refers_to=event.event
        )
    digest = event.digest if isinstance(event, Confirmation) else ""
    return Header(number, events.kind_of(event), event.slot, digest, event.online)


class Log:
    """Safe to share between threads. What a method has written is on disk when it returns."""

    def __init__(self, path: Path | None, new: Identity | None = None) -> None:
        """Opens a log, or makes one for `new`. With no path it lives in memory."""
        self._lock = RLock()
        self._current = False
        self._label = "the profile's log" if path is None else str(path)
        with self._using():
            self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        try:
            with self._using(), self._decoding():
                self._db.executescript("PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY")
                if new:
                    self._db.executescript(_FIRST_SCHEMA)
                    self._db.execute("INSERT INTO profile VALUES (?)", [new.dump()])
                    self._db.commit()
                self.identity = self._read_identity()
                self._db.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
                )
                with suppress(sqlite3.OperationalError):  # on a full disk the profile must still open
                    self._migrate()
        except BipcatError:
            self._db.close()
            raise

    def _read_identity(self) -> Identity:
        (application,), (version,) = (
            self._db.execute(f"PRAGMA {n}").fetchone() for n in ("application_id", "user_version")
        )
        if application != _APPLICATION:
            raise InvalidInput(f"{self._label} is not a BipCAT profile")
        if version > FORMAT:
            raise Conflict(
                f"{self._label} is of format {version}, from a newer BipCAT; this one reads {FORMAT}"
            )
        return Identity.load(self._db.execute("SELECT body FROM profile").fetchone()[0])

    def _migrate(self) -> None:
        """Nothing of this format may be written before it has run, or an older release would misread the log."""
        if not self._current:
            for version in range(self._number("PRAGMA user_version"), FORMAT):
                with self._db:
                    self._db.executescript(
                        f"BEGIN; {_MIGRATIONS[version]}; PRAGMA user_version = {version + 1}; COMMIT"
                    )
            self._current = True

    def set_identity(self, identity: Identity) -> None:
        with self._writing():
            self._db.execute("UPDATE profile SET body = ?", [identity.dump()])
        self.identity = identity

    def append(self, batch: Sequence[tuple[str | None, Event]], adapter: bytes = b"") -> list[Header]:
        """Writes events under their feedback ids, all or none. An adoption comes alone, with its adapter."""
        with self._lock:
            first, now = self.last() + 1, time.time()
            entries = [Entry(number, now, *item) for number, item in enumerate(batch, first)]
            return self.write(entries, [(first, adapter)] if adapter else [])

    def write(self, entries: Sequence[Entry], adapters: Iterable[tuple[int, bytes]] = ()) -> list[Header]:
        headers = [_header(entry.id, entry.event) for entry in entries]
        rows = [
            (*entry[:3], *header[1:], events.dump(entry.event) if entry.event else "")
            for entry, header in zip(entries, headers, strict=True)
        ]
        with self._writing():
            self._db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self._db.executemany("INSERT INTO adapters VALUES (?, ?)", adapters)
        return headers

    def erase(self, ids: Collection[int]) -> None:
        """The only rewrite. After `compact`, no trace of the events' text is in the file or its journal."""
        blank = "UPDATE events SET kind = ?, slot = '', digest = '', online = 0, body = '' WHERE id = ?"
        with self._writing():
            self._db.executemany(blank, [(FORGOTTEN, number) for number in ids])
            self._db.executemany("DELETE FROM adapters WHERE event = ?", [(number,) for number in ids])
            self._db.execute("CREATE TABLE IF NOT EXISTS compaction_owed (nothing_at_all)")

    def compact(self) -> None:
        """Does what `erase` has left to do, even if a crash or a full disk came between."""
        with self._using():
            if self._number("SELECT count(*) FROM sqlite_master WHERE name = 'compaction_owed'"):
                for statement in ("VACUUM", "DROP TABLE compaction_owed"):
                    # With a reader from outside, such as a backup, the journal cannot be emptied.
                    if self._number("PRAGMA wal_checkpoint(TRUNCATE)"):
                        raise Conflict(f"another program has {self._label} open; close it and forget again")
                    self._db.execute(statement)

    def headers(self) -> list[Header]:
        with self._using():
            rows = self._db.execute(
                "SELECT id, kind, slot, digest, online, refers_to FROM events ORDER BY id"
            )
            return list(map(Header._make, rows))

    def rows(self, first: int = 0, last: int | None = None) -> Iterator[Row]:
        """In order, read a page at a time so that writers need not wait."""
        last = self.last() if last is None else last
        query = "SELECT id, time, feedback_id, kind, body FROM events WHERE id BETWEEN ? AND ? ORDER BY id LIMIT 1000"
        while first <= last:
            with self._using():
                rows = self._db.execute(query, [first, last]).fetchall()
            yield from rows
            first = rows[-1][0] + 1 if rows else last + 1

    def entries(
        self, first: int = 0, last: int | None = None, only: Container[int] | None = None
    ) -> Iterator[Entry]:
        with self._decoding():
            for row in self.rows(first, last):
                if only is None or row[0] in only:
                    yield Entry.of(row)

    def event(self, number: int) -> Event | None:
        return next((entry.event for entry in self.entries(number, number)), None)

    def feedback(self, number: int) -> Feedback | None:
        return event if isinstance(event := self.event(number), Feedback) else None

    def adapter(self, adoption: int) -> bytes:
        with self._using():
            row = self._db.execute("SELECT data FROM adapters WHERE event = ?", [adoption]).fetchone()
        return bytes(row[0]) if row else b""

    def find(self, feedback_id: str) -> int:
        """The event that was sent under this id, or 0."""
        return self._number("SELECT id FROM events WHERE feedback_id = ?", feedback_id)

    def last(self, until: float | None = None) -> int:
        """The last event of all, or up to a time; 0 if there is none."""
        if until is None:
            return self._number("SELECT max(id) FROM events")
        return self._number("SELECT max(id) FROM events WHERE time <= ?", until)

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _number(self, query: str, *values: str | float) -> int:
        with self._using():
            row = self._db.execute(query, values).fetchone()
        return int(row[0] or 0) if row else 0

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError):
            raise BipcatError(f"{self._label} is damaged; import the profile's last export") from None

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._using():
            self._migrate()
            with self._db:
                yield

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                raise BipcatError(f"{self._label} cannot be used: {error}") from None
