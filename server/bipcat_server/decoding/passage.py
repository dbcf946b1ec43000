"""A sentence or clause of a source, and how the model reads it."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import regex

from bipcat import Span, Term, languages
from bipcat_server.decoding import capitals, literals
from bipcat_server.decoding.literals import STAND_INS, Literal
from bipcat_server.decoding.policy import Part
from bipcat_server.decoding.scripts import LETTER, is_letter, size
from bipcat_server.decoding.terms import TermIndex
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Vocabulary

_UNTIDY = regex.compile(
    r"(?P<before_mark>\s++(?=[!?.,;:](?:\s|$)))|\s{2,}+|[^\S ]|(?P<hidden>[\u00ad\u200b\ufeff])"
)
_SPACES = regex.compile(r"[^\S\u00a0\u202f]++")
_NOT_WORDS = regex.compile(
    rf"\d\s?(?:[kMGTmcµn]?(?:[mgLlsVWABbJ]|Hz|Pa|bit|Wh)|°[CF]|p[xt]|dpi|h|min|x)(?!{LETTER})"
    rf"|(?<!{LETTER})(?:[A-Z]++-?\d[A-Z\d]*+|\(?(?:[A-Za-z]|[ivx]{{2,4}})[.)]|[b-zA-Z])(?!{LETTER})"
)
"""Units after a number, references such as A1, the labels of a list, and single letters."""


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def has_words(vocabulary: Vocabulary, text: str) -> bool:
    """Whether there is anything to translate, besides numbers, units, literals and acronyms."""
    spans = literals.find(vocabulary, text)
    text = literals.blanked(
        text, [Span(a, b) for a, b in spans if not literals.without_accents(vocabulary, text[a:b])]
    )
    words = capitals.WORD.finditer(_NOT_WORDS.sub(" ", text))
    return any(
        not word[0].isupper() or len(word[0]) > 6 or capitals.is_common(vocabulary, word[0]) for word in words
    )


class Passage:
    def __init__(self, direction: Direction, text: str, span: Span, terms: TermIndex) -> None:
        self.span = span
        self.text = text[span.start : span.end]
        self.size = size(self.text)
        self.literals: list[Literal] = []
        self._direction = direction
        self._vocabulary = vocabulary = direction.model.vocabulary
        self._terms: list[Term] = []
        self._moves = [(0, 0)]
        invisible = not self.text.strip(" \u00ad\u200b\ufeff")
        spans = [Span(0, len(self.text))] if invisible else literals.find(vocabulary, self.text)
        rest = literals.blanked(self.text, spans)
        self.capitals = capitals.in_capitals(vocabulary, rest)
        if self.capitals:
            spans = sorted([*spans, *capitals.units(rest)])
        approved = self._term_edits(terms, spans)
        lowered = map(Edit._make, capitals.lowerings(vocabulary, self.text) if self.capitals else ())
        read = self._apply([*approved, *self._literal_edits(spans, approved), *lowered, *self._space_edits()])
        self.terms = [Span(self.offset(span.start + a), self.offset(span.start + b)) for a, b, _ in approved]
        """Where the part's text has approved translations in place of terms. The model mostly copies them."""
        self.part = Part(read, direction.source_tokens(read), tuple(self._terms))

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
        ends, at, text = [], 0, self.part.text.lower()
        for token in self.part.tokens[len(self._direction.instruction) : -1]:
            piece = self._vocabulary.piece(token).strip().lower()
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

    def generalise(self, hidden: str) -> str:
        """Puts stand-ins for localised literals too, so that one segment's address is not learned for all."""
        missing = [literal.stand_in for literal in self.literals if literal.stand_in not in hidden]
        return literals.replace(hidden, missing) if missing else hidden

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

    def _term_edits(self, terms: TermIndex, spans: list[Span]) -> list[Edit]:
        edits = []
        for span, term in terms.find(self.text):
            # A term may hold a literal, but a word within a path or an address is no term.
            if any(start < edge < end for start, end in spans for edge in span):
                continue
            target = " ".join(term.target.split())
            if span.start == 0 and self.text[0].isupper() and target.islower():
                target = target[0].upper() + target[1:]
            edits.append(Edit(span.start, span.end, target))
            self._terms.append(term)
        return edits

    def _literal_edits(self, spans: list[Span], terms: list[Edit]) -> Iterator[Edit]:
        text = self.text
        names = (
            name for name in STAND_INS if name not in text and all(name not in term.text for term in terms)
        )
        for start, end in spans:
            if any(term.start <= start < term.end for term in terms):
                continue
            if plain := literals.without_accents(self._vocabulary, text[start:end]):
                yield Edit(start, end, plain)
            elif name := next(names, None):
                tight = is_letter(text[start - 1 : start]), is_letter(text[end : end + 1])
                self.literals.append(Literal(text[start:end], name, tight))
                yield Edit(start, end, " " * tight[0] + name + " " * tight[1])

    def _space_edits(self) -> Iterator[Edit]:
        spaces_marks = languages.match(self._direction.source_language, "fr")
        for match in _UNTIDY.finditer(self.text):
            dropped = match["hidden"] or (match["before_mark"] and not spaces_marks)
            yield Edit(match.start(), match.end(), "" if dropped else " ")

    def _apply(self, edits: list[Edit]) -> str:
        """The text as the model reads it. Of two edits that overlap, the earlier holds."""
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
