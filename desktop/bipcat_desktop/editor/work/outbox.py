"""Confirmations that the server has not yet acknowledged. They outlast the window."""

import json
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from bipcat import BipcatError, Content
from bipcat.home import data_folder
from bipcat_desktop.editor.work.stored import FORMAT, check_format, decode, encode

_SCHEMA = f"""
    PRAGMA user_version = {FORMAT};
    CREATE TABLE IF NOT EXISTS letters (
        id TEXT PRIMARY KEY, recipient TEXT, document TEXT, segment TEXT, body TEXT,
        UNIQUE (recipient, document, segment) ON CONFLICT REPLACE
    );
"""


class Letter(NamedTuple):
    document_id: str
    segment_id: str
    source: Content
    target: Content
    languages: tuple[str | None, str | None]
    feedback_id: str = ""


class Outbox:
    """A segment's later confirmation replaces its earlier one, so a stale one is never delivered last."""

    def __init__(self, recipient: str) -> None:
        self._recipient = recipient
        self._path = data_folder() / "outbox.sqlite"
        with self._database() as database:
            check_format(database.execute("PRAGMA user_version").fetchone()[0], self._path)
            database.executescript(_SCHEMA)

    def add(self, letter: Letter) -> None:
        body = json.dumps([encode(letter.source), encode(letter.target), letter.languages])
        row = (letter.feedback_id, self._recipient, letter.document_id, letter.segment_id, body)
        with self._database() as database:
            database.execute("INSERT INTO letters VALUES (?, ?, ?, ?, ?)", row)

    def remove(self, letter: Letter) -> None:
        with self._database() as database:
            database.execute("DELETE FROM letters WHERE id = ?", (letter.feedback_id,))

    def letters(self) -> Iterator[Letter]:
        """The oldest first."""
        with self._database() as database:
            query = "SELECT id, document, segment, body FROM letters WHERE recipient = ? ORDER BY rowid"
            rows = database.execute(query, (self._recipient,)).fetchall()
        for feedback_id, document_id, segment_id, body in rows:
            source, target, languages = json.loads(body)
            yield Letter(document_id, segment_id, decode(source), decode(target), languages, feedback_id)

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
