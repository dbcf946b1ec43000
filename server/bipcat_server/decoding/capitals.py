"""Text in capitals, which models have seldom seen. They read it in ordinary case, and the result is raised."""

from collections.abc import Iterator
from itertools import count

import regex

from bipcat import Span
from bipcat_server.models.vocabulary import Vocabulary

WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+(?:['’]\p{L}{1,2}(?!\p{L}))?")
_UNIT = regex.compile(r"(?<=\d\s?)\p{L}{1,3}(?!\p{L})")
_ANY_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+")


def is_common(vocabulary: Vocabulary, word: str) -> bool:
    """Whether a word in capitals is one of the language's rather than an acronym, judging by its pieces."""
    word = word.partition("'")[0].partition("’")[0]
    pieces = min(len(vocabulary.source_tokens(form)) for form in (word.lower(), word.title()))
    return len(vocabulary.source_tokens(word.lower())) == 1 or pieces <= len(word) // 3


def in_capitals(vocabulary: Vocabulary, text: str) -> bool:
    """Whether a text is all capitals, units aside, with a word that is no acronym."""
    text = _UNIT.sub("", text)
    return text.isupper() and any(
        len(word) > 1 and is_common(vocabulary, word) for word in WORD.findall(text)
    )


def units(text: str) -> list[Span]:
    """The units, such as nM, whose meaning would change in capitals."""
    return [Span(*match.span()) for match in _UNIT.finditer(text) if not match[0].isupper()]


def lowerings(vocabulary: Vocabulary, text: str) -> Iterator[tuple[int, int, str]]:
    """Each word of a source that is neither an acronym nor part of a reference, in ordinary case."""
    for index, match in enumerate(WORD.finditer(text)):
        word, (start, end) = match[0], match.span()
        ordinary = len(word) > 4 or word == "A" or (len(word) > 1 and is_common(vocabulary, word))
        if ordinary and not text[end : end + 1].isdigit():
            yield start, end, word.lower() if index else word.capitalize()


def lowered(vocabulary: Vocabulary, typed: str, own: str) -> str:
    """A translation in capitals as the model would have written it. `own` is what it writes unprompted."""
    words, places = _ANY_WORD.findall(own), count()

    def lower(match: regex.Match[str]) -> str:
        word: str = match[0]
        place = next(places)
        if not word.isupper() or not word.isalpha():
            return word
        # The word in the same place is tried first. The last one typed may be unfinished.
        known = (form[: len(word)] if match.end() == len(typed) else form for form in words[place:] + words)
        form = next((form for form in known if form.upper() == word), None)
        if form is None:  # German nouns have fewer pieces with their capital
            form = min(word.lower(), word.title(), key=lambda form: len(vocabulary.target_tokens(" " + form)))
        if place == 0:
            return form[0].upper() + form[1:]
        return form.lower() if form == own[: len(form)] and form not in words[1:] and len(form) > 1 else form

    return str(_ANY_WORD.sub(lower, typed))
