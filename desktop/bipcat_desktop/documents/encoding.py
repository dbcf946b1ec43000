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


class Encoding(NamedTuple):
    name: str
    mark: bytes = b""

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.name)


def marked(data: bytes) -> Encoding | None:
    """The encoding that a byte order mark names."""
    return next((Encoding(name, mark) for mark, name in _MARKS.items() if data.startswith(mark)), None)


def decode(data: bytes, path: Path) -> tuple[str, Encoding]:
    import chardet

    # Plain ASCII such as "+33-" or "~{" can pass for these two encodings of old mail.
    unused = ("utf-7", "hz")
    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True, exclude_encodings=unused)
    encoding = marked(data) or Encoding(found["encoding"] or "undefined")
    try:
        return data[len(encoding.mark) :].decode(encoding.name), encoding
    except UnicodeError:
        raise InvalidInput(f"{path}: not text in any known encoding; save it as UTF-8") from None


def line_end(text: str) -> str:
    """The commonest line end."""
    if "\r" not in text:
        return "\n"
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
