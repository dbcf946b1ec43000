"""Commands on the active segment, and moving between segments."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import chain

from PySide6.QtWidgets import QInputDialog

from bipcat import BipcatError, Code, CodeKind, Content
from bipcat.command import describe
from bipcat_desktop.editor.view.controls import Commands
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.work.job import is_open
from bipcat_desktop.headless.opening import counted

_ROWS_IN_A_PAGE = 8


class Editing:
    def __init__(self, grid: Grid, tell: Callable[[str], object]) -> None:
        self._grid, self._job, self._target, self._tell = grid, grid.job, grid.target, tell

    @property
    def commands(self) -> Commands:
        step = self._grid.step
        commands: Commands = {
            "confirm": self.confirm,
            "copy_source": lambda: self.replace_target(self._grid.source.content),
            "insert_tag": self.insert_tag,
            "no_break_space": partial(self._target.insert, Content("\u00a0")),
            "line_break": partial(self._target.insert, Content("\n")),
            "undo": lambda: self.go(self._job.undo()),
            "redo": lambda: self.go(self._job.redo()),
            "next_open": self.next_open,
            "next": partial(step, 1),
            "previous": partial(step, -1),
            "page_down": partial(step, _ROWS_IN_A_PAGE),
            "page_up": partial(step, -_ROWS_IN_A_PAGE),
            "first": lambda: step(-len(self._job.segments)),
            "last": lambda: step(len(self._job.segments)),
            "go_to": self.ask_where,
        }
        if self._job.document.can_split:
            commands |= {"split": self.split, "merge": self.merge}
        return commands

    def go(self, index: int | None) -> None:
        if index is not None:
            self._grid.activate(index)
            self._target.setFocus()

    def confirm(self) -> None:
        if (index := self._grid.index) < 0:
            return
        if self._job.segments[index].editable:
            if not self._target.content:
                self._tell("There is nothing to confirm yet: grey text counts once it is taken.")
                return
            self._target.drop_loose_space()
            if repetitions := self._job.confirm(index):
                self._tell(f"Filled in {counted(repetitions, 'repetition')}.")
        self.next_open()

    def next_open(self) -> None:
        """Among the rows that the filter shows, going round to the start."""
        indexes, row = self._grid.rows.indexes, self._grid.rows.row_of(self._grid.index) or 0
        rows = chain(range(row + 1, len(indexes)), range(row + 1)) if self._job.open_count and indexes else ()
        found = next((indexes[row] for row in rows if is_open(self._job.segments[indexes[row]])), None)
        if found is None:
            self._tell("No segment here is open." if self._job.open_count else "Every segment is confirmed.")
            self._grid.step(1)
        self.go(found)

    def ask_where(self) -> None:
        dialog = QInputDialog(self._grid)
        dialog.setWindowTitle("Go to segment")
        dialog.setLabelText("Segment &number:")
        dialog.setIntRange(1, len(self._job.segments))
        dialog.setIntValue(self._grid.index + 1)
        dialog.intValueSelected.connect(lambda number: self.go(number - 1 if self._job.segments else None))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def replace_target(self, content: Content) -> None:
        if self._grid.index >= 0 and not self._target.isReadOnly():
            self._target.selectAll()
            self._target.insert(content)
            self._target.setFocus()

    def insert_tag(self) -> None:
        """The first code that the target lacks. A pair goes round the selection, if there is one."""
        lacking = Counter(self._grid.source.content.codes) - Counter(self._target.content.codes)
        if not lacking:
            self._tell("The target has all of the source's tags.")
            return
        code, selection = next(iter(lacking)), self._target.selection()
        closing = Code(CodeKind.CLOSE, code.id)
        if selection and code.kind is CodeKind.OPEN and closing in lacking:
            self._target.insert(Content(code, selection, closing))
        else:
            self._target.insert(Content(selection, code))
        self._target.setFocus()

    def split(self) -> None:
        if position := len(self._grid.source.before_cursor()):
            self._reshape(partial(self._job.document.split, self._grid.index, position))
        else:
            self._tell("Put the cursor in the source where it is to be split, and ask again.")
            self._grid.source.setFocus()

    def merge(self) -> None:
        self._reshape(partial(self._job.document.merge, self._grid.index))

    def _reshape(self, operation: Callable[[], object]) -> None:
        try:
            if self._grid.index >= 0:
                self._job.reshape(operation)
        except (BipcatError, OSError) as error:
            self._tell(describe(error))
        self._target.setFocus()
