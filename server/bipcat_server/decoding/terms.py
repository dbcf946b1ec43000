"""Finding a glossary's terms in a source, in time that does not depend on the glossary's size."""

import unicodedata
from collections.abc import Iterable, Iterator

import regex

from bipcat import Span, Term
from bipcat_server.decoding.scripts import LETTER

_WORD = regex.compile(rf"{LETTER}++|\S")
_LONGEST = 200
"""A longer translation is an explanation, and does not belong in a sentence."""


def _words(text: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", text.casefold().replace("’", "'"))
    return (text,) if text.isascii() and text.isalnum() else tuple(_WORD.findall(text))


class TermIndex:
    """Matches whole words in any case, but WHO is not "who". Of several translations, the first is used."""

    def __init__(self, terms: Iterable[Term] = ()) -> None:
        self._terms: dict[tuple[str, ...], Term] = {}
        self._lengths: dict[str, set[int]] = {}
        for term in terms:
            if (words := _words(term.source)) and 0 < len(term.target.strip()) <= _LONGEST:
                self._terms.setdefault(words, term)
                self._lengths.setdefault(words[0], set()).add(len(words))

    def find(self, text: str) -> Iterator[tuple[Span, Term]]:
        """From left to right, the longest term at each place."""
        matches = list(_WORD.finditer(text)) if self._terms else []
        words = ["".join(_words(match[0])) for match in matches]
        end = 0
        for index, word in enumerate(words):
            for length in sorted(self._lengths.get(word, ()), reverse=True) if index >= end else ():
                if index + length <= len(words) and (
                    term := self._terms.get(tuple(words[index : index + length]))
                ):
                    if len(term.source) <= 3 and term.source.isupper() and not matches[index][0].isupper():
                        continue
                    end = index + length
                    yield Span(matches[index].start(), matches[end - 1].end()), term
                    break
