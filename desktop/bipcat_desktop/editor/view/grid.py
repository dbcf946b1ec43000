"""The grid of segments, with the live source, target and prompt laid over its active row."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import takewhile

from PySide6.QtCore import QLocale, QPoint, Qt, Signal
from PySide6.QtGui import QFont, QFontMetrics, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QTableView

from bipcat import Content
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.view.prompt import Prompt
from bipcat_desktop.editor.view.rows import NUMBER, PADDING, SOURCE, STATE, TARGET, RowPainter, SegmentModel
from bipcat_desktop.editor.view.text import SegmentText, TargetText
from bipcat_desktop.editor.work.job import Job

_ROWS_FITTED_ABOVE = 4
"""So that rows already have their height when they scroll in from the top, and nothing jumps."""


def reads_right_to_left(language: str) -> bool:
    return QLocale(language).textDirection() == Qt.LayoutDirection.RightToLeft


def _end_of_change(old: Content, new: Content) -> int:
    pairs = zip(reversed(list(old)), reversed(list(new)), strict=False)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return len(new) if new.startswith(old) or old.startswith(new) else len(new) - shared


class Grid(QTableView):
    activated_segment = Signal()
    typed = Signal()
    """The translator has changed the target by one key, paste or accepted suggestion."""
    replaced = Signal()
    """Something else has changed it, such as undo."""

    def __init__(self, job: Job, languages: tuple[str, str], keymap: Keymap) -> None:
        super().__init__()
        self.job = job
        self.right_to_left = reads_right_to_left(languages[0]), reads_right_to_left(languages[1])
        self.rows = SegmentModel(job, languages)
        self.painter = RowPainter(self.rows, self.right_to_left)
        self.source, self.target = SegmentText("source", keymap), TargetText(keymap)
        self.prompt = Prompt(keymap)
        self._tallest = 0
        self._fitting = False
        for widget in (self.source, self.target, self.prompt):
            widget.setParent(self.viewport())
        self._set_up_table()
        for text in (self.source, self.target):
            text.stepped.connect(self.step)
        self.source.refused.connect(self._type_in_target)
        self.target.moved.connect(self._follow_cursor)
        self.target.edited.connect(self._take_edit)
        self.target.resized.connect(self._make_room)
        job.changed.connect(self._show_changes)

    @property
    def index(self) -> int:
        """The active segment; -1 while none is shown."""
        return self.painter.active

    def dress(self, font: QFont) -> None:
        """Takes up a new font or theme."""
        self.painter.font = font
        self.source.dress(font, right_to_left=self.right_to_left[0])
        self.target.dress(font, right_to_left=self.right_to_left[1])
        self.prompt.dress()
        self.verticalHeader().setDefaultSectionSize(QFontMetrics(font).height() + 12 + 2 * PADDING)
        self.setColumnWidth(NUMBER, self.fontMetrics().horizontalAdvance(f"{len(self.job.segments):02}") + 18)
        self.painter.forget()
        if self.index >= 0:
            self._load(len(self.target.before_cursor()))
            self.replaced.emit()
        self.fit()

    def show_only(self, indexes: Sequence[int], near: int | None = None) -> None:
        """Filters the rows, and stays at the active segment or the nearest after it."""
        near = self.index if near is None else near
        self.painter.active = -1
        self.painter.forget()
        self.rows.show(indexes)
        if indexes:
            self.activate(indexes[min(bisect_left(indexes, near), len(indexes) - 1)])
        else:
            self.fit()
            self.activated_segment.emit()

    def activate(self, index: int) -> None:
        if self.rows.row_of(index) is None:  # undo or a search has led out of the filter
            self.show_only(sorted([*self.rows.indexes, index]), index)
            return
        if index != self.index:
            self.painter.forget([self.index])
            self.painter.active, self.painter.typing = index, False
            self._load(len(self.job.target(index)))
            self.activated_segment.emit()
        self.reveal()

    def step(self, rows: int) -> None:
        if (row := self.rows.row_of(self.index)) is not None:
            self.activate(self.rows.indexes[min(max(row + rows, 0), len(self.rows.indexes) - 1)])

    def refresh(self, indexes: Sequence[int] | None = None) -> None:
        """Asks for the rows' remarks again."""
        self.painter.forget(indexes)
        if self.index >= 0:
            self._mark_live_texts()
        self.fit()
        self.viewport().update()

    def reveal(self) -> None:
        """Scrolls as little as will show the active row with some context."""
        if (row := self.rows.row_of(self.index)) is None:
            return
        self._fitting = True
        bar, room = self.verticalScrollBar(), self.viewport().height()
        self._fit_rows(range(row, -1, -1), room)
        self._fit_rows(range(row + 1, len(self.rows.indexes)), room // 4)
        self.updateGeometries()
        top, height = self.verticalHeader().sectionPosition(row), self.rowHeight(row)
        if height > room:
            self._place_live_texts()
            top, height = top + self.target.cursorRect().top(), self.target.cursorRect().height()
        context = max(min((room - height) // 2, room // 4), 0)
        bar.setValue(min(max(bar.value(), top + height + context - room), top - context))
        self._fitting = False
        self.fit()
        self.viewport().update()

    def fit(self) -> None:
        """Gives the rows in sight their heights, without moving the first of them."""
        if self._fitting:
            return
        self._fitting = True
        if (first := self.rowAt(0)) >= 0:
            header, offset = self.verticalHeader(), self.rowViewportPosition(first)
            length, position = header.length(), header.sectionPosition(first)
            for row in range(max(first - _ROWS_FITTED_ABOVE, 0), first):
                self._fit_row(row)
            self._fit_rows(range(first, len(self.rows.indexes)), self.viewport().height() - offset)
            if (length, position) != (header.length(), header.sectionPosition(first)):
                self.updateGeometries()
                self.verticalScrollBar().setValue(header.sectionPosition(first) - offset)
        self._place_live_texts()
        self._fitting = False

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        in_sight = self.target.geometry().intersects(self.viewport().rect())
        super().resizeEvent(event)
        self._rewrap()
        if in_sight:
            self.reveal()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not (place := self.indexAt(event.position().toPoint())).isValid():
            return
        spot = event.position().toPoint() - self.visualRect(place).topLeft()
        self.activate(self.rows.indexes[place.row()])
        text = self.source if place.column() == SOURCE else self.target
        if place.column() in (SOURCE, TARGET):
            text.setTextCursor(text.cursorForPosition(spot - QPoint(PADDING, PADDING)))
        self.target.setFocus()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        event.ignore()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return QFrame.focusNextPrevChild(self, forward)

    def _set_up_table(self) -> None:
        self.setModel(self.rows)
        self.setItemDelegate(self.painter)
        self.setAccessibleName("Segments")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setShowGrid(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(
            Qt.ScrollBarPolicy.ScrollBarAlwaysOn
        )  # or its coming would rewrap text
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAutoScroll(False)
        self.verticalScrollBar().setSingleStep(24)
        self.verticalHeader().hide()
        header = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionsClickable(False)
        header.setMinimumSectionSize(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        for column in (SOURCE, TARGET):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(STATE, 30)
        header.sectionResized.connect(self._rewrap)

    def _rewrap(self) -> None:
        self._place_live_texts()
        self._tallest = 0
        self.fit()

    def _type_in_target(self, char: str) -> None:
        self.target.setFocus()
        self.target.insert(Content(char))

    def _follow_cursor(self) -> None:
        """For a row that is taller than the window, or has been scrolled away."""
        spot = self.target.cursorRect().translated(self.target.pos())
        if spot.top() < 0 or spot.bottom() > self.viewport().height():
            self.reveal()

    def _load(self, cursor: int) -> None:
        segment = self.job.segments[self.index]
        self._tallest = 0
        self.source.show_content(segment.source, segment.source, 0)
        self.target.set_editable(segment.editable)
        self.target.show_content(self.job.target(self.index), segment.source, cursor)
        self.target.setAccessibleName(f"Target of segment {self.index + 1}: {segment.source.text}")
        self._mark_live_texts()

    def _mark_live_texts(self) -> None:
        remarks = self.painter.remarks(self.index)
        end = len(self.target.content) if self.painter.typing else -1
        self.source.set_marks("remarks", remarks.source)
        self.target.set_marks("remarks", [mark for mark in remarks.target if mark.end != end])

    def _take_edit(self) -> None:
        self.painter.typing = True
        self.job.type(self.index, self.target.content)
        self.typed.emit()
        self._follow_cursor()

    def _show_changes(self, indexes: list[int]) -> None:
        if self.index in indexes and (target := self.job.target(self.index)) != self.target.content:
            cursor = _end_of_change(self.target.content, target)
            self.target.show_content(target, self.source.content, cursor)
            self.replaced.emit()
        self.refresh(indexes)

    def _make_room(self) -> None:
        if self.target.wanted_height() > self.target.height():
            self.reveal()

    def _fit_rows(self, rows: range, room: int) -> None:
        for row in rows:
            if room <= 0:
                break
            room -= self._fit_row(row)

    def _fit_row(self, row: int) -> int:
        index = self.rows.indexes[row]
        sizes = [cell.heights(self.columnWidth(column)) for column, cell in self.painter.cells(index).items()]
        height = max(map(sum, sizes))
        if index == self.index:
            # The active row never shrinks, so the grey text's coming and going does not shake the rows below.
            texts = max(sizes[0][0], sizes[1][0], self.target.wanted_height() + 2 * PADDING - 2)
            self._tallest = max(self._tallest, texts)
            height = self._tallest + self.prompt.height() + max(below for _, below in sizes)
        if self.rowHeight(row) != height:
            self.setRowHeight(row, height)
        return height

    def _place_live_texts(self) -> None:
        row = self.rows.row_of(self.index)
        for widget in (self.source, self.target, self.prompt):
            widget.setVisible(row is not None)
        if row is None:
            return
        # Far from sight, the true position would pass the limit that Qt sets for a widget's.
        top, inset = max(min(self.rowViewportPosition(row), 1 << 20), -1 << 20), PADDING - 1
        for text, column in ((self.source, SOURCE), (self.target, TARGET)):
            left, width = self.columnViewportPosition(column), self.columnWidth(column)
            text.setGeometry(left + inset, top + inset, width - 2 * inset, max(self._tallest - 2 * inset, 1))
        left, width = self.columnViewportPosition(SOURCE), self.columnWidth(SOURCE) + self.columnWidth(TARGET)
        self.prompt.setGeometry(left, top + self._tallest - 2, width, self.prompt.height())
