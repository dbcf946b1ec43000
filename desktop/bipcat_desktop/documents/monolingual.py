"""What plain text and DOCX share: paragraphs cut into sentences, and work that is kept outside the file."""

from abc import abstractmethod
from itertools import count
from pathlib import Path

from bipcat import Conflict, Content
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Document, Segment


class Monolingual(Document):
    bilingual = False

    def _start(self, paragraphs: list[Content]) -> None:
        import sentencex

        self._paragraphs = paragraphs
        self._places: list[tuple[int, int, int]] = []
        for number, paragraph in enumerate(paragraphs):
            position = 0
            for sentence in filter(None, map(str.strip, sentencex.segment("en", paragraph.text))):
                start = paragraph.text.index(sentence, position)
                position = start + len(sentence)
                self._places.append((number, start, position))
                self.segments.append(Segment(f"{number + 1}.{start}", paragraph[start:position]))

    @abstractmethod
    def _compose(self, translations: dict[int, Content]) -> bytes:
        """The file with some of its paragraphs replaced."""

    def render(self) -> bytes:
        done: dict[int, Content] = {}
        for (number, start, end), segment in reversed(list(zip(self._places, self.segments, strict=True))):
            if segment.target:
                paragraph = done.get(number, self._paragraphs[number])
                done[number] = Content(paragraph[:start], segment.target, paragraph[end:])
        return self._compose(done) if done else self._data

    def save(self) -> Path:
        stem = f"{self.path.stem}.{self.target_language or 'translated'}"
        names = (self.path.with_stem(stem if n == 1 else f"{stem} ({n})") for n in count(1))
        self._output: Path = getattr(self, "_output", None) or next(n for n in names if not n.exists())
        self.export(self._output)
        self.modified = False
        return self._output

    def export(self, path: Path) -> None:
        if path.exists() and self.path.exists() and path.samefile(self.path):
            raise Conflict(f"{path} is the original, which is never overwritten; choose another name")
        disk.write(path, self.render())

    def _updated(self, index: int) -> None:
        pass

    def _choose(self, source: str | None, target: str | None) -> None:
        self.source_language, self.target_language = source, target
