"""Where a source's codes go in its translation, decided word by word from the model's attention.

A suggestion is streamed, so nothing that was placed is moved again. However the attention falls, each code is placed
once and pairs nest as in the source.
"""

from bisect import bisect_left, bisect_right
from collections import deque
from typing import NamedTuple

import numpy as np
import regex

from bipcat import Code, CodeKind, Content
from bipcat_server.decoding.passage import Passage
from bipcat_server.decoding.scripts import FUNCTION_WORDS, LETTER, UNSPACED
from bipcat_server.decoding.source import Placed, Source
from bipcat_server.models.inputs import Floats

_WORD = regex.compile(rf"{LETTER}++|[{UNSPACED}]")
_OPENS, _STAYS, _SEEN = 0.28, 0.35, 0.25
"""The shares of attention on a pair's text that open it, that keep it open, and that count as translating a word."""

_FEW_WORDS = 4


class Unit(NamedTuple):
    """A word or a punctuation mark of the translation."""

    text: str
    weights: Floats
    """On the tokens of its passage."""


class Layout:
    """The tree of a source's codes. A half without its partner, or one that crosses another pair, stands alone."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.codes = source.codes
        self.positions = [placed.position for placed in self.codes]
        self.marks = {placed.mark: index for index, placed in enumerate(self.codes) if placed.mark}
        self.closes: dict[int, int] = {}
        stack: list[int] = []
        for index, code in enumerate(placed.code for placed in self.codes):
            if code.kind is CodeKind.OPEN:
                stack.append(index)
            elif code.kind is CodeKind.CLOSE:
                depth = next(
                    (d for d in reversed(range(len(stack))) if self.codes[stack[d]].code.id == code.id), None
                )
                if depth is not None:
                    self.closes[stack[depth]] = index
                    del stack[depth:]
        self.opens = {close: start for start, close in self.closes.items()}
        self.parents: list[int | None] = []
        stack = []
        for index in range(len(self.codes)):
            if index in self.opens:
                stack.pop()
            self.parents.append(stack[-1] if stack else None)
            if index in self.closes:
                stack.append(index)

    def text(self, pair: int) -> str:
        return self.source.text[self.positions[pair] : self.positions[self.closes[pair]]]

    def is_aligned(self, index: int, passage: Passage) -> bool:
        """Whether a code opens a few words of the passage, which a translation may well move."""
        if self.codes[index].mark:
            return self.positions[index] >= passage.span.start
        if index not in self.closes or self.positions[self.closes[index]] >= passage.span.end:
            return False
        return (
            self.positions[index] >= passage.span.start
            and 0 < len(_WORD.findall(self.text(index))) <= _FEW_WORDS
        )


class Placer:
    """Places the codes of one suggestion. Its methods return those that come next."""

    def __init__(self, layout: Layout, prefix: Content) -> None:
        self._layout = layout
        self._placed: set[int] = set()
        self._stack: list[int] = []
        self._swept = 0
        self.last: Placed | None = None
        """The code that the prefix ends in."""
        waiting: dict[Code, deque[int]] = {}
        for index, placed in enumerate(layout.codes):
            waiting.setdefault(placed.code, deque()).append(index)
        for run in prefix.runs:
            self.last = None
            if isinstance(run, Code) and waiting.get(run):
                self._placed.add(index := waiting[run].popleft())
                self.last = layout.codes[index]
                if index in layout.closes and layout.closes[index] not in self._placed:
                    self._stack.append(index)
                elif layout.opens.get(index) in self._stack:
                    self._stack.remove(layout.opens[index])

    @property
    def done(self) -> bool:
        return len(self._placed) == len(self._layout.codes)

    def marked(self, text: str) -> list[str | Code]:
        """The text with codes in place of their marks."""
        items: list[str | Code] = []
        for character in text:
            index = self._layout.marks.get(character)
            items += [character] if index is None else [placed.code for placed in self._place(index)]
        return items

    def through(self, position: int, starting: Passage | None = None, end: int | None = None) -> list[Placed]:
        """All that is left up to a place in the source, but for what may move within the passage that starts there."""
        layout, found = self._layout, []
        while self._swept < min(
            bisect_right(layout.positions, position), len(layout.codes) if end is None else end
        ):
            if starting and layout.is_aligned(self._swept, starting):
                break
            found += self._place(self._swept)
            self._swept += 1
        return found

    def closing(self, position: int) -> list[Placed]:
        """Like `through`, but a pair that only opens at that place is left for the text that follows."""
        layout = self._layout
        end = bisect_left(layout.positions, position)
        while (
            end < len(layout.codes)
            and layout.positions[end] == position
            and layout.positions[layout.closes.get(end, end)] == position
        ):
            end += 1
        return self.through(position, end=end)

    def before(self, passage: Passage, unit: Unit, following: Unit | None) -> list[Placed]:
        layout, found = self._layout, self.through(passage.span.start, passage)
        peak = int(unit.weights.argmax())
        for index in self._waiting(passage):
            if index in self._placed or not self._is_free(index):
                continue
            if index not in layout.closes or not layout.text(index).strip():
                if (
                    peak >= self._tokens(passage, index, index).start
                    and _WORD.match(unit.text)
                    and (index in layout.closes or not self._hugs_left(index))
                ):
                    found += self._place(index) + self._place(layout.closes.get(index, index))
            elif self._opens(passage, index, unit, following):
                found += self._place(index)
        return found

    def after(self, passage: Passage, unit: Unit, following: Unit, seen: Floats) -> list[Placed]:
        """`seen` is the most attention that each token of the passage has had so far."""
        found: list[Placed] = []
        peak = int(following.weights.argmax())
        while True:
            for index in self._waiting(passage):
                if index in self._layout.closes or not self._hugs_left(index) or not self._is_free(index):
                    continue
                start = self._tokens(passage, index, index).start
                # One that follows the passage's last word waits for the translation's last.
                inner = _WORD.search(
                    self._layout.source.text, self._layout.positions[index], passage.span.end
                )
                if inner and start <= min(int(unit.weights.argmax()) + 1, peak):
                    found += self._place(index)
            if not self._stack or not self._closes(passage, self._stack[-1], unit, following, seen):
                return found
            found += self._place(self._layout.closes[self._stack[-1]])

    def _opens(self, passage: Passage, pair: int, unit: Unit, following: Unit | None) -> bool:
        text = self._layout.text(pair).strip()
        if name := self._only_literal(passage, pair):
            return unit.text == name
        if not _WORD.match(unit.text):
            return (text.startswith(unit.text) and self._share(passage, pair, unit) >= _OPENS) or (
                unit.text in '"«„“' and text[0] in '"“«„'
            )
        first = _WORD.search(text)
        if unit.text.lower().rstrip("'’") in FUNCTION_WORDS and not (
            first and first[0].lower() in FUNCTION_WORDS
        ):
            return False
        share = self._share(passage, pair, unit)
        if share >= 0.5 or not following:
            return share >= _OPENS
        # An adjective draws some attention to its noun, but less than the noun does next.
        return share >= _OPENS and self._share(passage, pair, following) < 1.2 * share

    def _closes(self, passage: Passage, pair: int, unit: Unit, following: Unit, seen: Floats) -> bool:
        layout = self._layout
        if layout.positions[layout.closes[pair]] >= passage.span.end:
            return False
        text = layout.text(pair).strip()
        if unit.text == self._only_literal(passage, pair):
            return True
        if following.text and not _WORD.match(following.text) and following.text not in "-'’":
            if following.text in text or (following.text in '"»“”' and text[-1:] in '"”»“'):
                return (
                    text[-1:] != following.text
                    and self._share(passage, pair, following) < _STAYS
                    and following.text not in '"»“”'
                )
            if len(_WORD.findall(text)) <= _FEW_WORDS:
                return True
        elif self._share(passage, pair, following) >= _STAYS:
            return False
        start = max(layout.positions[pair], passage.span.start)
        words = _WORD.finditer(
            passage.part.text, passage.offset(start), passage.offset(layout.positions[layout.closes[pair]])
        )
        unseen = [
            word
            for word in words
            if word[0].lower() not in FUNCTION_WORDS and seen[passage.tokens_in(*word.span())].sum() < _SEEN
        ]
        return not unseen or (
            len(unseen) == 1
            and self._share(passage, pair, unit) < _STAYS
            and unit.text.lower() not in FUNCTION_WORDS
        )

    def _only_literal(self, passage: Passage, pair: int) -> str | None:
        """The stand-in of the literal that is all that a pair holds, as a link's address often is."""
        start, end = (
            passage.offset(self._layout.positions[index]) for index in (pair, self._layout.closes[pair])
        )
        text = passage.part.text[start:end].strip()
        return text if any(literal.stand_in == text for literal in passage.literals) else None

    def _waiting(self, passage: Passage) -> list[int]:
        layout = self._layout
        inside = range(
            bisect_left(layout.positions, passage.span.start), bisect_left(layout.positions, passage.span.end)
        )
        return [
            index
            for index in inside
            if index not in self._placed and index not in layout.opens and not layout.codes[index].mark
        ]

    def _is_free(self, index: int) -> bool:
        """Whether a code can be placed now without opening its pair early or closing one that has not ended."""
        layout = self._layout
        if layout.codes[index].code.kind is CodeKind.CLOSE:  # its other half must come first
            return False
        return self._parent(index) == (self._stack[-1] if self._stack else None)

    def _parent(self, index: int) -> int | None:
        """The nearest pair round a code that the translator has not closed already."""
        parent = self._layout.parents[index]
        while parent is not None and self._layout.closes[parent] in self._placed:
            parent = self._layout.parents[parent]
        return parent

    def _hugs_left(self, index: int) -> bool:
        position = self._layout.positions[index]
        return bool(self._layout.source.text[position - 1 : position].strip())

    def _tokens(self, passage: Passage, first: int, last: int) -> slice:
        start, end = (
            min(max(self._layout.positions[index], passage.span.start), passage.span.end)
            for index in (first, last)
        )
        return passage.tokens_in(passage.offset(start), passage.offset(end))

    def _share(self, passage: Passage, pair: int, unit: Unit) -> float:
        return float(np.sum(unit.weights[self._tokens(passage, pair, self._layout.closes[pair])]))

    def _place(self, index: int) -> list[Placed]:
        """A code, after all that must come before it for the pairs to nest."""
        layout, found = self._layout, []
        tasks = [index]
        while tasks:
            index = tasks[-1]
            if index in self._placed:
                tasks.pop()
            elif (first := self._required(index)) is not None:
                tasks += first
            else:
                self._placed.add(index)
                found.append(layout.codes[index])
                if index in layout.opens:
                    self._stack.pop()
                elif index in layout.closes and layout.closes[index] not in self._placed:
                    self._stack.append(index)
        return found

    def _required(self, index: int) -> list[int] | None:
        """The codes that must be placed before one can be, last first."""
        layout, top = self._layout, self._stack[-1] if self._stack else None
        if index in layout.opens:
            pair = layout.opens[index]
            if pair not in self._placed:
                return [pair]
            if top is not None and top != pair:
                return [layout.closes[top]]
            inside = [
                other
                for other in range(index - 1, pair, -1)
                if other not in self._placed and layout.opens.get(other) not in self._stack
            ]
            return inside or None
        parent = self._parent(index)
        if (
            parent is not None
            and parent not in self._placed
            and not any(parent < pair < layout.closes[parent] for pair in self._stack)
        ):
            return [parent]
        if top is not None and not top < index < layout.closes[top]:
            return [layout.closes[top]]
        return None
