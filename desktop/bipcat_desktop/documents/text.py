"""Plain text: each line is a paragraph."""

import re
from collections.abc import Hashable
from pathlib import Path

from bipcat import Code, Content
from bipcat_desktop.documents.encoding import decode, line_end, splice
from bipcat_desktop.documents.monolingual import Monolingual, Translations

_LINE = re.compile("[^\r\n\v\f\x85\u2028\u2029]+")


class Text(Monolingual):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data)
        self._text, self._encoding = decode(data, path)
        lines = list(_LINE.finditer(self._text))
        self._offsets = [line.start() for line in lines]
        self._start([line[0] for line in lines])

    def _excerpt(self, paragraph: int, start: int, end: int) -> tuple[Content, dict[Code, Hashable]]:
        return Content(self._texts[paragraph][start:end]), {}

    def _compose(self, translations: dict[int, Translations]) -> bytes:
        own = line_end(self._text)
        edits = [
            (self._offsets[paragraph] + start, self._offsets[paragraph] + end, _written(target.text, own))
            for paragraph, targets in translations.items()
            for start, end, target in targets
        ]
        text = splice(self._text, edits)
        try:
            # ASCII is as much UTF-8 as it is any code page.
            return text.encode() if self._text.encode() == self._data else self._encoding.encode(text)
        except UnicodeEncodeError:
            # The mark tells programs that expect the old code page what they have instead.
            return text.encode("utf-8-sig")


def _written(text: str, line_end: str) -> str:
    return re.sub("\r\n?|\n", line_end, re.sub("[\0\ud800-\udfff]", "", text))
