"""Other tools' ways of writing tags in a string, to and from our inline codes."""

import html
import re
from collections.abc import Callable, Iterable, Sequence

from bipcat import Code, CodeKind, Content

Translate = Callable[[Sequence[Content]], list[Content]]

_MARKERS = {CodeKind.OPEN: "TAGPAIRSTART", CodeKind.CLOSE: "TAGPAIREND", CodeKind.STANDALONE: "PLACEHOLDER"}
_KINDS = {marker: kind for kind, marker in _MARKERS.items()}
# Trados pads its markers with spaces, which are not the text's.
_MARKER = re.compile(r"\b(PLACEHOLDER\b(?: (?=[ .,]))?|TAGPAIRSTART\b ?)|( ?\bTAGPAIREND\b(?: (?=[ .,]))?)")
_LINE_BREAK = re.compile(r"([\r\n]+)")
_INLINE = "a|abbr|b|br|cite|code|em|font|g|i|img|kbd|mark|q|s|small|span|strong|sub|sup|u|x"
_INLINE_TAG = re.compile(rf"(</?(?:{_INLINE})(?![\w-])[^<>]*>)", re.IGNORECASE)
_NOT_TEXT = re.compile(
    rf"(<!--.*?(?:-->|\Z)|<(?:script|style)\b.*?(?:</(?:script|style)>|\Z)|<(?!/?(?:{_INLINE})(?![\w-]))[/!?a-z][^<>]*>)",
    re.IGNORECASE | re.DOTALL,
)


def _content(parts: Iterable[str | tuple[CodeKind, str, str]]) -> Content:
    """Text and tags (kind, name, spelling), with the tags numbered and paired. A lone half stands alone."""
    runs: list[str | Code] = []
    opened: list[tuple[str, int]] = []
    number = 0
    for part in parts:
        if isinstance(part, str):
            runs.append(part)
            continue
        kind, name, label = part
        if kind is CodeKind.CLOSE and opened and opened[-1][0] == name:
            start = runs[index := opened.pop()[1]]
            assert isinstance(start, Code)
            runs[index] = Code(CodeKind.OPEN, start.id, start.label)
            runs.append(Code(CodeKind.CLOSE, start.id, label))
        else:
            if kind is CodeKind.OPEN:
                opened.append((name, len(runs)))
            runs.append(Code(CodeKind.STANDALONE, str(number := number + 1), label))
    return Content(*runs)


def _written(target: Content, source: Content, spell: Callable[[str], str]) -> list[str]:
    """A translation's runs, with its codes spelled as in the source."""
    labels = {code: code.label for code in source.codes}
    return [spell(run) if isinstance(run, str) else labels.get(run, "") for run in target.runs]


def read_trados(text: str) -> Content:
    parts = _MARKER.split(re.sub(r"(?<= ) (?=TAGPAIRSTART\b|PLACEHOLDER\b)", "", text))
    return _content(
        (_KINDS[part.strip()], "", part.strip()) if index % 3 else part
        for index, part in enumerate(parts)
        if part
    )


def translate_trados(text: str, translate: Translate) -> str:
    """Plain text, in which Trados's three marker words stand for tags. They come back as whole words."""
    source = read_trados(text)
    [target] = translate([source])
    written = ""
    runs = _written(target, source, str)
    for before, run in zip(["", *runs], runs, strict=False):
        padded = (
            before == _MARKERS[CodeKind.OPEN] or run == _MARKERS[CodeKind.CLOSE]
        )  # Trados removes this space
        written += " " * bool(padded or re.fullmatch(r"\w\w", written[-1:] + run[:1])) + run
    return written


def translate_text(text: str, translate: Translate) -> str:
    """Line by line."""
    pieces = _LINE_BREAK.split(text)
    pieces[::2] = [target.text for target in translate([Content(line) for line in pieces[::2]])]
    return "".join(pieces)


def translate_html(text: str, translate: Translate) -> str:
    """Block by block. Inline tags move with their words, and all other markup stays where it is."""
    pieces = _NOT_TEXT.split(text)
    sources = [_read_html(block) for block in pieces[::2]]
    pieces[::2] = [
        "".join(_written(target, source, lambda run: html.escape(run, quote=False)))
        for source, target in zip(sources, translate(sources), strict=True)
    ]
    return "".join(pieces)


def _read_html(block: str) -> Content:
    def tag(spelling: str) -> tuple[CodeKind, str, str]:
        name = re.findall(r"\w+", spelling)[0].lower()
        alone = name in ("br", "img") or spelling.endswith("/>")
        return (
            CodeKind.STANDALONE if alone else CodeKind.CLOSE if spelling[1] == "/" else CodeKind.OPEN,
            name,
            spelling,
        )

    return _content(
        tag(part) if index % 2 else html.unescape(part) for index, part in enumerate(_INLINE_TAG.split(block))
    )
