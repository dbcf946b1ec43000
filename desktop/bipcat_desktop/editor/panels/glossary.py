"""The client's terms: those in the active segment, or those that a search finds."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem, QWidget

from bipcat import BipcatError, Content, Term
from bipcat.command import describe
from bipcat_desktop import documents
from bipcat_desktop.editor.view.controls import button, column, field, pick_file, row, table
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.view.rows import Remarks
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.headless.opening import counted

_TERMS_LISTED = 200


class GlossaryPanel(QWidget):
    def __init__(self, grid: Grid, aids: Aids, tell: Callable[[str], object]) -> None:
        super().__init__()
        self._grid, self._aids, self._tell = grid, aids, tell
        self._glossary = aids.resources.glossary
        self.terms: list[Term] = []
        self.list = table("Terms", ["Term", "Translation"])
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.source, self.target = field("Find or add a term"), field("Its translation")
        buttons = row(
            button("Add", self.add),
            button("Remove", self.remove),
            None,
            button(
                "Import…",
                lambda: pick_file(self, "Import terms", documents.GLOSSARY_SUFFIXES, self.import_file),
            ),
        )
        self.setLayout(column(self.list, row(self.source, self.target), buttons, margins=(8, 8)))
        self.list.itemActivated.connect(self._insert)
        self.source.textChanged.connect(self._list_terms)
        self.source.returnPressed.connect(self.target.setFocus)
        self.target.returnPressed.connect(self.add)
        grid.activated_segment.connect(self._list_terms)
        aids.checks_changed.connect(self._list_terms)
        grid.painter.remarkers.append(self._remark)

    def take_selection(self) -> None:
        """Fills in what is selected on both sides, and waits for Enter."""
        self.source.setText(self._grid.source.selection().text.strip())
        self.target.setText(self._grid.target.selection().text.strip())
        (self.target if self.source.text() else self.source).setFocus()

    def add(self) -> None:
        term = Term(self.source.text(), self.target.text())
        if self._change(partial(self._aids.resources.add_terms, [term])):
            self.source.clear()
            self.target.clear()
            self._grid.target.setFocus()

    def remove(self) -> None:
        if items := self.list.selectedItems():
            term = self.terms[self.list.indexOfTopLevelItem(items[0])]
            self._change(partial(self._aids.resources.remove_term, term))

    def import_file(self, path: Path) -> None:
        def add(terms: list[Term]) -> None:
            if self._change(partial(self._aids.resources.add_terms, terms)):
                self._tell(f"Imported {counted(len(terms), 'term')} from {path.name}")

        read = partial(documents.read_glossary, path, *self._aids.languages)
        self._aids.loader.submit(read, add, self._aids.failed.emit)

    def _change(self, change: Callable[[], object]) -> bool:
        try:
            change()
        except (BipcatError, OSError) as error:
            self._aids.failed.emit(describe(error))
            return False
        self._aids.checks_changed.emit()
        return True

    def _insert(self, item: QTreeWidgetItem) -> None:
        self._grid.target.insert(Content(item.text(1)))
        self._grid.target.setFocus()

    def _remark(self, index: int) -> Remarks:
        hits = self._glossary.find(self._grid.job.segments[index].source)
        return Remarks(source=tuple(Mark(*hit.span, "term") for hit in hits))

    def _list_terms(self) -> None:
        if sought := self.source.text().strip().casefold():
            terms = (term for term in self._glossary if sought in "\n".join(term).casefold())
        else:
            terms = (term for hit in self._glossary.find(self._grid.source.content) for term in hit.terms)
        self.terms = list(dict.fromkeys(islice(terms, _TERMS_LISTED)))
        self.list.clear()
        self.list.setHeaderLabels(["Found" if sought else "In this segment", "Translation"])
        self.list.addTopLevelItems([QTreeWidgetItem(list(term)) for term in self.terms])
