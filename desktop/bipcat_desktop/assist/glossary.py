"""Approved terms, and where a segment holds them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import Stemmer
from rapidfuzz.distance import Prefix

from bipcat import Content, InvalidInput, Span, Term
from bipcat.languages import primary
from bipcat_desktop.assist.words import TOKEN, flat, fold, tidy


class TermHit(NamedTuple):
    span: Span
    terms: tuple[Term, ...]
    """Every approved translation of the words in the span, the latest added first."""


class Glossary:
    """Finds terms lightly inflected and in any case, but one in capitals, such as IT, only in capitals."""

    def __init__(self, source_language: str, target_language: str, terms: Iterable[Term] = ()) -> None:
        self._source_stem = _stemmer(source_language)
        self._target_stem = _stemmer(target_language)
        self._terms: dict[Term, None] = {}
        self._by_stems: dict[tuple[str, ...], tuple[Term, ...]] = {}
        self._longest: dict[str, int] = {}  # the most words in a term that starts with this stem
        for term in terms:
            self.add(term)

    def __iter__(self) -> Iterator[Term]:
        return iter(list(self._terms))

    def __len__(self) -> int:
        return len(self._terms)

    def add(self, term: Term) -> None:
        term = clean(term)
        if term not in self._terms:
            stems = self._stems(term.source)
            self._terms[term] = None
            self._by_stems[stems] = (term, *self._by_stems.get(stems, ()))
            self._longest[stems[0]] = max(len(stems), self._longest.get(stems[0], 0))

    def remove(self, term: Term) -> None:
        if term in self._terms:
            del self._terms[term]
            stems = self._stems(term.source)
            self._by_stems[stems] = tuple(other for other in self._by_stems[stems] if other != term)

    def _stems(self, text: str) -> tuple[str, ...]:
        return tuple(self._source_stem(fold(word)) for word in TOKEN.findall(text))

    def find(self, source: str | Content) -> list[TermHit]:
        """The terms in a source from left to right; where they overlap, the longest."""
        if not self._terms:
            return []
        text = flat(source)
        tokens, stems = list(TOKEN.finditer(text)), self._stems(text)
        hits, start = [], 0
        while start < len(tokens):
            for end in range(min(start + self._longest.get(stems[start], 0), len(tokens)), start, -1):
                if terms := _spelled_as(self._by_stems.get(stems[start:end], ()), tokens[start:end]):
                    hits.append(TermHit(Span(tokens[start].start(), tokens[end - 1].end()), terms))
                    start = end - 1
                    break
            start += 1
        return hits

    def terms_in(self, source: str | Content) -> list[Term]:
        """What to send the model with a source: one translation for each term in it."""
        return list(dict.fromkeys(hit.terms[0] for hit in self.find(source)))

    def is_used(self, term: Term, target: str) -> bool:
        """Whether a translation holds a term's target words, inflected, apart or inside a compound."""
        folded = fold(target)
        stems = {self._target_stem(word) for word in TOKEN.findall(folded)}
        words = [word for word in TOKEN.findall(fold(term.target)) if word[0].isalnum()]
        # Articles and prepositions inside a term contract and vary.
        telling = [word for word in words if len(word) > 3] or words
        wanted = [(word, self._target_stem(word)) for word in telling]
        return all(stem in stems or (len(word) > 3 and word in folded) for word, stem in wanted)


def clean(term: Term) -> Term:
    """A term as it is kept. The target's no-break spaces are part of it."""
    term = Term(tidy(term.source), term.target.strip())
    if not TOKEN.search(term.source) or not term.target:
        raise InvalidInput("a term needs both a source and a translation")
    return term


def _stemmer(language: str) -> Callable[[str], str]:
    try:
        stem: Callable[[str], str] = Stemmer.Stemmer(primary(language).replace("nb", "no")).stemWord
    except KeyError:
        return str
    return stem


def _spelled_as(terms: tuple[Term, ...], tokens: list[re.Match[str]]) -> tuple[Term, ...]:
    """Stems alone would take `organisation` for `organ`. A term spelled just so beats an inflected one."""
    found = [token[0] for token in tokens]
    fitting = [term for term in terms if all(map(_inflects, TOKEN.findall(term.source), found))]
    return tuple(
        [term for term in fitting if list(map(fold, TOKEN.findall(term.source))) == list(map(fold, found))]
        or fitting
    )


def _inflects(approved: str, found: str) -> bool:
    if approved.isupper() and len(approved) > 1:
        return found.startswith(approved)
    approved, found = fold(approved), fold(found)
    shared = Prefix.similarity(approved, found)
    return len(approved) - shared <= 1 and len(found) - len(approved) <= 2
