"""A sentence or clause of a source, and how the model reads it."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import regex

from bipcat import Span, Term
from bipcat_server.decoding import capitals, literals
from bipcat_server.decoding.literals import STAND_INS, Literal
from bipcat_server.decoding.policy import Part
from bipcat_server.decoding.scripts import LETTER, is_letter, size
from bipcat_server.decoding.terms import TermIndex
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Vocabulary

_UNTIDY = regex.compile(r"\s++(?=[!?.,;:](?:\s|$))|[\s\u200b]{2,}+|[^\S ]|[\u00ad\u200b\ufeff]")
_SPACES = regex.compile(r"[^\S\u00a0\u202f]++")
_NOT_WORDS = regex.compile(
    rf"\d\s?(?:[kMGTmcµn]?(?:[mgLlsVWABbJ]|Hz|Pa|bit|Wh)|°[CF]|p[xt]|dpi|h|min|x)(?!{LETTER})|(?<!{LETTER})(?:[A-Z]++-?\d[A-Z\d]*+|\(?(?:[A-Za-z]|[ivx]{{2,4}})[.)]|[b-zA-Z])(?!{LETTER})"
)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def has_words(vocabulary: Vocabulary, text: str) -> bool:
    """Whether there is anything to translate, besides numbers, units, literals and acronyms."""
    for start, end in reversed(_kept(vocabulary, text)):
        text = f"{text[:start]} {text[end:]}"
    words = capitals.WORD.finditer(_NOT_WORDS.sub(" ", text))
    return any(
        not word[0].isupper() or len(word[0]) > 6 or capitals.is_common(vocabulary, word[0]) for word in words
    )


def _kept(vocabulary: Vocabulary, text: str) -> list[Span]:
    spans = literals.find(vocabulary, text)
    return [span for span in spans if not literals.without_accents(vocabulary, text[span.start : span.end])]


class Passage:
    def __init__(self, direction: Direction, text: str, span: Span, terms: TermIndex) -> None:
        self.span = span
        self.text = text[span.start : span.end]
        self.size = size(self.text)
        self.capitals = False
        self.literals: list[Literal] = []
        self.terms: list[tuple[Span, Term]] = []
        """With their places in the part's text. The model reads the approved translation, and mostly copies it."""
        self._direction = direction
        self._vocabulary = direction.model.vocabulary
        self._moves = [(0, 0)]
        read = self._apply(self._edits(terms))
        self.terms = [
            (Span(self.offset(span.start + a), self.offset(span.start + b)), term)
            for (a, b), term in self.terms
        ]
        self.part = Part(read, direction.source_tokens(read), tuple(term for _, term in self.terms))

    def offset(self, position: int) -> int:
        """From a place in the source's text to that in the part's."""
        position -= self.span.start
        index = bisect_right(self._moves, (position, 1 << 30)) - 1
        old, new = self._moves[index]
        return min(
            new + position - old, self._moves[index + 1][1] if index + 1 < len(self._moves) else 1 << 30
        )

    @cached_property
    def token_ends(self) -> list[int]:
        """Where in the part's text each of its tokens ends, without the instruction and the end token."""
        ends, at, text = [], 0, self.part.text
        for token in self.part.tokens[len(self._direction.instruction) : -1]:
            piece = self._vocabulary.piece(token).strip()
            found = text.find(piece, at, at + len(piece) + 4)
            # A piece that is not found has been normalised; a bare space counts with what follows it.
            at = found + len(piece) if found >= 0 else min(at + 1 + text.startswith(" ", at), len(text))
            ends.append(at if piece else min(at + 1 + text.startswith(" ", at), len(text)))
        return ends

    def tokens_in(self, start: int, end: int) -> slice:
        """The tokens of a stretch of the part's text, counted as in `token_ends`."""
        first = bisect_right(self.token_ends, start)
        return slice(first, max(bisect_right(self.token_ends, end), first + 1))

    def hide(self, typed: str) -> str:
        """A translation with stand-ins for its literals, and plain spaces between its words."""
        if not self.literals:
            return str(_SPACES.sub(" ", typed))
        waiting: dict[str, list[Literal]] = {}
        for literal in self.literals:
            waiting.setdefault(literal.text, []).append(literal)

        def replace(match: regex.Match[str]) -> str:
            same = waiting[match[0]]
            literal = same.pop(0) if len(same) > 1 else same[0]
            before, after = typed[match.start() - 1 : match.start()], typed[match.end() : match.end() + 1]
            return (
                " " * is_letter(before)
                + literal.stand_in
                + " " * (is_letter(after) or (literal.tight[1] and not after))
            )

        return str(_SPACES.sub(" ", self._literal_pattern.sub(replace, typed)))

    def begun(self, typed: str) -> list[tuple[Literal, int]]:
        """The literals that the typed text may end in the middle of, each with how much of it is there."""
        found = []
        for literal in self.literals:
            start = typed.find(literal.text[0], max(len(typed) - len(literal.text) + 1, 0))
            while start >= 0 and not typed.endswith(literal.text):
                inside_word = is_letter(literal.text[0]) and is_letter(typed[start - 1 : start])
                if literal.text.startswith(typed[start:]) and not inside_word:
                    if literal.stand_in not in self.hide(typed[:start]):
                        found.append((literal, len(typed) - start))
                    break
                start = typed.find(literal.text[0], start + 1)
        return sorted(found, key=lambda begun: -begun[1])

    @cached_property
    def _literal_pattern(self) -> regex.Pattern[str]:
        texts = sorted({literal.text for literal in self.literals}, key=len, reverse=True)
        tight = {literal.text for literal in self.literals if any(literal.tight)}
        return regex.compile(
            "|".join(
                f"(?<!{LETTER})" * (is_letter(text[0]) and text not in tight)
                + regex.escape(text)
                + f"(?!{LETTER})" * (is_letter(text[-1]) and text not in tight)
                for text in texts
            )
        )

    def _edits(self, terms: TermIndex) -> Iterator[Edit]:
        """What the model reads in place of what. Of two that overlap, the earlier holds."""
        text, vocabulary = self.text, self._vocabulary
        spans = literals.find(vocabulary, text)
        rest = "".join(
            text[a.end : b.start] + " "
            for a, b in zip([Span(0, 0), *spans], [*spans, Span(len(text), 0)], strict=True)
        )
        self.capitals = capitals.in_capitals(vocabulary, rest)
        found = [
            (span, term)
            for span, term in terms.find(text)
            if not any(
                s.start < span.end
                and span.start < s.end
                and not (span.start <= s.start and s.end <= span.end)
                for s in spans
            )
        ]
        if self.capitals:
            spans = sorted(
                [
                    *spans,
                    *(
                        Span(*unit)
                        for unit in capitals.units(text)
                        if not any(s.start <= unit[0] < s.end for s in spans)
                    ),
                ]
            )
        for span, term in found:
            target = " ".join(term.target.split())
            self.terms.append((span, Term(term.source, target)))
            yield Edit(
                *span,
                target[0].upper() + target[1:]
                if span.start == 0 and text[0].isupper() and target.islower()
                else target,
            )
        names = (name for name in STAND_INS if name not in text)
        for start, end in spans:
            if any(span.start <= start < span.end for span, _ in found):
                continue
            if plain := literals.without_accents(vocabulary, text[start:end]):
                yield Edit(start, end, plain)
            elif name := next(names, None):
                tight = is_letter(text[start - 1 : start]), is_letter(text[end : end + 1])
                self.literals.append(Literal(text[start:end], name, tight))
                yield Edit(start, end, " " * tight[0] + name + " " * tight[1])
        if self.capitals:
            for index, word in enumerate(capitals.WORD.finditer(text)):
                in_code = text[word.end() : word.end() + 1].isdigit()
                if not in_code and (
                    len(word[0]) > 4
                    or word[0] == "A"
                    or (len(word[0]) > 1 and capitals.is_common(vocabulary, word[0]))
                ):
                    yield Edit(word.start(), word.end(), word[0].lower() if index else word[0].capitalize())
        for match in _UNTIDY.finditer(text):
            before_mark = (
                text[match.end() : match.end() + 1] in tuple("!?.,;:")
                and self._direction.source_language[:2] != "fr"
            )
            yield Edit(
                match.start(), match.end(), "" if before_mark or match[0] in "\u00ad\u200b\ufeff" else " "
            )

    def _apply(self, edits: Iterator[Edit]) -> str:
        taken = bytearray(len(self.text))
        kept = []
        for edit in edits:
            if not any(taken[edit.start : edit.end]):
                taken[edit.start : edit.end] = b"\1" * (edit.end - edit.start)
                kept.append(edit)
        read, at = "", 0
        for start, end, text in sorted(kept):
            read, at = read + self.text[at:start] + text, end
            self._moves.append((end, len(read)))
        return read + self.text[at:]
