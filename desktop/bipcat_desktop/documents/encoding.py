"""How a file spells its text: encoding and line ends, found on reading and kept on writing."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bipcat import InvalidInput

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# Left to choose among every code page, the detector takes short Western texts for rare ones.
_IN_USE = "utf_8 utf_16 utf_16_le utf_16_be utf_32 cp1252 cp1250 cp1251 cp1253 cp1255 cp1256 cp932 gb18030 big5 cp949"


class Encoding(NamedTuple):
    name: str
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name)


def marked(data: bytes) -> Encoding | None:
    """The encoding that a byte order mark names."""
    return next((Encoding(name, mark) for mark, name in _MARKS.items() if data.startswith(mark)), None)


def decode(data: bytes, path: Path) -> tuple[str, Encoding]:
    import charset_normalizer

    match = charset_normalizer.from_bytes(
        data, cp_isolation=_IN_USE.split(), preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise InvalidInput(f"{path}: not text in any known encoding; save it as UTF-8")
    return str(match), marked(data) or Encoding(match.encoding)


def line_end(text: str) -> str:
    """The commonest line end."""
    both = text.count("\r\n")
    counts = {"\n": text.count("\n") - both, "\r\n": both, "\r": text.count("\r") - both}
    return max(counts, key=counts.__getitem__)


def splice(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Text with stretches of it, which do not overlap, replaced."""
    pieces, position = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])
