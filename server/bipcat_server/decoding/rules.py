"""What no translation may do, whatever the model prefers: loop, stop short, or lose a literal, number or term.

The rules revise each next-token distribution as a function of the path alone. They give way to the translator: what
was typed in the place of something is taken as its translation.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex

from bipcat import Span
from bipcat_server.decoding.lacking import offer_letter
from bipcat_server.decoding.literals import IN_ORDER, STAND_IN
from bipcat_server.decoding.passage import Passage, has_words
from bipcat_server.decoding.policy import Distribution, Part
from bipcat_server.decoding.scripts import FUNCTION_WORDS, LETTER, STOPS, is_letter, size
from bipcat_server.models.inputs import Floats
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens

if TYPE_CHECKING:
    from bipcat_server.decoding.decoder import Decoder

_LOOKED_AT = 0.45
"""With this share of the attention, a stretch of the source is being translated."""

_NUMBER = regex.compile(rf"(?<!{LETTER})\d++(?:[.,]\d++)*+")
_MEASURE = regex.compile(
    rf"(?P<unit>[$€£¥])\s?(?P<number>{_NUMBER.pattern})(?!\s?(?:[mb]illion|trillion|thousand|[kKMB]\b|m\b|bn))"
    rf"|(?P<number>{_NUMBER.pattern})\s?(?P<unit>[%$€£¥]|°[CF]|(?:[kcmn][mgLlMVWA]|[kMG]?Hz|[kMG]Wh?|[khM]Pa)(?!{LETTER}))"
)
_TWELVE_HOUR = regex.compile(r"(?i)[\d:.]++\s?[ap]\.?m\b|\d0s\b")
_SEPARATOR = regex.compile(r"(?<=\d)[\s.,'’](?=\d)")
_LAST_DIGITS = regex.compile(rf"(?r)(?<!{LETTER})\d+$")
_WORDS = regex.compile(r"\w+")
_PATHS_KEPT = 8192


def longest_target(part: Part) -> int:
    """The most tokens that are generated for a part."""
    return 3 * len(part.tokens) + 10


class Owed(NamedTuple):
    """Something that the translation must hold."""

    text: str
    tokens: slice
    """Where it is in the source."""
    key: str
    """What to look for in the translation."""
    times: int
    """How often the source has had it so far."""
    kind: str
    after: str = ""
    """The number that a unit follows."""


def _key(text: str) -> str:
    return str(_SEPARATOR.sub("", text)).casefold().replace("’", "'").replace("\u00a0", " ")


def _count(owed: Owed, text: str, key: str) -> int:
    if owed.kind == "unit" and owed.text.isalpha():
        return len(regex.findall(rf"\d\s?{owed.text}", text))
    return (text if owed.kind == "unit" else key).count(owed.key)


def _repeats(words: Sequence[str]) -> int:
    """The length of a phrase that the words end by repeating once too often, or 0."""
    for length in range(1, min(len(words) // 2, 12) + 1):
        if words[-1] == words[-1 - length]:
            times = 3 if length == 1 else 2
            if list(words[-length * times :]) == list(words[-length:]) * times:
                return length
    return 0


class Rules:
    """The reviser for one passage. It also keeps the attention that it is shown, for placing codes."""

    def __init__(self, direction: Direction, passage: Passage, decoder: "Decoder") -> None:
        self._direction = direction
        self._vocabulary = direction.model.vocabulary
        self._passage = passage
        self._decoder = decoder
        self._source = passage.part.text
        self._rows: dict[Tokens, Floats] = {}
        self._begun: dict[Tokens, Owed] = {}
        self.learned: set[Tokens] = set()
        """The paths whose last token the profile's memory proposed."""

    def __call__(self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]) -> None:
        if len(self._rows) > _PATHS_KEPT:
            self._rows = {}
        for path, state, row, distribution in zip(
            paths, steps.states, steps.attention, distributions, strict=True
        ):
            self._rows[path] = row
            self._revise(path, state, distribution)

    def attention(self, path: Tokens, first: int = 0) -> Floats:
        """A row for each start of the path from length `first` on: the shares of the source's own tokens."""
        rows = [self._rows.get(path[:length]) for length in range(first, len(path) + 1)]
        known = [row for row in rows if row is not None]
        weights = np.array(known) if len(known) == len(rows) else self._decoder.steps(path, first).attention
        weights = weights[:, len(self._direction.instruction) : -1]
        return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + 1e-6))

    @cached_property
    def _owed(self) -> list[Owed]:
        passage, text = self._passage, self._source
        found = [(span, text[span.start : span.end], "term") for span, _ in passage.terms]
        for literal in passage.literals:
            start = text.index(literal.stand_in)
            found.append(
                (
                    Span(start, start + 2),
                    literal.stand_in,
                    "ordered" if IN_ORDER.search(literal.text) else "literal",
                )
            )
        clock = [match.span() for match in _TWELVE_HOUR.finditer(text)]
        found += [
            (Span(*m.span()), m[0], "number")
            for m in _NUMBER.finditer(text)
            if not any(a <= m.start() < b for a, b in clock)
        ]
        owed: list[Owed] = []
        for span, target, kind in found:
            key = _key(target).strip("0") if kind == "number" else _key(target)
            times = 1 + (kind == "term") * sum(other.key == key for other in owed)
            owed.append(Owed(target, passage.tokens_in(*span), key, times, kind))
        numbers = _NUMBER.findall(_key(text))
        for match in _MEASURE.finditer(text):
            number, unit = _key(match["number"]), match["unit"]
            # A number that starts another could be taken for it while that is being written.
            if sum(other.startswith(number) for other in numbers) == 1:
                times = 1 + sum(other.text == unit for other in owed)
                owed.append(Owed(unit, passage.tokens_in(*match.span()), unit, times, "unit", number))
        return owed

    @cached_property
    def _copied(self) -> bool:
        return not self._passage.terms and not has_words(self._vocabulary, self._passage.text)

    @cached_property
    def _repetitive(self) -> bool:
        words = _WORDS.findall(self._source.lower())
        return any(_repeats(words[max(end - 24, 0) : end]) for end in range(2, len(words) + 1))

    def _missing(self, text: str) -> list[Owed]:
        """What the text still lacks and may bring next."""
        key = _key(text) if self._owed else ""
        missing = [owed for owed in self._owed if _count(owed, text, key) < owed.times]
        later = [owed for owed in missing if owed.kind == "ordered"][1:]
        return [owed for owed in missing if owed not in later]

    def _revise(self, path: Tokens, state: Floats, distribution: Distribution) -> None:
        vocabulary, best = self._vocabulary, distribution.best().token
        text = vocabulary.text(path)
        # The memory has no say through a plain token if it also holds a typographic one.
        remembered = best in distribution.exact and (
            distribution.scale < 0.5 or max(distribution.exact) < vocabulary.size
        )
        if remembered:
            self.learned.add((*path, best))
        missing = self._missing(text)
        token = self._copy(text) if self._copied else self._go_on(path, text, missing)
        if token is None:
            if distribution.scale >= 0.5 and offer_letter(
                self._direction, self._source, text, state, distribution, best
            ):
                best = distribution.best().token
            for _ in range(12):
                if not self._is_wrong(path, text, best, missing, distribution.scale < 0.5):
                    break
                distribution.ban(best)
                best = distribution.best().token
            token = self._due(path, text, best, missing, distribution)
        if token is not None and token != distribution.best().token:
            distribution.revise(0.02, {token: 0.98})

    def _copy(self, text: str) -> int | None:
        whole = " " + self._source
        if not whole.startswith(text):
            return None
        return (
            self._vocabulary.target_tokens(whole[len(text) :])[0] if text != whole else self._vocabulary.end
        )

    def _go_on(self, path: Tokens, text: str, missing: list[Owed]) -> int | None:
        """The next token of something owed that has been begun."""
        for owed in missing:
            target, written = owed.text.lower(), ""
            for start in range(len(path) - 1, max(len(path) - len(target) - 1, -1), -1):
                written = self._vocabulary.piece(path[start]) + written
                if len(written) > len(target):
                    break
                if target.startswith(written.lstrip().lower()):
                    self._decoder.best(path[:start], ())  # typed tokens may not have been through the rules
                    if self._begun.get(path[:start]) == owed:
                        return self._vocabulary.target_tokens(owed.text[len(written.lstrip()) :])[0]
        return None

    def _is_wrong(self, path: Tokens, text: str, token: int, missing: list[Owed], remembered: bool) -> bool:
        piece = self._vocabulary.piece(token)
        after = text + piece
        if any(map(str.isdigit, piece)):
            if (name := STAND_IN.search(after, max(len(text) - 1, 0))) and name[0] not in self._passage.text:
                return all(owed.text != name[0] for owed in missing)
            digits = _LAST_DIGITS.search(after.rstrip(".,:;%)-"))
            if (
                digits
                and any(owed.kind == "number" for owed in missing)
                and not _TWELVE_HOUR.search(self._source)
            ):
                year = len(digits[0]) == 4 and f"{digits[0][2:]}" in _NUMBER.findall(
                    self._source
                )  # as in 2010-11
                return digits[0].lstrip("0") not in _key(self._source) and not year
        if piece.strip() == "X" and not is_letter(after[-2:-1]) and "X" not in self._passage.text:
            # The memory may hold the stand-ins of other segments.
            return (remembered or bool(self._passage.literals)) and all(
                owed.text[0] != "X" for owed in missing
            )
        if text.endswith(" Ä") and not piece[:1].islower() and "Ä" not in self._passage.text:
            return True
        if self._closes(path, text, token, missing):
            return not text.strip() or (not remembered and self._stops_short(path, text))
        if len(path) > 3 and path[-1] == path[-2] == path[-3] == token and piece * 4 not in self._source:
            return True
        if piece[:1] == " " and len(words := text.lower().split()) > 2 and (length := _repeats(words)):
            return words[-length].startswith(piece[1:].lower()) and not self._repetitive
        return False

    def _closes(self, path: Tokens, text: str, token: int, missing: list[Owed]) -> bool:
        """Whether a token ends the sentence. A full stop in a number or an abbreviation does not."""
        mark = self._vocabulary.piece(token).strip()
        if token == self._vocabulary.end:
            return True
        if not mark or mark not in STOPS or self._source[-1] not in STOPS:
            return False
        row = self.attention(path, len(path))[0]
        skips = not text[-1:].isdigit() and any(row[owed.tokens].sum() >= _LOOKED_AT for owed in missing)
        return skips or bool(row[-1] >= 0.25)

    def _stops_short(self, path: Tokens, text: str) -> bool:
        """Whether the translation is short, and a clause of the source has not been looked at."""
        if self._passage.literals and not any(map(str.isalpha, STAND_IN.sub("", text))):
            return self._is_own(path) and len(path) < 2 * len(self._passage.part.tokens)
        if len(self._source) < 40 or size(text) > 0.8 * size(self._source) or text[-1] in STOPS:
            return False
        unseen = self.attention(path)[:-1].max(axis=0) < 0.15
        return bool(np.convolve(unseen, np.ones(6), "valid").max() >= 6) if len(unseen) >= 6 else False

    def _due(
        self, path: Tokens, text: str, best: int, missing: list[Owed], distribution: Distribution
    ) -> int | None:
        """The token that must come instead of the best one, if any."""
        vocabulary, piece = self._vocabulary, self._vocabulary.piece(best)
        between_words = piece[:1].isspace() or not is_letter(text[-1:]) or not is_letter(piece[:1])
        if text[-1:].isupper() and not is_letter(text[-2:-1]) and text[-1] not in self._passage.text:
            begun = [
                vocabulary.target_tokens(owed.text[1])[0]
                for owed in missing
                if owed.kind in ("literal", "ordered") and owed.text[0] == text[-1] == "X"
            ]
            if begun and not (piece[:1].isdigit() and STAND_IN.match(text[-1] + piece)):
                return max(begun, key=distribution.probability)
        rambling = between_words and distribution.scale >= 0.5 and self._is_long(text) and self._is_own(path)
        if rambling or self._closes(path, text, best, missing):
            for owed in missing:
                if owed.kind != "unit" and not self._is_waived(path, text, owed):
                    return self._begin(path, text, owed, True)
            if (rambling or best == vocabulary.end) and self._source[-1] in ".!?" and text[-1:].isalnum():
                return vocabulary.target_tokens(self._source[-1])[0]
            if (
                best == vocabulary.end
                and self._source[-1] in '"”'
                and not any(mark in text[-3:] for mark in '"”“»」')
            ):
                return (
                    vocabulary.target_tokens('"')[0]
                    if self._is_own(path) and not any(mark in self._source[:-1] for mark in '"“')
                    else None
                )
            return vocabulary.end if rambling else None
        if text[-1:].isdigit() and distribution.scale >= 0.5 and not piece[:1].isdigit():
            number = _NUMBER.findall(_key(text))[-1:]
            for unit in missing:
                if unit.kind == "unit" and [unit.after] == number:
                    first = self._begin(path, text, unit, unit.text != "%" or piece[:1].isspace())
                    return best if piece.strip() and piece.strip().startswith(unit.text) else first
        terms = [owed for owed in missing if owed.kind == "term"]
        if terms and between_words and piece.strip()[:1].isalnum():
            row = self.attention(path, len(path))[0]
            owed = max(terms, key=lambda owed: row[owed.tokens].sum())
            agrees = owed.text.lower().startswith(piece.strip().lower())
            if row[owed.tokens].sum() >= _LOOKED_AT and piece.strip().lower() not in FUNCTION_WORDS:
                first = self._begin(path, text, owed, piece[:1].isspace())
                return best if agrees else first
        return None

    def _is_long(self, text: str) -> bool:
        if (
            self._repetitive
            and len(text.split()) >= 1.2 * len(self._source.split())
            and _repeats(text.lower().split())
        ):
            return True
        return size(text) > 2.2 * size(self._source) + 24

    def _begin(self, path: Tokens, text: str, owed: Owed, spaced: bool) -> int:
        self._begun[path] = owed
        target = (
            owed.text if text.strip() or self._source[0].islower() else owed.text[0].upper() + owed.text[1:]
        )
        return self._vocabulary.target_tokens(" " * (spaced and not text[-1:].isspace()) + target)[0]

    def _is_own(self, path: Tokens) -> bool:
        """Whether the model would have chosen the path's last token."""
        return self._decoder.best(path[:-1], ()).token == path[-1]

    def _is_waived(self, path: Tokens, text: str, owed: Owed) -> bool:
        """Whether the translator wrote something else in its place, or ended the sentence without it."""
        if not path or (text[-1] in STOPS and not self._is_own(path)):
            return bool(path)
        steps = np.flatnonzero(self.attention(path)[:-1, owed.tokens].sum(axis=1) >= _LOOKED_AT)
        if owed.kind == "term" or (owed.kind == "number" and len(owed.text) <= 2):
            return len(steps) > 0  # it was inflected, or written in words
        return any(not self._is_own(path[: step + 1]) for step in steps)
