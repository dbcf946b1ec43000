"""Filtering the grid, and find and replace."""

import re
from collections.abc import Callable
from itertools import chain

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QWidget

from bipcat import Content
from bipcat_desktop.assist.words import CODE, flat
from bipcat_desktop.editor.view.controls import button, counted, field, named, row
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.view.rows import Remarks
from bipcat_desktop.editor.work.job import Job, draft, is_finished, is_open

_KINDS: dict[str, Callable[[Job, int], object]] = {
    "All segments": lambda job, index: True,
    "Open": lambda job, index: is_open(job.segments[index]),
    "Machine drafts": lambda job, index: job.segments[index].machine,
    "Confirmed": lambda job, index: is_finished(job.segments[index]),
    "Locked": lambda job, index: job.segments[index].locked,
    "With notes": lambda job, index: job.segments[index].notes,
    "Repetitions": lambda job, index: job.is_repeated(index),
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


def _holds(pattern: re.Pattern[str], job: Job, index: int) -> bool:
    return any(pattern.search(flat(content)) for content in (job.segments[index].source, job.target(index)))


class Filter(QWidget):
    """A row that stops fitting while it is edited stays until the filter is changed."""

    def __init__(self, grid: Grid) -> None:
        super().__init__()
        self._grid = grid
        self._pattern: re.Pattern[str] | None = None
        self.text = field("Filter source and target")
        self.text.setMinimumWidth(220)
        self.kind = named(QComboBox(), "Segments to show")
        self.kind.addItems(list(_KINDS))
        self.setLayout(row(self.text, self.kind))
        self._pause = QTimer(self, singleShot=True, interval=200)
        self._pause.timeout.connect(self.apply)
        self.text.textChanged.connect(lambda: self._pause.start())
        self.text.returnPressed.connect(self._finish)
        self.kind.currentIndexChanged.connect(self.apply)
        grid.painter.remarkers.append(lambda index: _remarks(self._pattern, grid.job, index))

    def begin(self) -> None:
        self.text.setFocus()
        self.text.selectAll()

    def apply(self) -> None:
        self._pause.stop()
        job, fits = self._grid.job, _KINDS[self.kind.currentText()]
        self._pattern = pattern = _pattern(self.text.text())
        indexes = [index for index in range(len(job.segments)) if fits(job, index)]
        self._grid.show_only([index for index in indexes if not pattern or _holds(pattern, job, index)])

    def _finish(self) -> None:
        self.apply()
        self._grid.target.setFocus()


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
            if (index := next((index for index in order if _holds(pattern, self._job, index)), None)) is None:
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
        versions = {}
        for index in self._grid.rows.indexes:
            old = target = self._job.target(index)
            for found in reversed(list(pattern.finditer(flat(old)))):
                start, end = found.span()
                target = Content(target[:start], self.replacement.text(), *old[start:end].codes, target[end:])
            if target != old:
                versions[index] = draft(target)
        self._tell(f"Replaced in {counted(self._job.change(versions), 'segment')}, to be confirmed again.")
