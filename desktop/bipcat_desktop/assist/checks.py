"""Checks on a translation. One that cries wolf gets ignored, so each stays quiet where languages differ."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from bipcat import Content, Span
from bipcat.languages import match, primary
from bipcat_desktop.assist import numbers
from bipcat_desktop.assist.glossary import Glossary
from bipcat_desktop.assist.spelling import Speller
from bipcat_desktop.assist.words import CODE, WORD, flat, fold, tidy
from bipcat_desktop.documents import Segment, State, code_faults

_ADDRESS = r"\b(?:https?://|www\.)[^\s<>\"«»“”\ufffc]*[\w/]|(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
_PLACEHOLDER = re.compile(
    rf"{_ADDRESS}|\{{\{{ ?[\w.]+ ?\}}\}}|\$?\{{[\w.]*(?:[:!][^{{}}\s]{{1,12}})?\}}|\$\(\w+\)|%[A-Z_]{{3,}}%?"
    r"|%(?:\d+\$|\(\w+\))?[-+#0]?\d{0,2}(?:\.\d+)?l{0,2}[sdifux@](?![^\W\d])|(?<![\d%])%[1-9](?!\d)"
    r"|</?(?:a|b|br|code|em|i|li|p|span|strong|u)\b(?=[^<>]*>)"
)
_SPELLABLE = re.compile(r"\w[\w\u0300-\u036f\xad]*(?:['’]\w[\w\u0300-\u036f\xad]*)*")
_SENTENCE_START = re.compile(r"(?:^|[.!?] )\W*$")


class Kind(Enum):
    TAGS = "Tags"
    NUMBERS = "Numbers"
    PLACEHOLDERS = "Placeholders"
    GLOSSARY = "Glossary"
    SPELLING = "Spelling"
    SPACING = "Spacing"
    UNTRANSLATED = "Untranslated"
    INCONSISTENT = "Inconsistent"


class Finding(NamedTuple):
    kind: Kind
    message: str
    span: Span | None = None
    """Into the target, where the fault has a place in it."""


class Checker:
    """`words` are spellings that the translator has accepted. Later changes to them or the glossary count."""

    def __init__(
        self,
        source_language: str,
        target_language: str,
        glossary: Glossary | None = None,
        speller: Speller | None = None,
        words: Collection[str] = (),
    ) -> None:
        self._source_language, self._target_language = source_language, target_language
        self._glossary = Glossary(source_language, target_language) if glossary is None else glossary
        self._speller, self._words = speller, words

    def check(self, source: Content, target: Content) -> list[Finding]:
        """What looks wrong in one translation. An empty target is work to do, not a fault."""
        if not target:
            return []
        ours, theirs = flat(source), flat(target)
        bare_source, bare_target = _blanked(ours), _blanked(theirs)
        return [
            *(Finding(Kind.TAGS, fault) for fault in code_faults(source, target)),
            *_placeholders(ours, theirs),
            *self._numbers(bare_source, bare_target),
            *self._terms(source, target),
            *_spacing(ours, theirs),
            *self._untranslated(source.text, target.text),
            *self._spelling(source, bare_target),
        ]

    def check_all(self, segments: Sequence[Segment]) -> Iterator[list[Finding]]:
        """The findings of each segment in turn. Locked ones are not the translator's, and open ones not begun."""
        consistency = Consistency(segments)
        for index, segment in enumerate(segments):
            begun = segment.editable and segment.state is not State.OPEN
            yield self.check(segment.source, segment.target) + consistency.check(index) if begun else []

    def _numbers(self, source: str, target: str) -> Iterator[Finding]:
        # Alone, an added number is mostly a word of the source, such as "ten" or "May", put in figures.
        missing, extra = numbers.compare(source, target, self._source_language, self._target_language)
        for index, span in enumerate(missing):
            number = source[span.start : span.end]
            if index < len(extra):
                instead = target[extra[index].start : extra[index].end]
                yield Finding(Kind.NUMBERS, f"The source has {number}, the target {instead}", extra[index])
            else:
                yield Finding(Kind.NUMBERS, f"The number {number} is missing")

    def _terms(self, source: Content, target: Content) -> Iterator[Finding]:
        for terms in dict.fromkeys(hit.terms for hit in self._glossary.find(source)):
            if not any(self._glossary.is_used(term, target.text) for term in terms):
                approved = " or ".join(f"“{term.target}”" for term in terms)
                yield Finding(Kind.GLOSSARY, f"The glossary translates “{terms[0].source}” as {approved}")

    def _untranslated(self, source: str, target: str) -> Iterator[Finding]:
        if not target.strip() and WORD.search(source):
            yield Finding(Kind.UNTRANSLATED, "The target has no text")
        elif tidy(source) == tidy(target) and not match(self._source_language, self._target_language):
            # Names, formulas and single words are often rightly the same.
            words = [word.strip(".,;:!?") for word in _blanked(source).split()]
            prose = [word for word in words if word.isalpha() and word == word.lower()]
            if prose and len(words) > 1 and 2 * sum(map(str.isalpha, words)) > len(words):
                yield Finding(Kind.UNTRANSLATED, "The target is the same as the source")

    def _spelling(self, source: Content, target: str) -> Iterator[Finding]:
        if self._speller is None:
            return
        given = " ".join([source.text, *(term.target for term in self._glossary.terms_in(source))])
        known = set(WORD.findall(fold(given)))
        # A word that formatting splits is still one word.
        places = [index for index, char in enumerate(target) if char != CODE]
        text = target.replace(CODE, "")
        for found in _SPELLABLE.finditer(text):
            word = found[0]
            if word in self._words or self._speller.knows(word):
                continue
            last = re.split("['’]", word)[-1]  # after an elided article
            span = Span(places[found.start()], places[found.end() - 1] + 1)
            pieces = target[span.start : span.end].split(CODE)
            is_code = len(last) < 3 or not last.replace("\xad", "").isalpha() or last[1:] != last[1:].lower()
            if (
                is_code
                or fold(last) in known
                or last in self._words
                or self._is_name(last, text, found.start())
            ):
                continue
            if len(pieces) > 1 and all(
                fold(piece) in known or self._speller.knows(piece) for piece in pieces
            ):
                continue
            if not self._joins(word, text, found.start(), found.end()):
                yield Finding(Kind.SPELLING, f"“{word}” is not in the dictionary", span)

    def _is_name(self, word: str, text: str, start: int) -> bool:
        """A capital inside a sentence marks a name, except where every noun has one."""
        inside = not _SENTENCE_START.search(text[max(start - 8, 0) : start])
        return word[0].isupper() and inside and primary(self._target_language) not in ("de", "lb")

    def _joins(self, word: str, text: str, start: int, end: int) -> bool:
        """Whether the dictionary knows the word with its full stop or its hyphenated neighbours."""
        assert self._speller
        before = re.split(r"[^\w'’-]", text[max(start - 60, 0) : start])[-1]
        after = re.split(r"[^\w'’.-]", text[end : end + 60])[0]
        forms = {word + after[:1], before + word + after.rstrip(".")}
        return any(map(self._speller.knows, forms))


