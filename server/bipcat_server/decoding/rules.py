"""What no translation may do, whatever the model prefers: loop, stop short, or lose a literal, number or term.

The rules revise each next-token distribution as a function of the path alone. They give way to the translator: what
was typed in the place of something is taken as its translation.
"""

import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex

from bipcat_server.decoding.lacking import offer_letter
from bipcat_server.decoding.literals import STAND_IN
from bipcat_server.decoding.marks import last_closer, runs_on
from bipcat_server.decoding.owed import Debts, Kind, Owed
from bipcat_server.decoding.passage import Passage, has_words
from bipcat_server.decoding.policy import Distribution, Part
from bipcat_server.decoding.scripts import FUNCTION_WORDS, STOPS, is_letter, size
from bipcat_server.models.inputs import Floats
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Tokens

if TYPE_CHECKING:
    from bipcat_server.decoding.decoder import Decoder

_LOOKED_AT = 0.45
"""With this share of the attention, a stretch of the source is being translated."""

_WORDS = regex.compile(r"\w+")
_PATHS_KEPT = 8192
_MOST_BANS = 12


def longest_target(part: Part) -> int:
    """The most tokens that are generated for a part."""
    return 3 * len(part.tokens) + 10


class _Step(NamedTuple):
    """Where a token is to be chosen."""

    path: Tokens
    text: str
    missing: list[Owed]
    remembered: bool
    """Whether the profile's memory outweighs the model here."""


