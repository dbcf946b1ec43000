"""Words and their places in a segment."""

import re
import unicodedata

from bipcat import Content

CODE = "\ufffc"
"""Stands for an inline code, so that offsets into a flat string are offsets into its `Content`."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"  # `\w` lacks them
WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_MARKS}])+")
"""Letters and digits in a row; in scripts without spaces, one character."""

TOKEN = re.compile(rf"{WORD.pattern}|[^\s{CODE}]")
"""A word or one mark of punctuation."""

_COUNTED = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}][^\s{_UNSPACED}]*")


def flat(content: str | Content) -> str:
    if isinstance(content, str):
        return content
    return "".join([run if isinstance(run, str) else CODE for run in content.runs])


def tidy(text: str) -> str:
    """Text without the differences that a reader cannot see."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(word: str) -> str:
    """One form for every case and either apostrophe."""
    return unicodedata.normalize("NFC", word).casefold().replace("’", "'")


def shape(content: Content) -> tuple[str | int, ...]:
    """What two repetitions share: text, and the kinds and places of codes, whose ids differ."""
    return tuple([run if isinstance(run, str) else int(run.kind) for run in content.runs])


def count(text: str) -> int:
    """Words as translators bill them: what stands between spaces, or a Chinese or Japanese character."""
    return len(_COUNTED.findall(text))
