"""Translation memory: fuzzy matches and concordance. It is never stored, so forgetting leaves no trace."""

import re
from bisect import insort
from collections.abc import Iterable
from enum import Enum
from itertools import islice
from threading import Lock
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import LCSseq, Levenshtein

from bipcat import Content, Feedback, Pair, Span
from bipcat_desktop.assist.words import CODE, TOKEN, flat, fold, shape, tidy

CONFIRMED = ""
"""The origin of the profile's own work."""

_PIECE = re.compile(rf"{TOKEN.pattern}|\s+")
_Key = tuple[object, ...]


class Entry(NamedTuple):
    source: Content
    target: Content
    origin: str
    """The name of an imported memory, or empty for confirmed work."""
    document_id: str
    segment_id: str


class Change(Enum):
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


class Edit(NamedTuple):
    change: Change
    text: str


class Match(NamedTuple):
    entry: Entry
    score: int
    """Per cent, rounded down. Only the same text with its codes in the same places reaches 100."""
    target: Content
    """The entry's target with the new source's codes, or with none if the two sources' codes differ."""
    diff: tuple[Edit, ...]
    """Word by word, from the entry's source to the new one."""


class Side(Enum):
    SOURCE = "source"
    TARGET = "target"


class Hit(NamedTuple):
    entry: Entry
    spans: tuple[Span, ...]
    """Into the `Content` of the side that was searched."""


