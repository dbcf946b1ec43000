"""The grid's model, and the painting of rows that are not being edited. Only rows in sight cost anything."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QFont, QPainter
from PySide6.QtWidgets import QAbstractItemDelegate, QStyleOptionViewItem

from bipcat import Content
from bipcat_desktop.documents import Segment, State
from bipcat_desktop.editor.view.controls import tooltip
from bipcat_desktop.editor.view.page import Mark, Page
from bipcat_desktop.editor.view.theme import colours, icon
from bipcat_desktop.editor.work.job import Job

NUMBER, SOURCE, TARGET, STATE = range(4)
PADDING = 4
"""Round a cell's text: room for the border of the live texts, so that nothing moves when a row turns active."""

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_ROWS_KEPT = 200


class Remarks(NamedTuple):
    """What a part of the editor has to show in a row."""

    source: tuple[Mark, ...] = ()
    target: tuple[Mark, ...] = ()
    faults: tuple[str, ...] = ()


def state_name(segment: Segment) -> str:
    return "locked" if segment.locked else "machine" if segment.machine else segment.state.name.lower()


class SegmentModel(QAbstractTableModel):
    def __init__(self, job: Job, languages: tuple[str, str]) -> None:
        super().__init__()
        self.job = job
        self.indexes: Sequence[int] = range(len(job.segments))
        """The segment in each row, in order."""
        self._titles = ("#", f"Source · {languages[0]}", f"Target · {languages[1]}", "")

    def show(self, indexes: Sequence[int]) -> None:
        self.beginResetModel()
        self.indexes = indexes
        self.endResetModel()

    def row_of(self, index: int) -> int | None:
        row = bisect_left(self.indexes, index)
        return row if row < len(self.indexes) and self.indexes[row] == index else None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.indexes)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        wanted = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return self._titles[section] if wanted else None

    def data(self, place: Index, role: int = 0) -> str | None:
        """Plain text, for screen readers and tooltips."""
        if not place.isValid():
            return None
        index = self.indexes[place.row()]
        segment = self.job.segments[index]
        state = state_name(segment).replace("machine", "machine draft").capitalize()
        if role == Qt.ItemDataRole.ToolTipRole and place.column() == STATE:
            return tooltip(state)
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole):
            return (str(index + 1), segment.source.text, segment.target.text, state)[place.column()]
        return None


class Cell(NamedTuple):
    text: Page
    footer: Page | None
    """The client's notes under a source, or the checks' findings under a target."""

    def heights(self, width: int) -> tuple[int, int]:
        for page in self:
            if page and page.textWidth() != width - 2 * PADDING:
                page.setTextWidth(width - 2 * PADDING)
        below = round(self.footer.size().height()) if self.footer else 0
        return round(self.text.size().height()) + 2 * PADDING, below


class RowPainter(QAbstractItemDelegate):
    def __init__(self, model: SegmentModel, right_to_left: tuple[bool, bool]) -> None:
        super().__init__()
        self.font = QFont()
        self.active = -1
        self.typing = False
        """Findings would only nag about a sentence that is still being typed."""
        self.remarkers: list[Callable[[int], Remarks]] = []
        self._model = model
        self._right_to_left = right_to_left
        self._cells: dict[int, dict[int, Cell]] = {}

    def forget(self, indexes: Sequence[int] | None = None) -> None:
        for index in list(self._cells) if indexes is None else indexes:
            self._cells.pop(index, None)

    def remarks(self, index: int) -> Remarks:
        each = [remarker(index) for remarker in self.remarkers]
        return Remarks(*(sum(parts, ()) for parts in zip(*each, strict=True)))

    def cells(self, index: int) -> dict[int, Cell]:
        if index not in self._cells:
            if len(self._cells) >= _ROWS_KEPT:
                del self._cells[next(iter(self._cells))]
            job, remarks = self._model.job, self.remarks(index)
            segment = job.segments[index]
            faults = () if self.typing and index == self.active else remarks.faults
            self._cells[index] = {
                SOURCE: self._cell(0, segment.source, segment, remarks.source, segment.notes),
                TARGET: self._cell(1, job.target(index), segment, remarks.target, faults),
            }
        return self._cells[index]

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, place: Index) -> None:
        index, column, box, tones = self._model.indexes[place.row()], place.column(), option.rect, colours()
        segment, active = self._model.job.segments[index], index == self.active
        painter.save()
        painter.fillRect(
            box, QColor(tones.active if active else tones.paper if segment.editable else tones.window)
        )
        painter.fillRect(box.left(), box.bottom(), box.width(), 1, QColor(tones.line))
        first_line = QRect(box.left(), box.top() + PADDING + 6, box.width(), option.fontMetrics.height())
        if column == NUMBER:
            painter.setPen(QColor(tones.accent if active else tones.grey))
            painter.drawText(first_line.adjusted(10, 0, 0, 2), Qt.AlignmentFlag.AlignBottom, str(index + 1))
            if active:
                painter.fillRect(box.left(), box.top(), 3, box.height() - 1, QColor(tones.accent))
        elif column == STATE and (name := state_name(segment)) != "open":
            finished = segment.state >= State.CONFIRMED and not segment.locked
            spot = QRect(box.center().x() - 8, first_line.center().y() - 7, 16, 16)
            icon(name, tones.good if finished else tones.muted).paint(painter, spot)
        elif column in (SOURCE, TARGET):
            cell = self.cells(index)[column]
            _, below = cell.heights(box.width())
            painter.translate(box.left() + PADDING, box.top() + PADDING)
            if not active:
                cell.text.paint(painter, tones.ink if segment.editable else tones.muted)
            if cell.footer:
                name, ink = ("note", tones.muted) if column == SOURCE else ("warning", tones.doubt)
                painter.translate(0, box.height() - below - 2 * PADDING)
                icon(name, ink).paint(painter, QRect(6, 1, 13, 13))
                cell.footer.paint(painter, ink)
        painter.restore()

    def _cell(
        self, side: int, content: Content, segment: Segment, marks: Sequence[Mark], lines: Sequence[str]
    ) -> Cell:
        text = Page(self.font, right_to_left=self._right_to_left[side])
        text.fill(content, segment.source, marks)
        if not lines:
            return Cell(text, None)
        small = QFont(self.font)
        small.setPointSizeF(small.pointSizeF() * 0.82)
        footer = Page(small)
        footer.fill(Content("\n".join(dict.fromkeys(lines))), Content())
        frame = footer.rootFrame().frameFormat()
        frame.setTopMargin(0)
        frame.setBottomMargin(3)
        frame.setLeftMargin(24)
        footer.rootFrame().setFrameFormat(frame)
        return Cell(text, footer)
