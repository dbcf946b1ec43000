"""A simulated translator who types a reference and takes the grey text wherever it is right."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from bipcat import OpenSegment

_WORD = re.compile(r"\S+")
_NEXT_WORD = re.compile(r"\s*\S+")


class Typing(NamedTuple):
    words: int
    right: int
    characters: int
    keystrokes: int


class _GreyText:
    """As in the editor, typing that agrees with the suggestion needs no new one."""

    def __init__(self, suggest: Callable[[str], str]) -> None:
        self._suggest = suggest
        self._predicted = suggest("")

    def after(self, prefix: str) -> str:
        if not self._predicted.startswith(prefix):
            self._predicted = prefix + self._suggest(prefix)
        return self._predicted[len(prefix) :]


def score_words(segment: OpenSegment, reference: str) -> list[bool]:
    """For each word of the reference, whether it is suggested exactly, given the right words before it.

    The server is asked once, and again only where the reference leaves the suggestion. Nothing is learned.
    """
    return _score_words(_GreyText(lambda prefix: segment.suggest(prefix).text), reference)


def type_segment(segment: OpenSegment, reference: str) -> Typing:
    """Scores the words, and counts the keys that it takes to enter the reference. Nothing is learned."""
    suggest = cache(lambda prefix: segment.suggest(prefix).text)
    right = _score_words(_GreyText(suggest), reference)
    return Typing(len(right), sum(right), len(reference), _count_keys(_GreyText(suggest), reference))


def _score_words(grey: _GreyText, reference: str) -> list[bool]:
    words = _WORD.finditer(reference)
    return [grey.after(reference[: word.start()]).split(maxsplit=1)[:1] == [word[0]] for word in words]


def _count_keys(grey: _GreyText, reference: str) -> int:
    """One key takes all the grey text, or its next word, or types one character."""
    typed = keys = 0
    while typed < len(reference):
        offered, wanted = grey.after(reference[:typed]), reference[typed:]
        word = _NEXT_WORD.match(offered)
        if offered and wanted.startswith(offered):
            typed += len(offered)
        elif word and wanted.startswith(word[0]):
            typed += word.end()
        else:
            typed += 1
        keys += 1
    return keys
