"""Plain text: each line is a paragraph."""

import re
from pathlib import Path

from bipcat import Content
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.monolingual import Monolingual


class Text(Monolingual):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data)
        self._pieces = re.split("(\r\n|[\r\n\x85\u2028\u2029])", disk.decode(data, path)[0])
        self._start([Content(line) for line in self._pieces[::2]])

    def _compose(self, translations: dict[int, Content]) -> bytes:
        pieces = self._pieces.copy()
        for number, translation in translations.items():
            pieces[2 * number] = translation.text
        return "".join(pieces).encode(errors="replace")
