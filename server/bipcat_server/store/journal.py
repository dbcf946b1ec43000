"""One profile's log, its history and its checkpoints, changed together under one lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from threading import RLock

from bipcat import BipcatError, InvalidInput, NotFound
from bipcat_server.store import profiles
from bipcat_server.store.checkpoints import Checkpoints
from bipcat_server.store.echoes import echoes
from bipcat_server.store.events import Adoption, Event, Feedback, Retraction, Rollback
from bipcat_server.store.history import Header, History
from bipcat_server.store.log import Entry, Identity, Log
from bipcat_server.store.work import Workbench


class Journal:
    def __init__(self, folder: Path | None, scratch: Identity | None = None) -> None:
        """Opens a profile's folder, or makes a scratch profile in memory."""
        self.folder = folder
        self.lock = RLock()
        self.log = Log(folder and folder / profiles.LOG, scratch)
        self.checkpoints = Checkpoints(folder and folder / profiles.CHECKPOINTS)
        self.history = History(self.log.headers())
        self.bench = Workbench(folder, self.lock)
        with suppress(BipcatError):  # on a full disk the profile must still open
            self.log.compact()

    def append(
        self, batch: Sequence[tuple[str | None, Event]], adapter: bytes = b""
    ) -> Iterator[tuple[Header, Event, int | None]]:
        """Logs events, then yields each as the history takes it in, with the event that it replaces."""
        for _, event in batch:
            if isinstance(event, Retraction):
                self.bench.drop_from(event.event)
        for header, (_, event) in zip(self.log.append(batch, adapter), batch, strict=True):
            yield header, event, self.history.add(header)

    def in_force(self, limit: int = 0) -> list[Entry]:
        """Newest first."""
        with self.lock:
            ids = self.history.in_force()[-limit:]
        return list(self.log.entries(ids[0], ids[-1], set(ids)))[::-1] if ids else []

    def next_lesson(self, version: int) -> int | None:
        with self.lock:
            return self.history.next_lesson(version)

    def unspent(self, until: int) -> list[Header]:
        """As `History.unspent`. A retraining of another base model is not in use, so it has spent nothing."""
        with self.lock:
            adoptions = ((header.id, self.log.event(header.id)) for header in self.history.adoptions)
            revision = self.log.identity.model.revision
            void = {n for n, event in adoptions if isinstance(event, Adoption) and event.model != revision}
            return self.history.unspent(until, void)

    def roll_back(self, event: int) -> int:
        """Returns how much feedback is no longer in force."""
        with self.lock:
            if event > self.log.last():
                raise NotFound(f"there is no event {event}; the last is {self.log.last()}")
            before = {*self.history.in_force(), *(header.id for header in self.history.adoptions)}
            self.bench.drop_from(event + 1)
            self.log.append([(None, Rollback(event))])
            self.history = History(self.log.headers())
            return len(
                before.difference(self.history.in_force(), (header.id for header in self.history.adoptions))
            )

    def forget(self, selects: Callable[[Feedback], bool]) -> int:
        """Erases the selected feedback, in force or not, later rated suggestions that repeat it, and retrainings."""
        with self.lock:
            feedback = {
                entry.id: entry.event for entry in self.log.entries() if isinstance(entry.event, Feedback)
            }
            chosen = {number for number, event in feedback.items() if selects(event)}
            if chosen:
                # Checkpoints first: if a crash comes between, they are only learned again.
                self.checkpoints.drop_from(min(chosen))
                self.bench.drop_from(min(chosen))
                adoptions = {
                    h.id for h in self.log.headers() if h.kind == "adoption" and h.refers_to >= min(chosen)
                }
                self.log.erase(chosen | echoes(feedback, chosen) | adoptions)
                self.history = History(self.log.headers())
            return len(chosen)


def recover_all() -> None:
    """Finishes the forgetting that a killed server had begun, in profiles that may never be opened again."""
    for folder in profiles.all_folders():
        if (folder / f"{profiles.LOG}-wal").exists():
            with suppress(BipcatError, OSError), closing(Log(folder / profiles.LOG)) as log:
                log.compact()
                Checkpoints(folder / profiles.CHECKPOINTS)
                Workbench(folder).drop_from(log.last() + 1)


def selector(
    log: Log, document_id: str, segment_id: str, source: str, event: int
) -> Callable[[Feedback], bool]:
    """Matches the feedback that agrees with all that is given."""
    if not (document_id or segment_id or source or event):
        raise InvalidInput("name a document, a segment, a source or an event to forget")
    named = log.feedback(event) if event else None
    if event and not named:
        raise NotFound(f"event {event} is no confirmation or rating")
    return lambda each: (
        document_id in ("", each.document_id)
        and segment_id in ("", each.segment_id)
        and (not source or source.split() == each.source.text.split())
        and (not named or named.slot == each.slot)
    )
