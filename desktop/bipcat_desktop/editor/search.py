"""Filtering the grid, and find and replace."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QWidget

from bipcat import Content
from bipcat_desktop.assist.words import CODE, flat
from bipcat_desktop.documents import Segment
from bipcat_desktop.editor.view.controls import button, field, named, row
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.view.rows import Remarks
from bipcat_desktop.editor.work.job import Job, draft, is_finished, is_open, shown_target
from bipcat_desktop.editor.work.worker import Worker
from bipcat_desktop.headless.opening import counted

_FILTERED_AT_ONCE = 2000
"""Segments. Up to here it takes less time than a keystroke does, so the next key finds the new rows."""

_REPLACED_AT_ONCE = 1000

_KINDS: dict[str, Callable[[Job, Segment], object]] = {
    "All segments": lambda job, segment: True,
    "Open": lambda job, segment: is_open(segment),
    "Machine drafts": lambda job, segment: segment.machine,
    "Confirmed": lambda job, segment: is_finished(segment),
    "Locked": lambda job, segment: segment.locked,
    "With notes": lambda job, segment: segment.notes,
    "Repetitions": Job.is_repeated,
}


def _pattern(text: str, *, match_case: bool = False) -> re.Pattern[str] | None:
    """Finds the text itself, also with tags inside it or with another kind of space or apostrophe."""
    letters = (
        "['’]" if char in "'’" else "[ \u00a0\u202f]" if char == " " else re.escape(char) for char in text
    )
    return re.compile(f"{CODE}*".join(letters), 0 if match_case else re.IGNORECASE) if text else None


def _remarks(pattern: re.Pattern[str] | None, job: Job, index: int) -> Remarks:
    def marks(content: Content) -> tuple[Mark, ...]:
        return (
            tuple(Mark(*found.span(), "found") for found in pattern.finditer(flat(content)))
            if pattern
            else ()
        )

    return Remarks(marks(job.segments[index].source), marks(job.target(index)))


def _holds(pattern: re.Pattern[str], segment: Segment) -> bool:
    return any(pattern.search(flat(content)) for content in (segment.source, shown_target(segment)))


def _replaced(old: Content, pattern: re.Pattern[str], text: str) -> Content:
    """Tags inside what is found are kept, after the new text."""
    new = old
    for found in reversed(list(pattern.finditer(flat(old)))):
        start, end = found.span()
        new = Content(new[:start], text, *old[start:end].codes, new[end:])
    return new


class Filter(QWidget):
    """A row that stops fitting while it is edited stays until the filter is changed."""

    def __init__(self, grid: Grid, worker: Worker) -> None:
        super().__init__()
        self._grid, self._worker = grid, worker
        self._pattern: re.Pattern[str] | None = None
        self.text = field("Filter source and target")
        self.text.setMinimumWidth(220)
        self.kind = named(QComboBox(), "Segments to show")
        self.kind.addItems(list(_KINDS))
        self.setLayout(row(self.text, self.kind))
        self._pause = QTimer(self, singleShot=True, interval=200)
        self._pause.timeout.connect(self._apply)
        self.text.textChanged.connect(lambda: self._pause.start())
        self.text.returnPressed.connect(lambda: self._apply(finish=True))
        self.kind.currentIndexChanged.connect(lambda: self._apply())
        grid.painter.remarkers.append(lambda index: _remarks(self._pattern, grid.job, index))

    def begin(self) -> None:
        self.text.setFocus()
        self.text.selectAll()

    def apply_at_once(self) -> None:
        self._apply(at_once=True)

    def _apply(self, *, at_once: bool = False, finish: bool = False) -> None:
        def select() -> list[int]:
            fitting = ((index, each) for index, each in enumerate(job.segments) if fits(job, each))
            return [index for index, each in fitting if not pattern or _holds(pattern, each)]

        def show(indexes: list[int]) -> None:
            self._pattern = pattern
            self._grid.show_only(indexes)
            if finish:
                self._grid.target.setFocus()

        self._pause.stop()
        job, fits, pattern = self._grid.job, _KINDS[self.kind.currentText()], _pattern(self.text.text())
        if at_once or len(job.segments) <= _FILTERED_AT_ONCE:
            self._worker.cancel("filter")
            show(select())
        else:
            self._worker.submit(select, show, topic="filter")


class FindBar(QFrame):
    """It finds on both sides of the rows that are shown, and replaces in targets that can be edited."""

    def __init__(self, grid: Grid, tell: Callable[[str], object]) -> None:
        super().__init__()
        self._grid, self._job, self._tell = grid, grid.job, tell
        self.sought, self.replacement = field("Find"), field("Replace with")
        self.match_case = named(QCheckBox("Match case"), "Match case")
        self.setProperty("role", "bar")
        self.setLayout(
            row(
                self.sought,
                self.replacement,
                self.match_case,
                button("Next", self.find_next),
                button("Replace", self.replace),
                button("Replace all", self.replace_all),
                button("Close", self.end),
                margins=(10, 6),
            )
        )
        self.hide()
        self.sought.textChanged.connect(lambda: grid.refresh())
        self.match_case.toggled.connect(lambda: grid.refresh())
        self.sought.returnPressed.connect(self.find_next)
        self.replacement.returnPressed.connect(self.replace)
        grid.painter.remarkers.append(lambda index: _remarks(self._shown_pattern, self._job, index))

    @property
    def _pattern(self) -> re.Pattern[str] | None:
        return _pattern(self.sought.text(), match_case=self.match_case.isChecked())

    @property
    def _shown_pattern(self) -> re.Pattern[str] | None:
        return None if self.isHidden() else self._pattern

    def begin(self) -> None:
        self.show()
        self.sought.setText(self._grid.target.selection().text or self.sought.text())
        self.sought.setFocus()
        self.sought.selectAll()
        self._grid.refresh()

    def end(self) -> None:
        self._grid.target.setFocus()
        self.hide()
        self._grid.refresh()

    def find_next(self) -> None:
        grid, pattern = self._grid, self._pattern
        if not pattern or (row := grid.rows.row_of(grid.index)) is None:
            self.begin()
            return
        start = len(grid.target.before_cursor()) + len(grid.target.selection())
        if not (found := pattern.search(flat(grid.target.content), start)):
            indexes = grid.rows.indexes
            order = chain(indexes[row + 1 :], indexes[: row + 1])
            index = next((index for index in order if _holds(pattern, self._job.segments[index])), None)
            if index is None:
                self._tell("Not found.")
                return
            grid.activate(index)
            found = pattern.search(flat(grid.target.content))
        if found:
            grid.target.select(*found.span())

    def replace(self) -> None:
        pattern, selection = self._pattern, self._grid.target.selection()
        if pattern and pattern.fullmatch(flat(selection)):
            self._grid.target.insert(Content(self.replacement.text(), *selection.codes))
        self.find_next()

    def replace_all(self) -> None:
        if not (pattern := self._pattern):
            return
        indexes, text, series, counts = self._grid.rows.indexes, self.replacement.text(), object(), []

        def steps() -> Iterator[None]:
            for start in range(0, len(indexes), _REPLACED_AT_ONCE):
                versions = {}
                for index in indexes[start : start + _REPLACED_AT_ONCE]:
                    if (new := _replaced(old := self._job.target(index), pattern, text)) != old:
                        versions[index] = draft(new)
                counts.append(self._job.change(versions, series))
                self._tell(f"Replacing… {start / len(indexes):.0%}")
                yield

        self._job.patience.bear(steps())
        self._tell(f"Replaced in {counted(sum(counts), 'segment')}, to be confirmed again.")
