"""The LSTM's tokeniser: Moses words, of which the rarer are spelled in pieces.

A word keeps its case and the space before it. So pieces spell their text exactly, and joining them detokenises it.
"""

import unicodedata
from functools import lru_cache
from itertools import chain
from typing import Any

import regex

from bipcat import Span, languages

_CAPITALISED = regex.compile(
    r"(?<=[\p{L}\d,] [(\"“«]?|-)\p{Lu}\p{Ll}{2,}+(?![\p{L}\d])|^\p{Lu}\p{Ll}{2,}+(?= \p{Lu})"
)
"""Words whose capital is not explained by the start of a sentence."""

_LOWER_CASE = regex.compile(r"(?<!\p{L})\p{Ll}{4}")
_UNKNOWN = 3
"""A word of so many pieces was rare in the corpus, or absent from it."""


class Moses:
    def __init__(self, language: str) -> None:
        from sacremoses import MosesTokenizer  # slow to import

        self._tokeniser = MosesTokenizer(languages.primary(language))

    def words(self, run: str) -> list[str]:
        """The words of a run of text that has no space, but perhaps one in front.

        Moses is shown no more than the run, so that a word's tokens do not change as more is typed after it.
        """
        bare = run.removeprefix(" ")
        words = [bare] if bare.isalpha() else self._tokeniser.tokenize(bare, escape=False)
        if not words or "".join(words) != bare:  # Moses drops control characters
            return [run]
        return [run[: len(run) - len(bare)] + words[0], *words[1:]]


def runs(text: str) -> list[str]:
    """Text in the usual form of its characters, cut before each space."""
    return [" " + run for run in unicodedata.normalize("NFKC", text).split()]


class TargetPieces:
    def __init__(self, processor: Any, language: str) -> None:
        """`processor` is the SentencePiece model that spells a word."""
        self._processor = processor
        self._moses = Moses(language)

    def encode_as_pieces(self, text: str) -> list[str]:
        return [piece for word in self._moses.words(text) for piece in self._spell(word)]

    def _spell(self, word: str) -> list[str]:
        return list(self._processor.encode_as_pieces(word))


class SourcePieces(TargetPieces):
    """Source text is normalised, and a word that is known whole only in lower case is read so."""

    def __init__(self, processor: Any, language: str) -> None:
        super().__init__(processor, language)
        self._capitalises_nouns = languages.primary(language) in ("de", "lb")
        self._run = lru_cache(1 << 16)(super().encode_as_pieces)

    def encode_as_pieces(self, text: str) -> list[str]:
        return list(chain.from_iterable(map(self._run, runs(text))))

    def unknown_names(self, text: str) -> list[Span]:
        """In a heading, or in German, a capital is no sign of a name."""
        if self._capitalises_nouns or not _LOWER_CASE.search(text):
            return []
        return [
            Span(*word.span())
            for word in _CAPITALISED.finditer(text)
            if len(self._run(" " + word[0])) >= _UNKNOWN
        ]

    def _spell(self, word: str) -> list[str]:
        pieces = super()._spell(word)
        if len(pieces) > 1 and len(word) > 3 and len(lower := super()._spell(word.lower())) == 1:
            return lower
        return pieces
