"""Text that must come through a translation untouched. The model reads a stand-in, which it copies well."""

import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import regex

from bipcat import Span
from bipcat_server.decoding.scripts import LETTER, UNSPACED
from bipcat_server.models.vocabulary import Vocabulary

STAND_INS = [letter + digit for letter in "XZYWKJ" for digit in "123456789"]
STAND_IN = regex.compile(rf"(?<!{LETTER})[XZYWKJ][1-9](?!\d)")

_PRINTF = r"[-+0#']{0,3}(?:\d{1,3}|\*)?(?:\.(?:\d{1,3}|\*))?(?:hh?|ll?|[Lzjt])?[diuoxXeEfFgGcsSpr@]"
IN_ORDER = regex.compile(rf"%{_PRINTF}|\{{\}}")
"""Placeholders that a program fills from left to right, so that a translation may not swap them."""

_UNENDED = rf"""[^\s<>"“”«»。，、{UNSPACED}]*(?<![.,;:!?'’)\]])"""
_WORD = r"[A-Za-z0-9_]"
_KINDS = (
    rf"(?<!{_WORD})(?:[a-z][a-z0-9+]{{1,12}}://|www\.|mailto:)(?:[^\s()]{{1,300}}\([^\s()]{{0,99}}\))?{_UNENDED}",
    r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]++(?:\.[\w-]++)++",
    # Paths: a Windows folder's name may hold spaces.
    rf"(?:(?<!{_WORD})[A-Za-z]:\\|\\\\|%\w{{1,40}}%\\)(?:[\w.$()-]++(?: [\w.$()-]++){{0,2}}\\)*+{_UNENDED}",
    rf"(?<![\w/.)\]<>%-])(?:~|\.{{0,2}})/[A-Za-z_.]{_UNENDED}",
    # Placeholders and markup.
    r"[$#%]?\{\{[^{}\n]{0,80}\}\}\}?|\{%[^{}\n]{0,80}%\}|[$#%]?\{(?:[^{}\s]{0,60}|\w{1,30}(?:, ?[\w#.:]{1,20}){1,2})\}",
    rf"%[A-Z_][A-Z_0-9]{{1,40}}%|(?<!\d)%(?:\d{{1,2}}\$|\(\w{{1,40}}\))?{_PRINTF}|(?<!\d)%L?\d{{1,2}}|%[A-Z]{{3,}}|%%",
    r"\$\(\w{1,40}\)|\$[A-Za-z_]\w*+\$?|&(?:[a-z]{2,8}|#x?[0-9A-Fa-f]{1,6});|\\[nrt]|`[^`\n]{1,120}`",
    r"""</?[A-Za-z][\w:.-]{0,40}(?:\s+[\w:-]{1,30}=(?:"[^"]{0,300}"|'[^']{0,300}'|[^\s<>]{1,99})){0,9}\s?/?>""",
    # Names in programs, of files and of hosts.
    rf"(?<![\w/\\.-])(?:[\w.-]{{1,60}}[/\\]){{0,9}}[\w*-]{{1,60}}(?:\.[\w-]{{1,30}}){{0,4}}(?<=..)\.(?!(?:g|e|m)\b)[a-z][a-z0-9]{{1,4}}(?!{_WORD})(?:/{_UNENDED})?",
    rf"(?<!{_WORD})(?:_{{0,2}}[A-Za-z][A-Za-z0-9]*+(?:_++[A-Za-z0-9]++)++_*+|[a-z]{{2,}}+(?:[A-Z][a-z]++)++)(?:\(\))?",
    rf"(?<![\w-])--[a-z][\w-]++(?:={_UNENDED})?|#[A-Z/0]{{3,9}}[!?]|(?<![\w#@])[#@][A-Za-z]\w++",
    # Numbers that are the same in every language: telephones, versions, dates in ISO form, references.
    r"(?<![\w+])\+\d{1,3}(?:[ .\u00a0-]?\(?\d{1,4}\)?){2,6}(?<=\d)(?!\d)",
    r"(?<![\w.,])(?:v?\d++(?:\.\d++){2,}+(?<!\.\d{3})|\d++(?:-\d++){2,}+|\d{7,}+(?![.,]\d))(?!\w)",
    r"(?<![\w-])(?=[A-Za-z0-9-]{8})(?=(?:[A-Za-z-]{0,30}\d){4})(?=[\d-]{0,30}[A-Z])[A-Z0-9]++(?:-[A-Z0-9]++)*+(?![\w-])",
    r"(?<![\w-])(?:0x[0-9A-Fa-f]++|(?=\d{0,30}[a-f]{1,30}\d)[0-9a-f]{7,}+(?:-[0-9a-f]{4,}+)*+)(?!\w)",
    # Blanks to fill in, and rules.
    r"\.{4,}+|…{2,}+|_{2,}+|-{3,}+|={3,}+|\*{3,}+",
)
_LITERAL = regex.compile("|".join(_KINDS))
_SUSPECT = regex.compile(r"""[^\p{L}\s,;:!?'"().-]|[a-z][A-Z]|\.\S|--|:\S""")
"""Most sentences have no match, and so need no closer look."""

