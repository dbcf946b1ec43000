"""Where a source is cut. Models were trained on single sentences, and given several they drop some."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

import regex
import sentencex

from bipcat import Span, languages
from bipcat_server.decoding.scripts import LETTER

# Each pattern matches the gap between two stretches, which may be empty.
_SENTENCE_GAP = regex.compile(
    r"""(?<=[.!?…؟।](?:\s?[»”]|["“’')\]]){0,2})\s++(?![»”])|(?<=[。！？][”」』）]?)(?![。！？”」』）])\s*+"""
)
_LINE_GAP = regex.compile(r"(?<=\S)[^\S\n\t]*+[\n\t]\s*+")
_NOT_AN_END = regex.compile(r"(?<=[^\p{Ll}][!?]|[!?][^\s!?.])\s+\p{Ll}")
_LABEL = regex.compile(r"(?r)(?<=\S:) +(?=\S)")
_WRAPPED = regex.compile(r"(?<=[\p{L},]) ?\r?\n *\p{Ll}")
_CLAUSE_GAPS = [
    regex.compile(pattern)
    for pattern in (
        r"(?<=[;:.!?])\s+|(?<=[；：])",
        r"(?<=,)\s+|(?<=[，、])",
        r"\s+",
        rf"(?<!{LETTER})|(?!{LETTER})",
    )
]
_QUOTES = str.maketrans(dict.fromkeys('"“”„«»()[]「」『』（）', " "))


def sentence_gaps(text: str, language: str) -> list[Span]:
    """The white space after each sentence or line of the text, the last included if there is any."""
    gaps = {
        gap.start(): Span(*gap.span())
        for gap in _LINE_GAP.finditer(text)
        if not _WRAPPED.match(text, gap.start())
    }
    if candidates := [
        gap for gap in _SENTENCE_GAP.finditer(text) if not _NOT_AN_END.match(text, gap.start())
    ]:
        # The library knows abbreviations, but would keep a quotation of many sentences in one piece.
        found = sentencex.get_sentence_boundaries(languages.primary(language), text.translate(_QUOTES) + " A")
        starts = [sentence["start_index"] for sentence in found]
        for gap in candidates:
            index = bisect_left(starts, gap.start() - 2)
            if index < len(starts) and starts[index] <= gap.end() + 2:
                gaps[gap.start()] = Span(*gap.span())
    return sorted(gaps.values())


def sentences(text: str, whole: Span, language: str, has_words: Callable[[str], bool]) -> Iterator[Span]:
    """The sentences and lines of a stretch. A list's number stays with what follows it."""
    stretch, start, last = text[whole.start : whole.end], 0, 0
    gaps = [gap for gap in sentence_gaps(stretch, language) if gap.end < len(stretch)]
    worded = False
    for gap in gaps:
        worded = worded or has_words(stretch[last : gap.start])
        last = gap.end
        if worded or stretch[gap.start : gap.end].strip(" "):
            yield Span(whole.start + start, whole.start + gap.start)
            start, worded = gap.end, False
    # Of "Error: {reason}", a model is apt to keep only what it can copy.
    label = _LABEL.search(stretch, start)
    if label and not has_words(value := stretch[label.end() :]) and not value[0].isdigit():
        yield Span(whole.start + start, whole.start + label.start())
        start = label.end()
    yield Span(whole.start + start, whole.end)


def clauses(text: str, span: Span, fits: Callable[[str], bool]) -> Iterator[Span]:
    """A sentence in pieces that fit, halved at the strongest break near its middle."""
    start, end = span
    if end - start < 2 or fits(text[start:end]):
        yield span
        return
    margin, middle = max((end - start) // 5, 1), (start + end) // 2
    cut = middle
    for pattern in _CLAUSE_GAPS:
        gaps = pattern.finditer(text, start + margin, end)
        if cuts := [gap.start() for gap in gaps if gap.start() <= end - margin]:
            cut = min(cuts, key=lambda at: abs(at - middle))
            break
    yield from clauses(text, Span(start, start + len(text[start:cut].rstrip())), fits)
    yield from clauses(text, Span(end - len(text[cut:end].lstrip()), end), fits)