def _repeats(words: Sequence[str]) -> int:
    """The length of a phrase that the words end by repeating once too often, or 0."""
    for length in range(1, min(len(words) // 2, 12) + 1):
        if words[-1] == words[-1 - length]:
            times = 3 if length == 1 else 2
            if list(words[-length * times :]) == list(words[-length:]) * times:
                return length
    return 0


class Rules:
    """The last word on one passage's distributions. It also keeps the attention that it is shown, for placing codes."""

    def __init__(self, direction: Direction, passage: Passage, decoder: "Decoder") -> None:
        self._direction = direction
        self._vocabulary = direction.model.vocabulary
        self._passage = passage
        self._decoder: Decoder = weakref.proxy(decoder)  # it holds these rules, and megabytes of caches
        self._source = passage.part.text
        self.reset()

    def reset(self) -> None:
        """Forgets what was seen under an earlier policy."""
        self._rows: dict[Tokens, Floats] = {}
        self._begun: dict[Tokens, Owed] = {}
        self.learned: set[Tokens] = set()
        """The paths whose last token the profile's memory proposed."""

    def __call__(self, path: Tokens, state: Floats, attention: Floats, distribution: Distribution) -> None:
        if len(self._rows) > _PATHS_KEPT:
            self._rows = {}
        self._rows[path] = attention
        self._revise(path, state, distribution)

    def attention(self, path: Tokens, first: int = 0) -> Floats:
        """A row for each start of the path from length `first` on: the shares of the source's own tokens."""
        rows = [self._rows.get(path[:length]) for length in range(first, len(path) + 1)]
        known = [row for row in rows if row is not None]
        weights = np.array(known) if len(known) == len(rows) else self._decoder.steps(path, first).attention
        weights = weights[:, len(self._direction.instruction) : -1]
        return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + 1e-6))

    @cached_property
    def _debts(self) -> Debts:
        return Debts(self._passage)

    @cached_property
    def _copied(self) -> bool:
        return not self._passage.terms and not has_words(self._vocabulary, self._passage.text)

    @cached_property
    def _repetitive(self) -> bool:
        words = _WORDS.findall(self._source.lower())
        return any(_repeats(words[max(end - 24, 0) : end]) for end in range(2, len(words) + 1))

    def _revise(self, path: Tokens, state: Floats, distribution: Distribution) -> None:
        best, exact = distribution.best().token, distribution.exact
        text, remembered = self._vocabulary.text(path), distribution.scale < 0.5
        # A plain mark is not the client's style if the memory also holds a typographic one.
        if best in exact and (remembered or max(exact) < self._vocabulary.size):
            self.learned.add((*path, best))
        step = _Step(path, text, self._debts.missing(text), remembered)
        token = self._copy(text) if self._copied else self._go_on(step)
        if token is None:
            token = self._wind_up(step, best)
        if token is None:
            if not remembered and offer_letter(
                self._direction, self._source, text, state, distribution, best
            ):
                best = distribution.best().token
            for _ in range(_MOST_BANS):
                if not self._is_wrong(step, best):
                    break
                distribution.ban(best)
                best = distribution.best().token
            token = self._due(step, best, distribution)
        if token is not None and token != best:
            distribution.revise(0.02, {token: 0.98})

    def _first(self, text: str) -> int:
        return self._vocabulary.target_tokens(text)[0]

    def _copy(self, text: str) -> int | None:
        whole = " " + self._source
        if text == whole:
            return self._vocabulary.end
        return self._first(whole[len(text) :]) if whole.startswith(text) else None

    def _go_on(self, step: _Step) -> int | None:
        """The next token of something owed that has been begun."""
        for owed in step.missing:
            target, written = owed.text.lower(), ""
            for start in reversed(range(len(step.path))):
                written = self._vocabulary.piece(step.path[start]) + written
                if len(written.lstrip()) >= len(target):
                    break
                if target.startswith(written.lstrip().lower()):
                    self._decoder.best(
                        step.path[:start], ()
                    )  # typed tokens may not have been through the rules
                    if self._begun.get(step.path[:start]) == owed:
                        return self._first(owed.text[len(written.lstrip()) :])
        return None

    def _wind_up(self, step: _Step, best: int) -> int | None:
        """A model that runs on in marks where the source ends has nothing more to say, and a ban only brings others."""
        piece, text = self._vocabulary.piece(best), step.text
        if (
            step.remembered
            or step.missing
            or piece.strip().isalnum()
            or size(text) < 0.8 * size(self._source)
        ):
            return None
        closer = last_closer(text, self._source) if runs_on(text + piece, piece, self._source) else None
        return None if closer is None else self._first(closer) if closer else self._vocabulary.end

    def _is_wrong(self, step: _Step, token: int) -> bool:
        path, text, missing, remembered = step
        piece, source = self._vocabulary.piece(token), self._passage.text
        after = text + piece
        if any(map(str.isdigit, piece)):
            if (name := STAND_IN.search(after, max(len(text) - 1, 0))) and name[0] not in source:
                return all(owed.text != name[0] for owed in missing)
            if self._debts.is_invented(after, missing):
                return True
        if piece.strip() == "X" and not is_letter(after[-2:-1]) and "X" not in source:
            # The memory may hold the stand-ins of other segments.
            suspect = remembered or bool(self._passage.literals)
            return suspect and all(owed.text[0] != "X" for owed in missing)
        if text.endswith(" Ä") and not piece[:1].islower() and "Ä" not in source:
            return True
        if self._closes(step, token):
            return not text.strip() or (not remembered and self._stops_short(path, text))
        if path[-3:] == (token,) * 3 and piece * 4 not in self._source and not piece.isdigit():
            return True
        if not remembered and not piece.strip().isalnum() and runs_on(after, piece, self._source):
            return True
        if piece[:1] == " " and len(words := text.lower().split()) > 2 and (length := _repeats(words)):
            return words[-length].startswith(piece[1:].lower()) and not self._repetitive
        return False

    def _closes(self, step: _Step, token: int) -> bool:
        """Whether a token ends the sentence. A full stop in a number or an abbreviation does not."""
        mark = self._vocabulary.piece(token).strip()
        if token == self._vocabulary.end:
            return True
        if not mark or mark not in STOPS or self._source[-1] not in STOPS:
            return False
        row, word = self.attention(step.path, len(step.path))[0], step.text.rpartition(" ")[2]
        skips = any(row[owed.tokens].sum() >= _LOOKED_AT for owed in step.missing)
        return (skips and len(word) > 4 and word.isalpha()) or bool(row[-1] >= 0.25)

    def _stops_short(self, path: Tokens, text: str) -> bool:
        """Whether the translation is short, and a clause of the source has not been looked at."""
        if self._passage.literals and not any(map(str.isalpha, STAND_IN.sub("", text))):
            return self._is_own(path) and len(path) < 2 * len(self._passage.part.tokens)
        if len(self._source) < 40 or size(text) > 0.8 * size(self._source) or text[-1] in STOPS:
            return False
        unseen = self.attention(path)[:-1].max(axis=0) < 0.15
        return bool(np.convolve(unseen, np.ones(6), "valid").max() >= 6) if len(unseen) >= 6 else False

    def _due(self, step: _Step, best: int, distribution: Distribution) -> int | None:
        """The token that must come instead of the best one, if any."""
        path, text, missing, remembered = step
        piece = self._vocabulary.piece(best)
        if text[-1:] == "X" and not is_letter(text[-2:-1]) and "X" not in self._passage.text:
            digits = [self._first(owed.text[1]) for owed in missing if STAND_IN.fullmatch(owed.text)]
            if digits and not STAND_IN.match("X" + piece):
                return max(digits, key=distribution.probability)
        if missing and (digit := self._debts.next_digit(text, piece, missing)):
            return self._first(digit)
        between_words = not (is_letter(text[-1:]) and is_letter(piece[:1]))
        if between_words and not remembered and self._rambles(text) and self._is_own(path):
            return self._ending(step, self._vocabulary.end)
        if self._closes(step, best):
            return self._ending(step, best)
        number_ends = text[-1:].isdigit() and not piece[:1].isdigit()
        if number_ends and not remembered and (unit := self._debts.unit_after(text, missing)):
            first = self._begin(step, unit, spaced=unit.text != "%" or piece[:1].isspace())
            return best if piece.strip().startswith(unit.text) else first
        return self._term(step, best) if missing and between_words else None

    def _ending(self, step: _Step, closing: int) -> int:
        """What must come before the sentence ends, or else the token that ends it."""
        path, text, source = step.path, step.text, self._source
        for owed in step.missing:
            if owed.kind is not Kind.UNIT and not self._is_waived(path, text, owed):
                return self._begin(step, owed, spaced=True)
        if closing == self._vocabulary.end and source[-1] in ".!?" and text[-1:].isalnum():
            return self._first(source[-1])
        # A quotation that an earlier part opened must be closed.
        unopened = source[-1] in '"”' and not any(mark in source[:-1] for mark in '"“')
        if closing == self._vocabulary.end and unopened and text[-1:] in tuple(STOPS) and self._is_own(path):
            return self._first('"')
        return closing

    def _term(self, step: _Step, best: int) -> int | None:
        """The start of an approved translation, if the model is about to put another word for its term."""
        piece = self._vocabulary.piece(best)
        word, terms = piece.strip().lower(), [owed for owed in step.missing if owed.kind is Kind.TERM]
        if not terms or not word[:1].isalnum() or word in FUNCTION_WORDS:
            return None
        row = self.attention(step.path, len(step.path))[0]
        term = max(terms, key=lambda owed: row[owed.tokens].sum())
        if row[term.tokens].sum() < _LOOKED_AT:
            return None
        first = self._begin(step, term, spaced=piece[0].isspace())
        return best if term.text.lower().startswith(word) else first

    def _rambles(self, text: str) -> bool:
        if size(text) > 2.2 * size(self._source) + 24:
            return True
        words = text.lower().split() if self._repetitive else []
        return len(words) > self._source.count(" ") + 1 and _repeats(words) > 0

    def _begin(self, step: _Step, owed: Owed, spaced: bool) -> int:
        self._begun[step.path] = owed
        starts = not step.text.strip() and not self._source[0].islower()
        target = owed.text[0].upper() + owed.text[1:] if starts else owed.text
        return self._first(" " * (spaced and not step.text[-1:].isspace()) + target)

    def _is_own(self, path: Tokens) -> bool:
        """Whether the model would have chosen the path's last token."""
        return self._decoder.best(path[:-1], ()).token == path[-1]

    def _is_waived(self, path: Tokens, text: str, owed: Owed) -> bool:
        """Whether the translator wrote something else in its place, or ended the sentence without it."""
        if not path or (text[-1] in STOPS and not self._is_own(path)):
            return bool(path)
        steps = np.flatnonzero(self.attention(path)[:-1, owed.tokens].sum(axis=1) >= _LOOKED_AT)
        if owed.kind is Kind.TERM or (owed.kind is Kind.NUMBER and len(owed.text) <= 2):
            return len(steps) > 0  # it was inflected, or written in words
        return any(not self._is_own(path[: step + 1]) for step in steps)