class Consistency:
    """Finds one source translated in two ways. Tell it of each change; it never rescans the document."""

    def __init__(self, segments: Iterable[Segment] = ()) -> None:
        self._pairs: dict[int, tuple[str, str]] = {}
        self._uses: dict[str, dict[str, dict[int, None]]] = {}
        for index, segment in enumerate(segments):
            self.update(index, segment.source, segment.target)

    def update(self, index: int, source: Content, target: Content) -> None:
        if index in self._pairs:
            old_source, old_target = self._pairs.pop(index)
            del self._uses[old_source][old_target][index]
            if not self._uses[old_source][old_target]:
                del self._uses[old_source][old_target]
        ours, theirs = tidy(source.text), tidy(target.text).replace("’", "'")
        if ours and theirs:
            self._pairs[index] = ours, theirs
            self._uses.setdefault(ours, {}).setdefault(theirs, {})[index] = None

    def check(self, index: int) -> list[Finding]:
        source, target = self._pairs.get(index, ("", ""))
        for other, indexes in self._uses.get(source, {}).items():
            if other != target:
                message = f"Segment {next(iter(indexes)) + 1} translates the same source as “{other}”"
                return [Finding(Kind.INCONSISTENT, message)]
        return []


def _blanked(text: str) -> str:
    """Without placeholders and addresses, which hold no numbers or words to check. Offsets stay."""
    return _PLACEHOLDER.sub(lambda found: " " * len(found[0]), text)


def _placeholders(source: str, target: str) -> Iterator[Finding]:
    def bare(placeholder: str) -> str:
        return re.sub(r"^%\d+\$", "%", placeholder)  # numbering them is how a translation reorders %s and %d

    left = Counter(map(bare, _PLACEHOLDER.findall(source)))
    for found in _PLACEHOLDER.finditer(target):
        left[bare(found[0])] -= 1
        if left[bare(found[0])] < 0 and found[0] not in source:
            yield Finding(Kind.PLACEHOLDERS, f"{found[0]} is not in the source", Span(*found.span()))
        elif left[bare(found[0])] < 0 and found[0].startswith("%"):
            yield Finding(Kind.PLACEHOLDERS, f"{found[0]} is there too often", Span(*found.span()))
    for placeholder in +left:
        yield Finding(Kind.PLACEHOLDERS, f"{placeholder} is missing")


_SPACING = [
    (re.compile(r"(?<=\S)[ \xa0]{2,}(?=\S)"), "Two spaces in a row"),
    (re.compile(r"(?<=[^\W\d]) +[,.](?=\s|$)"), "A space before a comma or a full stop"),
    (
        re.compile(r"(?<=[a-zà-ÿ]{3})(?:,(?=[a-zà-ÿ]{2})|[.!?](?=[A-Z][a-zà-ÿ']+ ))"),
        "No space after punctuation",
    ),
]
_EDGES = [(re.compile(r"\A\s+"), "start"), (re.compile(r"(?<!\s)\s+\Z"), "end")]


def _spacing(source: str, target: str) -> Iterator[Finding]:
    for pattern, message in _SPACING:
        if not pattern.search(source):
            yield from (
                Finding(Kind.SPACING, message, Span(*found.span())) for found in pattern.finditer(target)
            )
    for pattern, edge in _EDGES:
        ours, theirs = pattern.search(source), pattern.search(target)
        if theirs and not ours:
            yield Finding(Kind.SPACING, f"A space at the {edge} that the source lacks", Span(*theirs.span()))
        elif ours and not theirs:
            yield Finding(Kind.SPACING, f"The source has a space at the {edge}")
