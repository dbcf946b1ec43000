"""What a passage's translation must hold: its literals, numbers, units and glossary terms."""

from enum import Enum, auto
from typing import NamedTuple

import regex

from bipcat_server.decoding.literals import IN_ORDER
from bipcat_server.decoding.passage import Passage
from bipcat_server.decoding.scripts import LETTER

_NUMBER = regex.compile(rf"(?<!{LETTER})\d++(?:[.,]\d++)*+")
_UNIT = rf"[%$€£¥]|°[CF]|(?:[kcmn][mgLlMVWA]|[kMG]?Hz|[kMG]Wh?|[khM]Pa)(?!{LETTER})"
_MAGNITUDE = r"\s?(?:[mb]illion|trillion|thousand|[kKMBm]\b|bn)"
_MEASURE = regex.compile(
    rf"(?P<unit>[$€£¥])\s?(?P<number>{_NUMBER.pattern})(?!{_MAGNITUDE})"
    rf"|(?P<number>{_NUMBER.pattern})\s?(?P<unit>{_UNIT})"
)
_CONVERTED = regex.compile(rf"(?i)[\d:.]++\s?[ap]\.?m\b|\d++s\b|[\d.,]++(?={_MAGNITUDE})")
"""Numbers whose digits may change in translation: 6 pm, the 1990s, 1,000 million."""

_SEPARATOR = regex.compile(r"(?<=\d)[\s.,'’](?=\d)")
_LAST_DIGITS = regex.compile(rf"(?r)(?<!{LETTER})\d+$")
_LAST_NUMBER = regex.compile(r"(?r)\d+(?:[\s.,]\d+)*[\s.,]?$")


class Kind(Enum):
    TERM = auto()
    LITERAL = auto()
    ORDERED = auto()
    """A placeholder that must keep its turn."""
    NUMBER = auto()
    UNIT = auto()


class Owed(NamedTuple):
    kind: Kind
    text: str
    tokens: slice
    """Where it is in the source."""
    key: str
    """What to look for in the translation, or for a unit the number that it follows."""
    times: int = 1
    """How often the source has had it so far."""


def _key(text: str) -> str:
    """The text without what a translation may change: case, and the way that numbers are grouped."""
    return str(_SEPARATOR.sub("", text)).casefold().replace("’", "'").replace("\u00a0", " ")


class Debts:
    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._text = text = passage.part.text
        self._owed: list[Owed] = []
        for start, end in passage.terms:
            self._add(Kind.TERM, text[start:end], start, end, _key(text[start:end]))
        for literal, name, _ in passage.literals:
            kind, start = Kind.ORDERED if IN_ORDER.search(literal) else Kind.LITERAL, text.index(name)
            self._add(kind, name, start, start + len(name), _key(name))
        self._converted = [match.span() for match in _CONVERTED.finditer(text)]
        for match in _NUMBER.finditer(text):
            if not any(start <= match.start() < end for start, end in self._converted):
                short = regex.sub(r"[.,]00$|(?<=[.,]\d)0$", "", match[0])  # 12.50 may become 12,5
                self._add(Kind.NUMBER, match[0], match.start(), match.end(), _key(short).lstrip("0"))
        self._numbers = _NUMBER.findall(_key(text))
        for match in _MEASURE.finditer(text):
            # A number that starts another could be taken for it while that is being written.
            if sum(other.startswith(_key(match["number"])) for other in self._numbers) == 1:
                self._add(Kind.UNIT, match["unit"], match.start(), match.end(), _key(match["number"]))

    def missing(self, text: str) -> list[Owed]:
        """What a translation still lacks and may bring next."""
        if not self._owed:
            return []
        key = _key(text)
        missing = [owed for owed in self._owed if self._count(owed, text, key) < owed.times]
        later = [owed for owed in missing if owed.kind is Kind.ORDERED][1:]
        return [owed for owed in missing if owed not in later]

    def is_invented(self, text: str, missing: list[Owed]) -> bool:
        """Whether a translation ends in digits that the source lacks, while it has a number still to give."""
        digits = _LAST_DIGITS.search(text.rstrip(".,:;%)-"))
        if not digits or self._converted or not any(owed.kind is Kind.NUMBER for owed in missing):
            return False
        year = len(digits[0]) == 4 and digits[0][2:] in self._numbers  # 2010-11 may be written out
        return digits[0].lstrip("0") not in _key(self._text) and not year

    def next_digit(self, text: str, piece: str, missing: list[Owed]) -> str | None:
        """The digit with which a long number must go on, if the piece would spoil it."""
        if (
            not (begun := _LAST_NUMBER.search(text))
            or (digits := _key(begun[0]).rstrip(" .,")) in self._numbers
        ):
            return None
        for owed in missing:
            if (
                owed.kind is Kind.NUMBER
                and len(owed.key) > 4
                and len(digits) > 1
                and owed.key.startswith(digits)
            ):
                rest, added = owed.key[len(digits) :], _key(piece).strip(" .,")
                fits = rest.startswith(added) or added.startswith(rest) if added else text[-1].isdigit()
                return None if fits or not rest else rest[0]
        return None

    def unit_after(self, text: str, missing: list[Owed]) -> Owed | None:
        """The unit of the number that a translation ends in."""
        number = _NUMBER.findall(_key(text))[-1:]
        return next((owed for owed in missing if owed.kind is Kind.UNIT and [owed.key] == number), None)

    def _add(self, kind: Kind, text: str, start: int, end: int, key: str) -> None:
        earlier = sum(other.text == text for other in self._owed) if kind in (Kind.TERM, Kind.UNIT) else 0
        self._owed.append(Owed(kind, text, self._passage.tokens_in(start, end), key, earlier + 1))

    @staticmethod
    def _count(owed: Owed, text: str, key: str) -> int:
        if owed.kind is not Kind.UNIT:
            return key.count(owed.key)
        return (
            len(regex.findall(rf"\d\s?{owed.text}", text)) if owed.text.isalpha() else text.count(owed.text)
        )
