"""Work on the whole job, with progress and a way to cancel: pre-translation and word counts."""

from collections.abc import Iterator
from dataclasses import astuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QDialog, QHeaderView, QTreeWidgetItem, QWidget

from bipcat import BipcatError, Content, Profile
from bipcat_desktop.assist import Band, Count, count_words
from bipcat_desktop.editor.view.controls import Banner, button, column, label, row, table
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.editor.work.engine import Engine
from bipcat_desktop.editor.work.job import Job, draft, is_open
from bipcat_desktop.editor.work.worker import Task
from bipcat_desktop.headless.opening import counted


class Pretranslation(Banner):
    """Fills empty targets while the translator works on: from exact matches if it can, else from the model."""

    def __init__(self, job: Job, engine: Engine, aids: Aids) -> None:
        super().__init__()
        self._job, self._engine, self._aids = job, engine, aids
        self._task: Task | None = None
        self._left: dict[Content, list[int]] = {}
        self._total = self._filled = 0
        job.reshaped.connect(self.cancel)

    def start(self) -> None:
        self._left = {}
        for index, segment in enumerate(self._job.segments):
            if self._is_empty(index) and segment.source:
                self._left.setdefault(segment.source, []).append(index)
        sources = list(self._left)
        self._total, self._filled = len(sources), 0
        memory, glossary = self._aids.memory, self._aids.resources.glossary

        def translate(profile: Profile) -> Iterator[tuple[Content, Content, bool]]:
            new = []
            for source in sources:
                if (best := memory.matches(source, limit=1, minimum=100)) and best[0].score == 100:
                    yield source, best[0].target, False
                else:
                    new.append(source)
            terms = dict.fromkeys(term for source in new for term in glossary.terms_in(source))
            for number, target in profile.translations(new, terms=terms):
                yield new[number], target, True

        self._task = self._engine.consult("pretranslation", translate, self._fill, self._fail)
        self._report()

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._task = None
            self.say(f"Pre-translated {counted(self._filled, 'segment')}.")

    def _is_empty(self, index: int) -> bool:
        return is_open(self._job.segments[index]) and not self._job.target(index)

    def _fill(self, result: tuple[Content, Content, bool]) -> None:
        source, target, machine = result
        indexes = filter(self._is_empty, self._left.pop(source))
        self._filled += self._job.change(dict.fromkeys(indexes, draft(target, machine=machine)), self._task)
        self._report()

    def _report(self) -> None:
        if self._left:
            news = f"Pre-translating: {counted(self._filled, 'segment')} filled"
            self.say(news, {"Cancel": self.cancel}, progress=1 - len(self._left) / self._total)
        else:
            self.cancel()

    def _fail(self, reason: str) -> None:
        self._task = None
        self.say(
            f"Pre-translation stopped: {reason}", {"Go on": self.start, "Dismiss": self.hide}, trouble=True
        )


class WordCounts(QDialog):
    def __init__(self, parent: QWidget, job: Job, aids: Aids) -> None:
        super().__init__(parent)
        self.setWindowTitle("Word counts")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.lines = [["Match", "Segments", "Words", "Characters"]]
        self.list = table("Word counts", self.lines[0])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._news = label("Counting…", "muted")
        copy = button("Copy", lambda: QApplication.clipboard().setText("\n".join(map("\t".join, self.lines))))
        self.setLayout(
            column(self.list, row(self._news, None, copy, button("Close", self.accept)), margins=(16, 16))
        )
        self.resize(480, 18 * self.fontMetrics().height() + 60)
        self._counted = 0
        segments = list(job.segments)

        def advance(count: int) -> None:
            if self._closed:
                raise BipcatError("cancelled")
            self._counted += count
            if self._counted % 500 == 0:
                aids.loader.post(self._report, self._counted / len(segments))

        self._closed = False
        self._task = aids.loader.submit(lambda: count_words(segments, aids.memory, advance), self._show)
        self.finished.connect(self._cancel)

    def _report(self, share: float) -> None:
        if not self._closed:
            self._news.setText(f"Counting… {share:.0%}")

    def _cancel(self) -> None:
        self._closed = True
        self._task.cancel()

    def _show(self, counts: dict[Band, Count]) -> None:
        figures = {band.value: astuple(count) for band, count in counts.items()}
        figures["Total"] = tuple(map(sum, zip(*figures.values(), strict=True)))
        for name, numbers in figures.items():
            self.lines.append([name, *map(str, numbers)])
            item = QTreeWidgetItem(self.list, [name, *(f"{number:,}" for number in numbers)])
            for place in (1, 2, 3):
                for cell in (item, self.list.headerItem()):
                    cell.setTextAlignment(place, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._news.setText("Source words; characters without spaces.")
