"""A profile's confirmed segments, ready to be recalled whole or token by token.

Only text and a word index are held for all of them. Keys come from the frozen model, so they can be made
whenever a segment is first needed: a large memory imports at once, and a keystroke's cost does not grow with it.
"""

from array import array
from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import cached_property
from threading import Lock

import numpy as np

from bipcat import Content
from bipcat_server.decoding.policy import Part
from bipcat_server.learning.keys import Whitening
from bipcat_server.learning.neighbours import Neighbourhood
from bipcat_server.learning.remembered import Lesson, Remembered, SourceWords, read_lessons, remember
from bipcat_server.learning.retrieval import Index
from bipcat_server.models.model import Direction
from bipcat_server.store.events import Confirmation

SIMILAR, RECENT = 8, 2
"""How many segments are recalled for a source because they share its words, and because they came last."""

_FAMILIAR = 0.6
_KEYS_KEPT = 2000
_NEVER = 1 << 62


class Memory:
    def __init__(self, direction: Direction) -> None:
        self._direction = direction
        self._lock = Lock()
        self._index = Index()
        self._usual: deque[float] = deque(maxlen=50)
        self._events = array("q")
        self._until = array("q")
        self._pairs: list[tuple[Content, Content, str]] = []
        self._by_source: dict[Content, list[int]] = {}
        self._remembered: OrderedDict[int, list[Remembered]] = OrderedDict()

    @cached_property
    def whitening(self) -> Whitening:
        return Whitening(self._direction)

    def add(self, event: int, confirmation: Confirmation) -> None:
        with self._lock:
            self._by_source.setdefault(confirmation.source, []).append(len(self._events))
            self._usual.append(self._index.known(confirmation.source.text))
            self._index.add(confirmation.source.text)
            self._pairs.append((confirmation.source, confirmation.target, confirmation.slot))
            self._events.append(event)
            self._until.append(_NEVER)

    def retire(self, event: int, until: int) -> None:
        """A confirmation is recalled only for events before `until`."""
        with self._lock:
            self._until[bisect_left(self._events, event)] = until

    def exact(self, source: Content, slot: str = "") -> Content | None:
        """This source's confirmed translation: that of the same segment if there is one, or else the latest."""
        with self._lock:
            pairs = [
                self._pairs[entry]
                for entry in self._by_source.get(source, ())
                if self._until[entry] == _NEVER
            ]
        return max(reversed(pairs), key=lambda pair: pair[2] == slot)[1] if pairs else None

    def is_unfamiliar(self, part: Part) -> bool:
        """Whether much less of a part has been seen before than of the segments confirmed lately."""
        with self._lock:
            return self._index.known(part.text) * len(self._usual) < _FAMILIAR * sum(self._usual)

    def recall(
        self, part: Part, before: int = _NEVER - 1, pause: Callable[[], None] = lambda: None
    ) -> list[tuple[Remembered, int]]:
        """What bears on a part, with its age, as the memory stood before an event or, by default, as it stands."""
        with self._lock:
            size = bisect_left(self._events, before)
            visible = np.frombuffer(self._until, np.int64, size) > before
            entries = {
                *self._index.search(part.text, visible, SIMILAR),
                *np.flatnonzero(visible)[-RECENT:].tolist(),
            }
        parts = []
        for entry in sorted(entries):
            pause()
            parts += [(remembered, size - 1 - entry) for remembered in self._read(entry)]
        return parts

    def neighbourhood(
        self, part: Part, before: int = _NEVER - 1, pause: Callable[[], None] = lambda: None
    ) -> Neighbourhood | None:
        source, parts = SourceWords(self._direction, part), self.recall(part, before, pause)
        if not parts or not len(source.names):
            return None
        return Neighbourhood(self._direction.model.vocabulary, self.whitening, source, parts)

    def hold(self, event: int, lessons: list[Lesson]) -> None:
        """Keeps the keys of lessons that were read for another purpose, to save reading them again."""
        self._keep(bisect_left(self._events, event), lessons)

    def _read(self, entry: int) -> list[Remembered]:
        with self._lock:
            if entry in self._remembered:
                self._remembered.move_to_end(entry)
                return self._remembered[entry]
        return self._keep(entry, read_lessons(self._direction, *self._pairs[entry][:2]))

    def _keep(self, entry: int, lessons: list[Lesson]) -> list[Remembered]:
        made = (remember(self._direction, self.whitening, lesson) for lesson in lessons)
        remembered = [part for part in made if len(part.source.names)]
        with self._lock:
            self._remembered[entry] = remembered
            if len(self._remembered) > _KEYS_KEPT:
                self._remembered.popitem(last=False)
        return remembered
