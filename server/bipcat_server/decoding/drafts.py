"""Guesses at the next tokens, which one pass can check together. They change the speed, never the result."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bipcat_server.models.vocabulary import Tokens, Vocabulary

_LONGEST_MATCH = 5
_SUGGESTIONS_KEPT = 5

# How often a text's next token is accepted, by how many of the tokens before it agree with the path's last ones.
_SUGGESTED = (0.37, 0.58, 0.85, 0.9, 0.92, 0.98)
_COPIED = (0.0, 0.13, 0.55, 0.6, 0.6, 0.75)
_RECALLED = (0.0, 0.12, 0.25, 0.4, 0.5, 0.75)

_WORTH_A_ROW = 0.4
"""A guess ends where its chance of being right falls below this. Each token is a row of the pass."""

_WORTH_A_FIRST_ROW = 0.15
"""The same for the first few, which may save a whole pass."""

_FIRST_ROWS = 4


class _Guess(NamedTuple):
    chance: float
    agreed: int
    chances: tuple[float, ...]
    tokens: Tokens


class Drafts:
    def __init__(self, vocabulary: Vocabulary, source: Tokens) -> None:
        self.enabled = True
        self.pieces = False
        """Whether a word in a hurry is shown before its end is known. Its last piece then need not be read."""
        self.recalled: Sequence[Tokens] = ()
        """Confirmed translations of like sources."""
        self._vocabulary = vocabulary
        self._source = source[:-1]
        self._suggestions: list[Tokens] = []

    def follow(self, path: Tokens) -> None:
        """Takes note of a suggestion or a sample, with its prefix."""
        earlier = (text for text in self._suggestions if path[: len(text)] != text)
        self._suggestions = [path, *earlier][:_SUGGESTIONS_KEPT]

    def after(self, path: Tokens, hurry: bool) -> Tokens:
        """In a hurry, the translator is waiting for the first word, so the guess ends with that."""
        guesses = (guess for guess in self._guesses(path) if guess.tokens)
        if not self.enabled or not (best := max(guesses, key=lambda guess: guess.chance, default=None)):
            return ()
        chance, size = best.chance, 0
        for token in best.tokens:
            if chance < (_WORTH_A_FIRST_ROW if size < _FIRST_ROWS else _WORTH_A_ROW):
                break
            if hurry and size and self._vocabulary.starts_word(token):
                return best.tokens[: size - self.pieces]
            size += 1
            chance *= best.chances[min(best.agreed + size, _LONGEST_MATCH)]
        return best.tokens[:size]

    def _guesses(self, path: Tokens) -> Iterator[_Guess]:
        for age, text in enumerate(self._suggestions):
            same = shared_start(text, path)
            if same == len(path):
                yield _Guess(1 - 0.1 * age, _LONGEST_MATCH, _SUGGESTED, text[same:])
                continue
            agreed, end = _match(text, path, same)
            if agreed:
                yield _Guess(_SUGGESTED[agreed] * 0.7**age, agreed, _SUGGESTED, text[end:])
            elif not age:  # most often, a word has been put in another's place
                starts = [at for at in range(same + 1, len(text)) if self._vocabulary.starts_word(text[at])]
                new = sum(map(self._vocabulary.starts_word, path[same + 1 :]))
                if new < len(starts):
                    yield _Guess(_SUGGESTED[0] / (1 + new), 0, _SUGGESTED, text[starts[new] :])
        for text, chances in ((self._source, _COPIED), *((text, _RECALLED) for text in self.recalled)):
            agreed, end = _match(text, path, 0) if path else (0, 0)
            yield _Guess(chances[agreed], agreed, chances, text[end:])


def shared_start(one: Sequence[int], other: Sequence[int]) -> int:
    """How many first tokens are the same."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _match(text: Tokens, path: Tokens, start: int) -> tuple[int, int]:
    """The longest agreement of the path's end with the text past a start, and where it ends; ties go to the nearest."""
    best, end = (0, 0, len(text)), start
    for _ in range(text[start:].count(path[-1])):
        end, size = text.index(path[-1], end) + 1, 1
        while size < min(_LONGEST_MATCH, end, len(path)) and text[end - size - 1] == path[-size - 1]:
            size += 1
        best = max(best, (size, -abs(end - len(path)), end))
    return best[0], best[2]
