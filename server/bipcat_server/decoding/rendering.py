"""From the model's words to a suggestion: literals back in, punctuation mended, codes and white space in place."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

import regex

from bipcat import Code, CodeKind, Content, Word, languages
from bipcat_server.decoding.division import Typed
from bipcat_server.decoding.literals import STAND_IN
from bipcat_server.decoding.passage import Passage
from bipcat_server.decoding.placement import Layout, Placer, Unit
from bipcat_server.decoding.rules import Rules
from bipcat_server.decoding.scripts import LETTER, STOPS, UNSPACED_LANGUAGES, is_letter
from bipcat_server.decoding.source import Decoded, Placed, Rendered, Source
from bipcat_server.decoding.typography import mends
from bipcat_server.models.inputs import Floats

_UNIT = regex.compile(rf"\p{{L}}{{1,2}}['’](?=\p{{L}})|{LETTER}++|\S")
_MARKS = regex.compile(rf"(?r)\s?[{STOPS}:;]+$")
_WORD = regex.compile(r"[\S\u00a0\u202f]+")
_LONGEST_WORD = 80


class _Written(NamedTuple):
    """A unit, and its place in the word that is being rendered."""

    start: int
    end: int
    unit: Unit
    seen: Floats


def copied(source: Source, prefix: Content) -> Rendered:
    """The rest of a source with nothing to translate. Once the translator departs from it, only its codes."""
    if source.content.startswith(prefix):
        rest = source.content[len(prefix) :]
    else:
        rest = Content(*(placed.code for placed in Placer(Layout(source), prefix).through(len(source.text))))
    flat = "".join(run if isinstance(run, str) else "\ufffc" for run in rest.runs)
    words = tuple(Word(word.start(), word.end(), 0.0) for word in _WORD.finditer(flat))
    return Rendered(rest, words, (0,) * len(words))


class Renderer:
    """Renders one continuation of a prefix. It only ever appends, so more words cost only their own work."""

    def __init__(
        self, source: Source, layout: Layout, rules: Sequence[Rules], prefix: Content, typed: Typed
    ) -> None:
        self.prefix = prefix
        self.decoded: list[Decoded] = []
        self._source = source
        self._vocabulary = source.direction.model.vocabulary
        self._language = source.direction.target_language
        self._unspaced = languages.primary(self._language) in UNSPACED_LANGUAGES
        self._rules = rules
        self._typed = typed
        self._placer = Placer(layout, prefix)
        self._runs: list[str | Code] = []
        self._length = 0
        self._column = len(prefix.text.rpartition("\n")[2])
        self._words: list[Word] = []
        self._origins: list[int] = []
        self._part = typed.part

    def rendered(self) -> Rendered:
        return Rendered(Content(*self._runs), tuple(self._words), tuple(self._origins))

    def add(self, word: Decoded) -> None:
        passage, first = self._source.passages[word.part], not self.decoded
        ends = word.choices[-1].token == self._vocabulary.end
        whole = self._vocabulary.text(word.path)
        whole = whole.rstrip() if ends and word.text else whole
        start = len(whole) - len(word.text)
        shown = self._spell(word, passage, whole, start)
        lead = len(word.text) - len(word.text.lstrip(" "))
        space = self._space(word, passage, "".join(shown[:lead]), sum(map(len, shown[lead:])))
        items: list[str | Code] = []
        if word.part != self._part:
            items = self._gap(self._source.passages[word.part - 1].span.end, passage)
        elif first and not self.prefix.text.strip():
            items = self._gap(min(len(self.prefix.text), passage.span.start), passage)
        items += self._placer.marked(self._typed.literal_rest if first else "")
        if self._placer.done:
            items += [space, *self._placer.marked("".join(shown[lead:]))]
        else:
            items += self._with_codes(word, passage, whole, start, shown, space)
        if word.last:
            items += self._tail(bool(word.text) or not first)
        self._append(Content(*items), word)

    def _append(self, content: Content, word: Decoded) -> None:
        flat = "".join(run if isinstance(run, str) else "\ufffc" for run in content.runs)
        start, end = len(flat) - len(flat.lstrip(" \t\r\n")), len(flat.rstrip())
        if start < end:
            self._words.append(Word(self._length + start, self._length + end, word.entropy))
            self._origins.append(len(self.decoded))
        self._column = len(flat.rpartition("\n")[2]) + ("\n" not in flat) * self._column
        self._runs += content.runs
        self._length += len(flat)
        self._part = word.part
        self.decoded.append(word)

    def _spell(self, word: Decoded, passage: Passage, whole: str, start: int) -> list[str]:
        """What is shown for each character of the word."""
        shown = list(word.text)
        if start <= 1 and whole.strip(" " + STOPS) == "À" and word.choices[-1].token == self._vocabulary.end:
            # The model wrote nothing but its unknown token, so it has no translation.
            return [passage.text if character == "À" else character.strip(STOPS) for character in shown]
        for begin, end, text in mends(self._language, passage.part.text, whole, start):
            # A name keeps the spelling that the source gives it.
            kept = whole[begin].isalpha() and word.text.strip(" .,;:") in passage.text
            if not kept and not self._is_learned(word, begin, end):
                shown[begin - start : end - start] = [text] + [""] * (end - begin - 1)
        if "…" in passage.text and (dots := word.text.find("...")) >= 0:
            shown[dots : dots + 3] = "…", "", ""
        if passage.capitals:
            shown = [text.upper() for text in shown]
        elif (
            not whole[:start].strip()
            and passage.text[0].isupper()
            and (text := word.text.lstrip())[:1].islower()
            and text.islower()
            and not self._is_learned(word, start, len(whole))
        ):
            shown[-len(text)] = shown[-len(text)].upper()
        for name in STAND_IN.finditer(whole, max(start - 3, 0)):
            begin, end = name.start() - start, name.end() - start
            literal = next((literal for literal in passage.literals if literal.stand_in == name[0]), None)
            if end > 0 and name[0] not in passage.text and (literal or name[0][0] == "X"):
                again = begin < 0 or name[0] in whole[: name.start()]
                shown[max(begin, 0) : end] = [literal.text if literal and not again else "", ""][
                    -end + max(begin, 0) :
                ]
            if literal and literal.tight[0] and begin == 1 and word.text[0] == " ":
                shown[0] = ""
            if literal and literal.tight[1] and end == 0 and word.text[:1] == " ":
                shown[0] = ""
        return shown

    def _is_learned(self, word: Decoded, start: int, end: int) -> bool:
        """Whether the profile's memory proposed any of these characters of the part."""
        if not (learned := self._rules[word.part].learned):
            return False
        at, path = len(self._vocabulary.text(word.before)), word.before
        for choice in word.choices:
            path, before, at = (*path, choice.token), at, at + len(self._vocabulary.piece(choice.token))
            if before < end and start < at and path in learned:
                return True
        return False

    def _space(self, word: Decoded, passage: Passage, space: str, length: int) -> str:
        """What goes before a word: after a gap nothing more, and in wrapped text perhaps a new line."""
        source = self._source
        if word.part != self._part:
            touching = source.passages[word.part - 1].span.end == passage.span.start
            return " " if touching and not self._unspaced else ""
        if not self.decoded and (code := self._placer.last) and code.code.kind is CodeKind.STANDALONE:
            if code.separates:
                return ""
            if self._is_lone(code) and self.prefix.text.strip() and is_letter(word.text[:1]):
                return " "
        if space == " " and "\n" in passage.text:
            width = max(map(len, passage.text.splitlines()))
            if self._column + 1 + length > 1.15 * width:
                return "\r\n" if "\r" in passage.text else "\n"
        return space

    def _is_lone(self, placed: Placed) -> bool:
        """Whether a code stands between spaces, like a word."""
        around = self._source.text[max(placed.position - 1, 0) : placed.position + 1]
        return placed.code.kind is CodeKind.STANDALONE and len(around) == 2 and around.isspace()

    def _units(self, word: Decoded, whole: str, start: int) -> tuple[list[_Written], Unit | None]:
        """The word's units, after the last one that was typed, and the attention for whatever comes next."""
        ends = word.path[-1] == self._vocabulary.end
        path = word.path[:-1] if ends else word.path
        rows = self._rules[word.part].attention(path)
        token_ends = list(accumulate(len(self._vocabulary.piece(token)) for token in path))
        spans = [match.span() for match in _UNIT.finditer(whole, max(start - _LONGEST_WORD, 0))]
        # A pair may end right after what was typed; after a suggested word, that has been decided.
        typed = [span for span in spans if span[1] <= start][-1:] if not self.decoded else []
        units = []
        for begin, end in typed + [span for span in spans if span[1] > start]:
            first, last = bisect_right(token_ends, begin), bisect_right(token_ends, end - 1) + 1
            unit = Unit(whole[begin:end], rows[first:last].mean(axis=0))
            units.append(_Written(begin - start, end - start, unit, rows[:last].max(axis=0)))
        return units, None if ends else Unit("", rows[-1])

    def _with_codes(
        self, word: Decoded, passage: Passage, whole: str, start: int, shown: list[str], space: str
    ) -> list[str | Code]:
        placer, (units, ahead) = self._placer, self._units(word, whole, start)
        marks = None if ahead else _MARKS.search(whole)
        just_opened = placer.last and placer.last.code.kind is CodeKind.OPEN
        items: list[str | Code] = []
        at = len(word.text) - len(word.text.lstrip(" "))
        for index, (begin, end, unit, seen) in enumerate(units):
            following = units[index + 1].unit if index + 1 < len(units) else ahead
            if begin >= 0:
                if marks and start + begin >= marks.start():  # what is overdue goes before the full stop
                    last_word = passage.span.start + len(_MARKS.sub("", passage.text))
                    items += self._spaced(placer.closing(last_word), after=True)
                codes = placer.before(passage, unit, following)
                closing = list(takewhile(lambda placed: placed.code.kind is CodeKind.CLOSE, codes))
                space = "" if any(placed.separates for placed in codes) else space
                items += [
                    *self._spaced(closing),
                    space,
                    *shown[at:begin],
                    *self._spaced(codes[len(closing) :]),
                ]
                space, at = "", begin
            if end > 0:
                items += placer.marked("".join(shown[at:end]))
                at = end
            if following and (end > 0 or not just_opened):
                items += self._spaced(placer.after(passage, unit, following, seen), after=True)
        items += [space, *shown[at:]]
        return items if ahead else items + self._spaced(placer.closing(passage.span.end), after=True)

    def _spaced(self, codes: list[Placed], after: bool = False) -> list[str | Code]:
        """The codes, with a space for each that stands between spaces."""
        items: list[str | Code] = []
        for placed in codes:
            space = " " * self._is_lone(placed)
            items += (space, placed.code) if after else (placed.code, space)
        return items

    def _gap(self, start: int, passage: Passage) -> list[str | Code]:
        """The white space and codes of the source, from a place up to a passage."""
        text, items = self._source.text, list[str | Code]()
        dropped = start > 0 and self._unspaced and not text[start : passage.span.start].strip(" ")
        for position in range(start, passage.span.start + 1):
            codes = self._placer.through(position, passage)
            if any(placed.separates for placed in codes):
                items = [item for item in items if item != " "]
            items += [placed.code for placed in codes]
            items.append("" if dropped else text[position : min(position + 1, passage.span.start)])
        return items

    def _tail(self, written: bool) -> list[str | Code]:
        """The white space and codes that the source ends with, less the white space that was typed."""
        text, items = self._source.text, list[str | Code]()
        end, typed = self._source.passages[-1].span.end, self.prefix.text
        have = 0 if written else len(typed) - len(typed.rstrip())
        for position in range(end, len(text) + 1):
            items += [placed.code for placed in self._placer.through(position)]
            items.append(text[position : position + 1] if position - end >= have else "")
        return items
