"""A source segment as the model reads it, and the way back from the model's words to a suggestion."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bipcat import Content, Term, Word
from bipcat_server.decoding.policy import Choice, Part
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Tokens

_PART_TOKENS = 128
_BREAKS = (r"(?<=[.!?。！？])\s+", r"(?<=[;:])\s+", r"(?<=,)\s+", r"\s+", r"(?<=.)")


class Decoded(NamedTuple):
    """One whole word from the model."""

    part: int
    before: Tokens
    """The part's tokens before this word's choices."""
    choices: tuple[Choice, ...]
    """The last word of a part also holds the end token."""
    text: str
    """With the space before it, and without what the translator had typed of it."""
    last: bool
    """Whether it ends the whole translation."""

    @property
    def path(self) -> Tokens:
        return self.before + tuple(choice.token for choice in self.choices)

    @property
    def entropy(self) -> float:
        return sum(choice.entropy for choice in self.choices) / len(self.choices)


class Rendered(NamedTuple):
    content: Content
    """What follows the prefix."""
    words: tuple[Word, ...]
    origins: tuple[int, ...]
    """For each of the words, the index of the decoded word that it came from."""


class Source:
    def __init__(self, direction: Direction, content: Content, terms: Sequence[Term] = ()) -> None:
        self.content = content
        self.parts = [
            Part(
                text,
                direction.source_tokens(text),
                tuple(term for term in terms if term.source.casefold() in text.casefold()),
            )
            for text in _split(direction, content.text.strip(), 0)
        ]

    def for_model(self, target: Content) -> str:
        """A prefix or a finished translation, as the model would have written it."""
        return target.text.lstrip()

    def render(self, prefix: Content, decoded: Sequence[Decoded]) -> Rendered:
        text, words, origins = "", [], []
        for index, word in enumerate(decoded):
            start, text = len(text) + len(word.text) - len(word.text.lstrip()), text + word.text
            if start < len(text):
                words.append(Word(start, len(text), word.entropy))
                origins.append(index)
        return Rendered(Content(text), tuple(words), tuple(origins))


def _split(direction: Direction, text: str, level: int) -> Iterator[str]:
    if len(direction.source_tokens(text)) <= _PART_TOKENS:
        yield from [text] if text else []
    elif cuts := [m for m in re.finditer(_BREAKS[level], text) if m.end() < len(text)]:
        cut = min(cuts, key=lambda match: abs(match.start() - len(text) / 2))
        yield from _split(direction, text[: cut.start()], level)
        yield from _split(direction, text[cut.end() :], level)
    else:
        yield from _split(direction, text, level + 1)
