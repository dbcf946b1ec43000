"""Which of a log's events are in force. It needs only their headers, and is the same however it was reached."""

import hashlib
from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Container, Iterable
from typing import NamedTuple

UNLEARNED_WITHIN = 50
"""A replaced confirmation is struck from the adapter's past if it is among this many last events.

An older one only leaves the memory: its step has faded, and undoing it would mean relearning all since.
"""


class Header(NamedTuple):
    id: int
    kind: str
    slot: str = ""
    digest: str = ""
    online: bool = False
    refers_to: int = 0


class History:
    def __init__(self, headers: Iterable[Header]) -> None:
        self.feedback: list[Header] = []
        """Confirmations, ratings and adoptions in log order, but for those rolled back or forgotten."""
        self.struck: set[int] = set()
        """Those of them that are treated as never given."""
        self.replaced_by: dict[int, int] = {}
        self.confirmed: dict[str, Header] = {}
        """The confirmation in force for each slot."""
        self.digests: set[str] = set()
        self.ratings: set[int] = set()
        self.adoptions: list[Header] = []
        self._replaced: dict[int, Header] = {}
        self._lessons: list[int] = []
        for header in _not_rolled_back(list(headers)):
            self.add(header)

    def add(self, header: Header) -> int | None:
        """Takes in any event but a rollback, and returns the earlier event that it takes back or replaces, if any."""
        if header.kind == "retraction":
            return self._retract(header.refers_to)
        old = None
        if header.kind == "rating":
            self.ratings.add(header.id)
        elif header.kind == "adoption":
            self.adoptions.append(header)
        elif header.kind == "confirmation":
            if old := self.confirmed.get(header.slot):
                self.replaced_by[old.id], self._replaced[header.id] = header.id, old
                if old.id >= self.feedback[-UNLEARNED_WITHIN:][0].id:
                    self._strike(old.id)
            self.confirmed[header.slot] = header
            self.digests.add(header.digest)
        else:
            return None
        self.feedback.append(header)
        if header.online:
            self._lessons.append(header.id)
        return old.id if old else None

    def _retract(self, event: int) -> int | None:
        """A retraining that knew the event goes with it."""
        index = bisect_left(self.feedback, event, key=lambda header: header.id)
        header = self.feedback[index] if index < len(self.feedback) else None
        if event in self.ratings:
            self.ratings.remove(event)
        elif header and header.id == event and self.confirmed.get(header.slot) is header:
            del self.confirmed[header.slot]
            self.digests.discard(header.digest)
            self.replaced_by[event] = event
            if old := self._replaced.get(event):
                self._reinstate(old)
        elif not (header and header.id == event and header in self.adoptions):
            return None
        self._strike(event)
        while self.adoptions and (self.adoptions[-1].refers_to >= event or self.adoptions[-1].id == event):
            self._strike(self.adoptions.pop().id)
        return event

    def _strike(self, event: int) -> None:
        self.struck.add(event)
        del self._lessons[bisect_left(self._lessons, event) : bisect_right(self._lessons, event)]

    def _reinstate(self, old: Header) -> None:
        self.confirmed[old.slot] = old
        self.digests.add(old.digest)
        del self.replaced_by[old.id]
        if old.id in self.struck and old.online:
            insort(self._lessons, old.id)
        self.struck.discard(old.id)

    def in_force(self) -> list[int]:
        return sorted([*self.ratings, *(header.id for header in self.confirmed.values())])

    def unspent(self, until: int, void: Container[int] = ()) -> list[Header]:
        """The ratings for a retraining that knows of the events up to this one.

        A rating serves one adopted retraining. Serving each would push the model ever further on the same evidence.
        """
        since = max((h.refers_to for h in self.adoptions if h.id <= until and h.id not in void), default=0)
        return [
            header for header in self.feedback if since < header.id <= until and header.id in self.ratings
        ]

    def next_lesson(self, version: int) -> int | None:
        """The first event after this one that the adapter takes a step on."""
        index = bisect_right(self._lessons, version)
        return self._lessons[index] if index < len(self._lessons) else None

    def pending(self, version: int) -> int:
        return len(self._lessons) - bisect_right(self._lessons, version)

    def fingerprint(self, version: int) -> str:
        """Changes if anything up to an event is struck, rolled back or forgotten."""
        ids = (header.id for header in self.feedback if header.id <= version)
        return hashlib.sha256(array("q", [-i if i in self.struck else i for i in ids])).hexdigest()


def _not_rolled_back(headers: list[Header]) -> list[Header]:
    """From the end, a rollback jumps to its event; so a later one can also undo an earlier one."""
    kept, last = [], float("inf")
    for header in reversed(headers):
        if header.id <= last:
            kept.append(header)
            last = header.refers_to if header.kind == "rollback" else last
    return kept[::-1]
