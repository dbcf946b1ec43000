"""A profile's confirmed segments, ready to be recalled whole or token by token.

Only text and a word index are held for all of them. Keys come from the frozen model, so they can be made
whenever a segment is first needed: a large memory imports at once, and a keystroke's cost does not grow with it.
"""

from array import array
from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from threading import Lock

import numpy as np

from bipcat import Content
from bipcat_server.decoding.policy import Part
from bipcat_server.learning import familiarity
from bipcat_server.learning.keys import Whitening
from bipcat_server.learning.neighbours import Neighbourhood
from bipcat_server.learning.remembered import Lesson, Remembered, SourceWords, read_lessons, remember
from bipcat_server.learning.retrieval import Index
from bipcat_server.models.model import Direction
from bipcat_server.store.events import Confirmation

SIMILAR, RECENT = 8, 2
"""How many segments are recalled for a source because they share its words, and because they came last."""

_KEYS_KEPT = 2000
_READINGS_KEPT = 4
_NEVER = 1 << 62


class _Reading:
    """A pair's lessons and keys, made once, though a keystroke and the learner may want them at the same moment."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.made: tuple[list[Lesson], list[Remembered]] | None = None


def _search(index: Index, until: "array[int]", text: str, size: int, before: int) -> list[int]:
    visible = np.frombuffer(until, np.int64, size) > before
    return sorted({*index.search(text, visible, SIMILAR), *np.flatnonzero(visible)[-RECENT:].tolist()})


class Memory:
    def __init__(self, direction: Direction) -> None:
        self._direction = direction
        self._lock = Lock()
        self._index = Index()
        self._usual: deque[float] = deque(maxlen=familiarity.RECENT)
        self._events = array("q")
        self._until = array("q")
        self._pairs: list[tuple[Content, Content, str]] = []
        self._by_source: dict[Content, list[int]] = {}
        self._remembered: OrderedDict[int, list[Remembered]] = OrderedDict()
        self._readings: OrderedDict[tuple[Content, Content], _Reading] = OrderedDict()
        self._search = lru_cache(64)(partial(_search, self._index, self._until))
        self._words = lru_cache(16)(partial(SourceWords, direction))  # an open segment asks at each change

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
            self._search.cache_clear()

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
            return self._index.known(part.text) * len(self._usual) < familiarity.FAMILIAR * sum(self._usual)

    def recall(
        self, part: Part, before: int = _NEVER - 1, pause: Callable[[], None] = lambda: None
    ) -> list[tuple[Remembered, int]]:
        """What bears on a part, with its age, as the memory stood before an event or, by default, as it stands."""
        with self._lock:
            size = bisect_left(self._events, before)
            entries = self._search(part.text, size, before)
        parts = []
        for entry in entries:
            pause()
            parts += [(remembered, size - 1 - entry) for remembered in self._read(entry)]
        return parts

    def neighbourhood(
        self, part: Part, before: int = _NEVER - 1, pause: Callable[[], None] = lambda: None
    ) -> Neighbourhood | None:
        source, parts = self._words(part), self.recall(part, before, pause)
        if not parts or not len(source.names):
            return None
        return Neighbourhood(self._direction.model.vocabulary, self.whitening, source, parts)

    def expect(self, source: Content, target: Content) -> None:
        """Reads a likely confirmation before it comes. Nothing is recalled of it until then."""
        self._reading(source, target)

    def lessons(self, event: int) -> list[Lesson]:
        """A confirmation as the frozen model reads it."""
        entry = bisect_left(self._events, event)
        lessons, remembered = self._reading(*self._pairs[entry][:2])
        self._keep(entry, remembered)
        return lessons

    def _read(self, entry: int) -> list[Remembered]:
        with self._lock:
            if entry in self._remembered:
                self._remembered.move_to_end(entry)
                return self._remembered[entry]
        return self._keep(entry, self._reading(*self._pairs[entry][:2])[1])

    def _reading(self, source: Content, target: Content) -> tuple[list[Lesson], list[Remembered]]:
        with self._lock:
            reading = self._readings.setdefault((source, target), _Reading())
            if len(self._readings) > _READINGS_KEPT:
                self._readings.popitem(last=False)
        with reading.lock:
            if not reading.made:
                lessons = read_lessons(self._direction, source, target)
                made = (remember(self._direction, self.whitening, lesson) for lesson in lessons)
                reading.made = lessons, [part for part in made if len(part.source.names)]
            return reading.made

    def _keep(self, entry: int, remembered: list[Remembered]) -> list[Remembered]:
        with self._lock:
            self._remembered[entry] = remembered
            if len(self._remembered) > _KEYS_KEPT:
                self._remembered.popitem(last=False)
        return remembered