class TranslationMemory:
    """Any thread may search while another adds; a search never holds up either for long."""

    def __init__(self) -> None:
        self._entries: dict[_Key, Entry] = {}
        self._by_text: dict[str, dict[_Key, Entry]] = {}
        self._by_length: dict[int, list[str]] = {}
        self._writing = Lock()

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, pairs: Iterable[Pair], origin: str = CONFIRMED) -> None:
        """As on the server, confirmed work replaces that with the same ids or, lacking them, source."""
        for pair in pairs:
            entry = Entry(
                _content(pair.source), _content(pair.target), origin, pair.document_id, pair.segment_id
            )
            text = tidy(entry.source.text)
            if text and entry.target:
                key = _key(entry)
                with self._writing:
                    self._drop(key)
                    self._entries[key] = entry
                    if text not in self._by_text:
                        self._by_length.setdefault(len(text), []).append(text)
                    self._by_text.setdefault(text, {})[key] = entry

    def discard(self, pair: Pair) -> None:
        """Removes the confirmed work that `add` would replace with this pair."""
        with self._writing:
            self._drop(_key(Entry(_content(pair.source), _content(pair.target), CONFIRMED, *pair[2:])))

    def set_confirmed(self, feedback: list[Feedback]) -> None:
        """Makes the confirmed work that of `profile.feedback()`. Call it again after forgetting."""
        self.remove(CONFIRMED)
        confirmations = (item for item in reversed(feedback) if item.reward is None)
        self.add(Pair(item.source, item.target, item.document_id, item.segment_id) for item in confirmations)

    def confirmed(self) -> list[Pair]:
        return [Pair(*entry[:2]) for entry in list(self._entries.values()) if entry.origin == CONFIRMED]

    def remove(self, origin: str) -> None:
        for key in list(self._entries):
            if key[0] == origin:
                with self._writing:
                    self._drop(key)

    def _drop(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            text = tidy(entry.source.text)
            del self._by_text[text][key]
            if not self._by_text[text]:
                del self._by_text[text]
                self._by_length[len(text)].remove(text)

    def matches(self, source: str | Content, *, limit: int = 5, minimum: int = 60) -> list[Match]:
        """The best by normalised Levenshtein distance; among equals, confirmed and newer work first."""
        source = _content(source)
        found: dict[tuple[str, Content], tuple[int, Entry]] = {}
        for score, entry in self._ranked(source, limit, minimum):
            found.setdefault((entry.source.text, _fitted(entry, source)), (score, entry))
        return [
            Match(entry, score, target, _diff(text, source.text))
            for (text, target), (score, entry) in islice(found.items(), limit)
        ]

    def best_score(self, source: Content, *, minimum: int) -> int:
        """The score of the best match, or 0."""
        return next((score for score, _ in self._ranked(source, 1, minimum)), 0)

    def _ranked(self, source: Content, limit: int, minimum: int) -> list[tuple[int, Entry]]:
        exact = shape(source)
        scored = [
            (100 if shape(entry.source) == exact else min(score, 99), entry)
            for score, text in self._nearest(tidy(source.text), limit, minimum)
            for entry in reversed(list(self._by_text.get(text, {}).values()))
        ]
        return sorted(scored, key=lambda item: (-item[0], item[1].origin != CONFIRMED))

    def _nearest(self, text: str, limit: int, minimum: int) -> list[tuple[int, str]]:
        """Scans texts of like length first. Each find raises the bar, which soon rules out whole lengths.

        One call a length also lets other threads run in between, as rapidfuzz keeps the interpreter's lock.
        """
        size = len(text)
        best: list[tuple[int, str]] = []
        for length in sorted(self._by_length, key=lambda length: -min(length, size) / max(length, size)):
            longer = max(length, size)
            allowed = longer * (100 - minimum) // 100
            if abs(length - size) > allowed:
                break
            # What two texts have in common bounds their distance, and is cheaper to find.
            texts, common = self._by_length[length], longer - allowed
            for other, *_ in process.extract(
                text, texts, scorer=LCSseq.similarity, score_cutoff=common, limit=None
            ):
                if (distance := Levenshtein.distance(text, other, score_cutoff=allowed)) <= allowed:
                    insort(best, (100 * (longer - distance) // longer, other), key=lambda item: -item[0])
            del best[limit:]
            if len(best) == limit:
                minimum = best[-1][0] + 1
        return best

    def concordance(self, phrase: str, side: Side = Side.SOURCE, *, limit: int = 200) -> list[Hit]:
        """The entries that hold a phrase in any case, newest first."""
        words = tidy(phrase).split()
        if not words:
            return []
        spelled = (f"{CODE}*".join("['’]" if c in "'’" else re.escape(c) for c in word) for word in words)
        pattern = re.compile(rf"[\s{CODE}]+".join(spelled), re.IGNORECASE)
        clue = max(
            re.split("['’ ]", fold(" ".join(words))), key=len
        )  # far cheaper to look for than the pattern
        hits: dict[tuple[str, str], Hit] = {}
        for entry in reversed(list(self._entries.values())):
            content = entry.source if side is Side.SOURCE else entry.target
            if clue in content.text.casefold():
                if spans := tuple(Span(*found.span()) for found in pattern.finditer(flat(content))):
                    hits.setdefault((entry.source.text, entry.target.text), Hit(entry, spans))
                if len(hits) == limit:
                    break
        return list(hits.values())


def _content(value: str | Content) -> Content:
    return value if isinstance(value, Content) else Content(value)


def _key(entry: Entry) -> _Key:
    if entry.origin != CONFIRMED:
        return entry.origin, entry.source, entry.target
    return entry.origin, entry.document_id, entry.segment_id or entry.source


def _fitted(entry: Entry, source: Content) -> Content:
    """Another document's codes would mean nothing in this one."""
    old, new = entry.source.codes, source.codes
    alike = [code.kind for code in old] == [code.kind for code in new]
    codes = dict(zip(old, new, strict=True)) if alike else {}
    return Content(*(run if isinstance(run, str) else codes.get(run, "") for run in entry.target.runs))


def _diff(old: str, new: str) -> tuple[Edit, ...]:
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    edits = []
    for step in Levenshtein.opcodes(before, after):
        removed = "".join(before[step.src_start : step.src_end])
        added = "".join(after[step.dest_start : step.dest_end])
        if step.tag == "equal":
            edits.append(Edit(Change.SAME, added))
        else:
            edits += [Edit(Change.REMOVED, removed), Edit(Change.ADDED, added)]
    return tuple(edit for edit in edits if edit.text)
