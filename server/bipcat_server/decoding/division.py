"""Which part of a source each stretch of a translation belongs to, and how the model would have written it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import regex

from bipcat import Content
from bipcat_server.decoding import capitals
from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.literals import Literal
from bipcat_server.decoding.scripts import STOPS, UNSPACED, size
from bipcat_server.decoding.sentences import sentence_gaps
from bipcat_server.decoding.source import Source, flatten
from bipcat_server.models.vocabulary import Tokens

_WORD_END = regex.compile(
    rf"(?<=\S)(?=[^\S\u00a0\u202f])|(?<=[{UNSPACED}，、。！？；：])(?=[\p{{L}}\p{{N}}])|(?<=[。！？])$"
)
_CLAUSE_MARKS = ",;:，、；："
_CUTS_KEPT = 2048


class Typed(NamedTuple):
    part: int
    """The part that the translator has reached."""
    text: str
    """What they have typed of it, as the model would have written it."""
    literal_rest: str = ""
    """The rest of a literal that they are in the middle of. The text holds its whole stand-in."""


class Division:
    """Punctuation and length settle most cuts. The model is asked only where they do not."""

    def __init__(self, source: Source, decoders: Sequence[Decoder]) -> None:
        self._source = source
        self._passages = source.passages
        self._decoders = decoders
        self._vocabulary = source.direction.model.vocabulary
        self._cuts: dict[tuple[int, str], int | None] = {}

    def read(self, prefix: Content) -> Typed:
        text, codes = flatten(prefix, self._source.marks)
        if (
            codes
            and codes[-1].position == len(text)
            and any(own.separates and own.code == codes[-1].code for own in self._source.codes)
        ):
            text += " "
        if len(self._cuts) > _CUTS_KEPT:
            self._cuts = {}
        index, start = 0, len(text) - len(text.lstrip())
        while index < len(self._passages) - 1:
            key = index, text[start : start + self._reach(index)]
            if key not in self._cuts:
                self._cuts[key] = self._typed_cut(*key)
            if (cut := self._cuts[key]) is None:
                break
            index, start = index + 1, start + cut
            while text[start : start + 1].isspace():
                start += 1
        return self._typed(index, text[start:])

    def paths(self, target: Content) -> Iterator[tuple[int, Tokens]]:
        """The tokens of each part of a finished translation, but for those on either side of a doubtful cut."""
        text, start, sure = flatten(target, self._source.marks)[0].strip(), 0, True
        left, source_left = size(text), sum(passage.size + 1 for passage in self._passages)
        for index, passage in enumerate(self._passages):
            cut, sure_of_end = len(text) - start, True
            if index < len(self._passages) - 1:
                expected = left * (passage.size + 1) / source_left
                window = text[start : start + max(self._reach(index), int(2 * expected))]
                cut, sure_of_end = self._finished_cut(index, window, expected, left - expected)
            piece = text[start : start + cut]
            if sure and sure_of_end and piece.strip():
                lesson = passage.generalise(self._for_model(index, piece.strip()))
                yield index, self._vocabulary.target_tokens(" " + lesson)
            start, sure = start + cut, sure_of_end
            left, source_left = left - size(piece), source_left - passage.size - 1

    def _reach(self, index: int) -> int:
        """More characters than a translation of the part takes."""
        return 2 * self._passages[index].size + 60

    def _for_model(self, index: int, text: str) -> str:
        passage, decoder = self._passages[index], self._decoders[index]
        text = passage.hide(text)
        if not passage.capitals or not text:
            return text
        own = self._vocabulary.text(tuple(choice.token for choice in decoder.extend(())))
        return capitals.lowered(self._vocabulary, text, own.strip())

    def _path(self, index: int, text: str) -> Tokens:
        return self._vocabulary.target_tokens(" " + self._for_model(index, text)) if text else ()

    def _typed(self, index: int, text: str) -> Typed:
        if begun := self._passages[index].begun(text):
            for literal, length in begun:
                if self._is_next(index, text[:-length], literal):
                    break
            else:
                literal, length = begun[0]
                fragment = text[-length:]
                # A few letters or digits may as well start an ordinary word, and a bracket anything.
                if (
                    fragment.isascii()
                    and (length < 2 or (length < 5 and fragment[0].isalnum()))
                    and fragment not in "{$\\~`"
                ):
                    return Typed(index, self._for_model(index, text))
            rest = literal.text[length:]
            return Typed(index, self._for_model(index, text + rest), rest)
        return Typed(index, self._for_model(index, text))

    def _is_next(self, index: int, before: str, literal: Literal) -> bool:
        path = self._path(index, before.rstrip())
        if len(path) >= self._decoders[index].room:
            return False
        following = tuple(choice.token for choice in islice(self._decoders[index].extend(path), 3))
        return self._vocabulary.text(following).lstrip().startswith(literal.stand_in)

    def _marks(self, index: int, text: str) -> list[int]:
        """The places where the text has the kind of break that ends the part."""
        mark = self._passages[index].text[-1]
        if mark in ";:；：":
            return [end.start() for end in _WORD_END.finditer(text) if text[end.start() - 1] in ";:；：."]
        return [gap.start for gap in sentence_gaps(text, self._source.direction.target_language)]

    def _typed_cut(self, index: int, text: str) -> int | None:
        usual = self._passages[index].size
        for mark in self._marks(index, text):
            length = size(text[:mark])
            if length <= 1.7 * usual + 12 and (
                length >= 0.75 * usual or self._would_end(index, text[:mark]) == 2
            ):
                return mark
        for end in self._word_ends(text, usual / 2):
            ending = self._would_end(index, text[:end])
            if ending == 2 or (ending and self._goes_on(index, text[:end], text[end:])):
                return end
        return self._nearest(text, 1.15 * usual) if len(text) >= self._reach(index) else None

    def _finished_cut(self, index: int, text: str, expected: float, rest: float) -> tuple[int, bool]:
        def distance(end: int) -> float:
            return abs(size(text[:end]) - expected)

        mark = min(self._marks(index, text), key=distance, default=None)
        if mark is not None and distance(mark) <= 0.4 * min(expected, rest) + 12:
            return mark, True
        ends = sorted(self._word_ends(text, expected / 2), key=distance)
        for end in ends[:12]:
            if distance(end) <= 0.4 * expected + 12 and self._would_end(index, text[:end]):
                return end, True
        if mark is not None and distance(mark) <= 0.8 * min(expected, rest) + 12:
            return mark, True
        end = self._nearest(text, expected)
        return end, text[end - 1 : end] in tuple(_CLAUSE_MARKS) and distance(end) <= 0.1 * expected + 6

    def _word_ends(self, text: str, least: float) -> list[int]:
        return [end.start() for end in _WORD_END.finditer(text) if size(text[: end.start()]) >= least]

    def _nearest(self, text: str, expected: float) -> int:
        """The end of a word, and for choice of a clause, near a length."""

        def cost(end: int) -> float:
            return abs(size(text[:end]) - expected) - 0.15 * expected * (text[end - 1] in _CLAUSE_MARKS)

        return min(self._word_ends(text, 0), key=cost, default=len(text))

    def _would_end(self, index: int, text: str) -> int:
        """2 if the model would end the part after the text, 1 if it would put its last mark there, or else 0."""
        decoder, vocabulary = self._decoders[index], self._vocabulary
        path = self._path(index, text)
        if len(path) >= decoder.room or decoder.best(path, ()).token == vocabulary.end:
            return 2
        path = self._path(index, text.rstrip(_CLAUSE_MARKS).rstrip())
        mark = vocabulary.piece(decoder.best(path, ()).token).strip()
        return int(mark in (*STOPS, self._passages[index].text[-1]))

    def _goes_on(self, index: int, head: str, tail: str) -> bool:
        """Whether the next part explains the whole words after a place better than this part does."""
        ends = [end.start() for end in islice(_WORD_END.finditer(tail), 5)]
        if not ends or not (words := tail[: ends[-1]].strip()):
            return False
        afresh = self._score(index + 1, (), words[0].upper() + words[1:])
        return afresh > self._score(index, self._path(index, head), words) + 1.5

    def _score(self, index: int, path: Tokens, words: str) -> float:
        decoder, total = self._decoders[index], 0.0
        tokens = self._path(index, words)[: max(decoder.room - len(path), 0)]
        for at, token in enumerate(tokens):
            total += max(decoder.after(path + tokens[:at], tokens[at:-1]).choice(token).log_probability, -7)
        decoder.rest()
        return total
