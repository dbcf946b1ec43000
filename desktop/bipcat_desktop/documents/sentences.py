"""Cutting a paragraph into sentences. What is not text stands in it as one of four noncharacters."""

import re
from bisect import bisect_left

import sentencex

from bipcat import languages

HIDDEN = "\ufdd0"
"""Never shown, as a tracked deletion is not."""
MARK = "\ufdd1"
"""A code within a sentence, but left out at its edges: a note's number, a picture."""
WORD = "\ufdd2"
"""A code that reads as a word, and may have to move: a page number, a merge field."""
BARRIER = "\ufdd3"
"""No segment may contain it: a page break, part of a field that spans paragraphs."""

_SILENT = re.compile(f"[{HIDDEN}{MARK}]")
_STRETCH = re.compile(f"[^\t\n{BARRIER}]+")
_SUBSTANCE = re.compile(rf"[^\s{HIDDEN}{MARK}](?:.*[^\s{HIDDEN}{MARK}])?", re.DOTALL)
_READABLE = re.compile(r"[^\W_]")

Cut = tuple[int, int]


def trimmed(text: str, start: int, end: int) -> Cut | None:
    """A stretch without the white space and marks at its edges; None if that leaves nothing."""
    found = _SUBSTANCE.search(text, start, end)
    return found.span() if found else None


def cut(text: str, language: str) -> list[Cut]:
    """Where a paragraph's sentences start and end. Tabs and line breaks end sentences too."""
    cuts = []
    for stretch in _STRETCH.finditer(text):
        # A code after a full stop would hide the boundary, so the splitter sees none.
        silent = [found.start() - count for count, found in enumerate(_SILENT.finditer(stretch[0]))]
        plain = _SILENT.sub("", stretch[0]).replace(WORD, "X")
        starts, position = [0], 0
        for sentence in sentencex.segment(languages.primary(language), plain):
            found = plain.find(sentence, position)
            # A full stop with no space after it, as in EXAMPLE.COM, ends nothing.
            if found > 0 and (
                plain[found - 1] not in ".!?"
                or not plain[found : found + 1].isalnum()
                or plain[found] > "\u2e80"
            ):
                starts.append(found + bisect_left(silent, found))
            position = max(position, found + len(sentence))
        for start, end in zip(starts, [*starts[1:], len(stretch[0])], strict=True):
            span = trimmed(text, stretch.start() + start, stretch.start() + end)
            if span and _READABLE.search(text, *span):
                cuts.append(span)
    return cuts
