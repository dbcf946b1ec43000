"""Feedback that the server has not yet acknowledged. It outlasts the window."""

import json
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from bipcat import BipcatError, Content
from bipcat.home import data_folder
from bipcat_desktop.assist.stored import check_format, decode, encode, profile_key

_FORMAT = 2
"""Format 1 had no ratings. Its rows are read as they are."""

_SCHEMA = f"""
    PRAGMA user_version = {_FORMAT};
    CREATE TABLE IF NOT EXISTS letters (
        id TEXT PRIMARY KEY, profile TEXT, server TEXT, document TEXT, segment TEXT, body TEXT,
        UNIQUE (profile, server, document, segment) ON CONFLICT REPLACE
    );
"""


class Letter(NamedTuple):
    document_id: str
    segment_id: str
    source: Content
    target: Content
    languages: tuple[str | None, str | None]
    undone: bool
    """It takes this feedback back."""
    feedback_id: str
    reward: float | None = None
    """None for a confirmation."""

    @property
    def key(self) -> str:
        """A rating and its taking back share their feedback id."""
        return self.feedback_id + "-" * (self.undone and self.reward is not None)


class Outbox:
    """A segment's later confirmation replaces its earlier one, so a stale one is never delivered last."""

    def __init__(self, profile: str, server: str | None = None) -> None:
        self._profile, self._server = profile_key(profile), server or ""
        self._path = data_folder() / "outbox.sqlite"
        with self._database() as database:
            check_format(database.execute("PRAGMA user_version").fetchone()[0], self._path, _FORMAT)
            database.executescript(_SCHEMA)

    def add(self, letter: Letter) -> None:
        body = [encode(letter.source), encode(letter.target), letter.languages, letter.undone]
        # A rating replaces nothing, so its segment is in the body and the column is NULL.
        rated = [] if letter.reward is None else [letter.segment_id, letter.reward]
        place = letter.document_id, None if rated else letter.segment_id
        row = (letter.key, self._profile, self._server, *place, json.dumps(body + rated))
        with self._database() as database:
            database.execute("INSERT INTO letters VALUES (?, ?, ?, ?, ?, ?)", row)

    def holds(self, letter: Letter) -> bool:
        with self._database() as database:
            return bool(database.execute("SELECT 1 FROM letters WHERE id = ?", (letter.key,)).fetchall())

    def remove(self, letter: Letter) -> None:
        with self._database() as database:
            database.execute("DELETE FROM letters WHERE id = ?", (letter.key,))

    def letters(self, *, any_server: bool = False) -> Iterator[Letter]:
        """The oldest first."""
        with self._database() as database:
            rows = database.execute(
                "SELECT id, document, segment, body FROM letters WHERE profile = ? AND (server = ? OR ?) "
                "ORDER BY rowid",
                (self._profile, self._server, any_server),
            ).fetchall()
        for key, document_id, segment_id, body in rows:
            source, target, languages, undone, *rated = json.loads(body)
            segment_id, reward = rated or (segment_id, None)
            sides = decode(source), decode(target)
            yield Letter(document_id, segment_id, *sides, languages, undone, key.rstrip("-"), reward)

    def erase(self, selects: Callable[[Letter], bool]) -> list[Letter]:
        """Whichever server they are for, as one server has many spellings of its address."""
        chosen = list(filter(selects, self.letters(any_server=True)))
        with self._database() as database:
            database.executemany("DELETE FROM letters WHERE id = ?", [(each.key,) for each in chosen])
            database.execute("VACUUM")  # rows that have moved between pages can leave copies behind
        return chosen

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, isolation_level=None)) as database:
                # Not waiting for the disk keeps confirming instant, and a kill still loses nothing.
                database.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
                yield database
        except sqlite3.Error as error:
            raise BipcatError(f"{self._path}: {error}") from None


def new_id() -> str:
    return uuid.uuid4().hex
