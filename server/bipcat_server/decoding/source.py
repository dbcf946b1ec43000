"""A source segment, cut into the parts that the model reads, and the forms in which its translation comes back."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import regex

from bipcat import Code, CodeKind, Content, Span, Term, Word
from bipcat_server.decoding import literals
from bipcat_server.decoding.passage import Passage, has_words
from bipcat_server.decoding.policy import Choice
from bipcat_server.decoding.scripts import is_letter
from bipcat_server.decoding.sentences import clauses, sentences
from bipcat_server.decoding.terms import TermIndex
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Tokens

_PART_TOKENS = 100
_PART_LITERALS = 16
_TERM_TOKENS = 250
_FIRST_MARK = 0x10F000
_WORDLIKE = regex.compile(r"""(?<=[\p{L}\d,] [("“'‘]?)\0(?=$|[\s.,;:!?)"”'’])|(?<=^|[.!?] )\0(?= \p{Ll})""")


class Decoded(NamedTuple):
    """One word from the model."""

    part: int
    before: Tokens
    """The part's tokens before this word's choices."""
    choices: tuple[Choice, ...]
    """The last word of a part also holds the end token."""
    text: str
    """With the space before it, and without what the translator had typed of it."""
    last: bool
    """Whether it ends the whole translation."""
    whole: bool = True
    """If not, these are its first pieces, which may or may not be all."""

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


class Placed(NamedTuple):
    code: Code
    position: int
    """In the text that `flatten` gives."""
    separates: bool
    """Whether it stands in place of a space, as a line break or a tab does."""
    mark: str = ""
    """The private character that holds its place in the text, if it stands in a sentence like a word."""


def _marks(content: Content) -> dict[Code, str]:
    """A character for each code that is a word of its sentence, as a variable is. It is then kept like any literal."""
    if len(content.runs) < 2:
        return {}
    codes = [code for code in content.codes if code.kind is CodeKind.STANDALONE]
    flat = "".join(
        run if isinstance(run, str) else "\0" * (run.kind is CodeKind.STANDALONE) for run in content.runs
    )
    places = [match.start() for match in regex.finditer("\0", flat)]
    if len(places) != len(codes):
        return {}
    wordlike = [code for code, place in zip(codes, places, strict=True) if _WORDLIKE.match(flat, place)]
    return {code: chr(_FIRST_MARK + index) for index, code in enumerate(wordlike) if codes.count(code) == 1}


def flatten(content: Content, marks: Mapping[Code, str]) -> tuple[str, list[Placed]]:
    """The text without its codes, with a space wherever a standalone code is all that parts two words."""
    texts: list[str] = []
    codes: list[Placed] = []
    length = first = 0
    for run in content.runs:
        if isinstance(run, Code):
            codes.append(Placed(run, length, False, mark := marks.get(run, "")))
            if mark:
                texts.append(mark)
                length, first = length + 1, len(codes)
            continue
        run = unicodedata.normalize("NFC", run)
        between = [i for i in range(first, len(codes)) if codes[i].code.kind is CodeKind.STANDALONE]
        if (
            between
            and texts
            and is_letter(run[0])
            and (is_letter(texts[-1][-1]) or texts[-1][-1] in ".,;:!?)")
        ):
            run = " " + run
            for index in range(between[0], len(codes)):
                codes[index] = Placed(codes[index].code, length + 1, index in between)
        texts.append(run)
        length, first = length + len(run), len(codes)
    return "".join(texts), codes


class Source:
    def __init__(
        self, direction: Direction, content: Content, terms: TermIndex | Sequence[Term] = ()
    ) -> None:
        """Many sources with one glossary should share a `TermIndex`. With nothing to translate, there are no parts."""
        self.content = content
        self.direction = direction
        self.marks = _marks(content)
        self.text, self.codes = flatten(content, self.marks)
        index = terms if isinstance(terms, TermIndex) else TermIndex(terms)
        worded = partial(has_words, direction.model.vocabulary)
        self.passages: list[Passage] = []
        if worded(self.text) or any(index.find(self.text)):
            whole = Span(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))
            self.passages = [
                Passage(direction, self.text, span, index)
                for sentence in sentences(self.text, whole, direction.source_language, worded)
                for span in clauses(self.text, sentence, partial(self._fits, index))
            ]
        self.parts = [passage.part for passage in self.passages]

    def _fits(self, terms: TermIndex, text: str) -> bool:
        count = self.direction.model.vocabulary.source_tokens
        spans = literals.find(self.direction.model.vocabulary, text)
        if len(spans) > _PART_LITERALS:
            return False
        rest = literals.blanked(text, spans)
        return (
            len(count(rest.lower() if rest.isupper() else rest)) + 3 * len(spans) <= _PART_TOKENS
            and sum(len(count(term.target)) for _, term in terms.find(text)) <= _TERM_TOKENS
        )
