"""Whether a translation has its source's numbers, however each language writes them."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

from bipcat import Span
from bipcat.languages import primary
from bipcat_desktop.assist.words import WORD, fold

_GROUPED = r"[1-9]\d{0,2}(?P<group>[,.'’ \xa0\u202f\u2009])\d{3}(?:(?P=group)\d{3})*(?!\d)"
_NUMBER = re.compile(rf"(?P<whole>{_GROUPED}|\d+|(?<!\S)(?=\.\d))(?P<rest>(?:[.,٫]\d+)*)")
_HOUR = re.compile(r"(?:[:.]\d\d)?\s?(?:[ap]\.?m\b|o['’]clock)", re.IGNORECASE)
_MINUS = re.compile(r"(?:^|[\s(=;])[-−]$")
# Style guides spell small numbers out. Each is a pattern for 0 to 12, cardinal or ordinal.
_SPELLED = {
    "de": "null eine?[mnrs]?|erst.* zwei.*|beide.* drei.*|dritt.* vier.* fünf.* sechs.* sieb.* acht.* neun.* "
    "zehn.* elf.* zwölf.*",
    "en": "zero one|once|first two|twice|second three|third four(th)? five|fifth six(th)? seven(th)? eighth? "
    "nine|ninth ten(th)? eleven(th)? twelve|twelfth",
    "es": "cero un[oa]?|primer.* dos|segund.* tres|tercer.* cuatro cinco seis siete ocho nueve diez once "
    "doce",
    "fr": "zéro une?|premi.* deux.*|second.* trois.* quatr.* cinq(uième)? six.* sept(ième)? huit.* "
    "neuf|neuvième dix.* onz.* douz.*",
    "it": "zero un[oa]?|prim[oa] due|second[oa] tre|terz[oa] quattro cinque sei sette otto nove dieci undici "
    "dodici",
    "ro": "zero un[ua]?|o|prim.* doi|două trei patru cinci șase șapte opt nouă zece unsprezece do.*sprezece",
}


class Number(NamedTuple):
    span: Span
    value: str
    """Digits, with a point before any fraction."""
    parts: frozenset[str]
    """The whole numbers that it might be instead: 10.30 is also a time, and 1,250 a list."""


def _digits(text: str) -> str:
    return "".join(str(unicodedata.decimal(char)) for char in text if char.isdecimal())


def _whole(text: str) -> str:
    return _digits(text).lstrip("0") or "0"


def _numbers(text: str) -> list[Number]:
    numbers = []
    for found in _NUMBER.finditer(text):
        parts = frozenset(map(_whole, re.findall(r"\d+", found[0])))
        if len(re.findall(r"\D", found["rest"])) > 1:  # a date, a version or a list
            numbers += [Number(Span(*found.span()), part, frozenset([part])) for part in sorted(parts)]
        else:
            value = f"{_whole(found['whole'])}.{_digits(found['rest'])}".rstrip("0").rstrip(".")
            numbers.append(Number(Span(*found.span()), value, parts))
    return numbers


def _lost_signs(source: str, ours: list[Number], target: str, theirs: list[Number]) -> list[Span]:
    """Negative numbers that come back bare. Any dash will do, as a range or a list may be set otherwise."""
    dashed = {
        n.value
        for n in theirs
        if re.search(r"[-−–—‑(]\s?\W?$", target[max(n.span.start - 3, 0) : n.span.start])
    }
    bare = {number.value for number in theirs} - dashed
    return [
        Span(n.span.start - 1, n.span.end)
        for n in ours
        if n.value in bare and _MINUS.search(source, max(n.span.start - 2, 0), n.span.start)
    ]


def _unmatched(numbers: list[Number], others: list[Number]) -> list[Number]:
    own, theirs = {number.value for number in numbers}, {number.value for number in others}
    theirs_split = {part for number in others if number.parts <= own for part in number.parts}
    return [n for n in numbers if n.value not in theirs | theirs_split and not n.parts <= theirs]


def _spelled(text: str, language: str) -> set[str]:
    words, names = WORD.findall(fold(text)), _SPELLED.get(primary(language), "").split()
    return {str(value) for value, name in enumerate(names) if any(map(re.compile(name).fullmatch, words))}


def compare(
    source: str, target: str, source_language: str, target_language: str
) -> tuple[list[Span], list[Span]]:
    """Where the source has numbers that the target lacks, and the other way round."""
    ours, theirs = _numbers(source), _numbers(target)
    missing, extra = _unmatched(ours, theirs), _unmatched(theirs, ours)
    if extra:
        spelled = _spelled(source, source_language)
        extra = [number for number in extra if number.value not in spelled]
    if extra:
        # A translation may give a repeated number once, but not turn one of the repeats into another.
        fewer = Counter(number.value for number in ours) - Counter(number.value for number in theirs)
        present = {number.value for number in theirs}
        missing = missing or [*{n.value: n for n in ours if n.value in fewer and n.value in present}.values()]
        hours = {str(int(part) - 12) for number in extra for part in number.parts if len(part) == 2}
        missing = [n for n in missing if not (n.parts & hours and _HOUR.match(source, n.span.end))]
    elif missing:
        # Only now, or an article that looks like "one" would excuse a changed number.
        spelled = _spelled(target, target_language)
        missing = [number for number in missing if number.value not in spelled]
    lost = [number.span for number in missing] + _lost_signs(source, ours, target, theirs)
    return list(dict.fromkeys(lost)), list(dict.fromkeys(number.span for number in extra))