_WORD_OR_SIGNS = regex.compile(rf"{LETTER}++[™®©]?|(?:(?![\p{{L}}\p{{N}}\p{{P}}\s])\X)++|[<>]=|\X")
_HARMLESS = frozenset(" \u00a0\u202f\u2009\n\r\t…\u00ad\u200b\ufeff")
_LACKING: WeakKeyDictionary[Vocabulary, dict[str, bool]] = (
    WeakKeyDictionary()
)  # so that a model can be unloaded


class Literal(NamedTuple):
    text: str
    stand_in: str
    tight: tuple[bool, bool]
    """Whether it touches a word on its left, and on its right. The model reads a space there."""


def find(vocabulary: Vocabulary, text: str) -> list[Span]:
    """The literals of a text in order, those that touch as one."""
    spans = [Span(*match.span()) for match in _LITERAL.finditer(text)] if _SUSPECT.search(text) else []
    if lacking := {character for character in set(text) if _lacks(vocabulary, character)}:
        spans = sorted([*spans, *_holding(text, lacking)])
    if names := vocabulary.unknown_names(text):
        spans = sorted([*spans, *names])
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(end, merged[-1].end))
        else:
            merged.append(Span(start, end))
    return merged


def blanked(text: str, spans: list[Span]) -> str:
    """The text with spaces in place of these stretches."""
    pieces: list[str] = []
    at = 0
    for start, end in spans:
        pieces += text[at:start], " " * (end - start)
        at = end
    return "".join(pieces) + text[at:]


def replace(text: str, names: list[str]) -> str:
    """The text with these names in place of its first addresses, placeholders and the like."""
    left = iter(names)
    return str(_LITERAL.sub(lambda _: next(left), text, count=len(names)))


def without_accents(vocabulary: Vocabulary, word: str) -> str | None:
    """A common word such as "naïve" in letters that the model has, if that is possible. A name is never changed."""
    plain = "".join(
        unicodedata.normalize("NFD", letter.replace("œ", "oe"))[: 1 + (letter == "œ")]
        if _lacks(vocabulary, letter)
        else letter
        for letter in word
    )
    known = word.isalpha() and word.islower() and not any(_lacks(vocabulary, letter) for letter in plain)
    return plain if known and len(word) > 3 else None


def _holding(text: str, lacking: set[str]) -> Iterator[Span]:
    """The words, and the runs of signs, that hold any of these characters."""
    return (
        Span(*match.span()) for match in _WORD_OR_SIGNS.finditer(text) if not lacking.isdisjoint(match[0])
    )


def _lacks(vocabulary: Vocabulary, character: str) -> bool:
    known = _LACKING.setdefault(vocabulary, {})
    if character not in known:
        known[character] = _is_lost(vocabulary, character)
    return known[character]


def _is_lost(vocabulary: Vocabulary, character: str) -> bool:
    """Whether a character would be lost or changed on its way through the model."""
    if character in _HARMLESS or character.isspace():
        return False
    tokens, kind = vocabulary.source_tokens(character), unicodedata.category(character)
    if vocabulary.unknown in tokens or not tokens:
        return True
    if kind[0] == "S" or kind == "No" or character in "§¶†‡•·":
        return vocabulary.target_tokens(character)[-1] >= vocabulary.size
    return False
