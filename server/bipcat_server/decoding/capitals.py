"""Text in capitals, which models have seldom seen. They read it in ordinary case, and the result is raised."""

from collections.abc import Iterator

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
    if own[: len(typed)].upper() == typed:
        return own[: len(typed)]
    forms = {word.upper(): word for word in reversed(_ANY_WORD.findall(own))}

    def lower(match: regex.Match[str]) -> str:
        word: str = match[0]
        if not word.isupper() or not word.isalpha():
            return word
        form = forms.get(word)
        if form is None and match.end() == len(typed):  # the word may be unfinished
            begun = (known for raised, known in forms.items() if raised.startswith(word))
            form = next((known[: len(word)] for known in begun if known[: len(word)].upper() == word), None)
        if form is None:  # German nouns have fewer pieces with their capital
            form = min(word.lower(), word.title(), key=lambda form: len(vocabulary.target_tokens(" " + form)))
        if match.start() == 0:
            return form[0].upper() + form[1:]
        return form.lower() if own.startswith(form) and form.istitle() else form

    return str(_ANY_WORD.sub(lower, typed))
