"""What the checks find, in the rows and in a list. They never stop a confirmation."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from bipcat import Content, Span
from bipcat.command import describe
from bipcat_desktop.assist import Finding, Kind, dictionary_folder
from bipcat_desktop.editor.view.controls import choose, column, label, table, tooltip
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.view.rows import Remarks
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.headless.opening import counted

_FINDINGS_LISTED = 500
_CORRECTIONS = 6
_CHECKED_AT_ONCE = 50


class ChecksPanel(QWidget):
    """The whole job is checked only while the list is in sight."""

    def __init__(self, grid: Grid, aids: Aids, tell: Callable[[str], object]) -> None:
        super().__init__()
        self._grid, self._job, self._aids, self._tell = grid, grid.job, aids, tell
        self._found: dict[int, list[Finding]] | None = None
        self._stale: set[int] = set()
        self.listed: list[tuple[int, Finding]] = []
        self.summary = label("", "muted", wrap=True)
        self.list = table("Findings", ["#", "Finding"])
        self.list.setColumnWidth(0, self.fontMetrics().horizontalAdvance(f"{len(self._job.segments)}") + 28)
        self.list.itemActivated.connect(self._go)
        self.setLayout(column(self.list, self.summary, margins=(8, 8)))
        grid.painter.remarkers.append(self._remark)
        self._job.changed.connect(self._note_changes)
        for signal in (grid.activated_segment, self._job.confirmed):
            signal.connect(self._catch_up)
        for signal in (aids.checks_changed, self._job.reshaped):
            signal.connect(self.check_job)

    def check_job(self) -> None:
        self._found = None
        self._aids.loader.cancel("checks")
        if not self.isVisible():
            return
        self._stale.clear()
        self.summary.setText("Checking…")
        checker, segments = self._aids.checker, list(self._job.segments)
        found: dict[int, list[Finding]] = {}

        def check() -> Iterator[float]:
            for index, findings in enumerate(checker.check_all(segments)):
                if findings:
                    found[index] = findings
                if index % _CHECKED_AT_ONCE == 0:
                    yield index / len(segments)
            yield 1

        def report(share: float) -> None:
            self.summary.setText(f"Checking… {share:.0%}")
            if share == 1:
                self._take(found)

        self._aids.loader.submit(check, report, topic="checks")

    def correct_spelling(self) -> None:
        """Offers corrections for the active segment's first unknown word."""
        index, target, speller = self._grid.index, self._grid.target, self._aids.speller
        findings = self._aids.findings(index) if index >= 0 else []
        span = next((each.span for each in findings if each.kind is Kind.SPELLING), None)
        if not (speller and span):
            self._tell("No spelling to correct in this segment." if speller else self._lack_of_dictionary())
            return
        content = target.content
        word = content[span.start : span.end]

        def offer(corrections: list[str]) -> None:
            if (index, content) == (self._grid.index, target.content):
                target.select(*span)
                choices: dict[str, Callable[[], object]] = {
                    each: partial(target.insert, Content(each, *word.codes))
                    for each in corrections[:_CORRECTIONS]
                }
                choose(
                    target,
                    choices | {f"Add “{word.text}” to the dictionary": partial(self._accept, word.text)},
                )

        self._aids.lookups.submit(partial(speller.suggest, word.text), offer, topic="spelling")

    def showEvent(self, event: QShowEvent) -> None:
        if self._found is None:
            self.check_job()
        self._catch_up()

    def _accept(self, word: str) -> None:
        try:
            self._aids.resources.accept_word(word)
        except OSError as error:
            self._aids.failed.emit(describe(error))
        self._aids.checks_changed.emit()

    def _lack_of_dictionary(self) -> str:
        language = self._aids.languages[1]
        return f"Spelling is not checked: put a Hunspell dictionary for {language} in {dictionary_folder()}"

    def _remark(self, index: int) -> Remarks:
        findings = self._aids.findings(index)
        marks = tuple(Mark(*each.span, "fault") for each in findings if each.span)
        return Remarks(target=marks, faults=tuple(each.message for each in findings))

    def _note_changes(self, indexes: list[int]) -> None:
        self._stale.update(indexes)

    def _take(self, found: dict[int, list[Finding]]) -> None:
        self._found = found
        self._list()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._found is None or not self.isVisible():
            return
        affected = self._stale.union(*map(self._job.repetitions, islice(self._stale, _CHECKED_AT_ONCE)))
        self._stale.clear()
        if len(affected) > _CHECKED_AT_ONCE:
            self.check_job()
            return
        fresh = {index: self._aids.findings(index) for index in affected}
        if any(findings != self._found.get(index, []) for index, findings in fresh.items()):
            self._found.update(fresh)
            self._list()

    def _list(self) -> None:
        found = self._found or {}
        in_order = ((index, each) for index in sorted(found) for each in found[index])
        self.listed = list(islice(in_order, _FINDINGS_LISTED))
        place = self.list.currentIndex().row()
        self.list.clear()
        for index, finding in self.listed:
            item = QTreeWidgetItem(self.list, [str(index + 1), f"{finding.kind.value}: {finding.message}"])
            item.setToolTip(1, tooltip(finding.message))
        if current := self.list.topLevelItem(min(max(place, 0), len(self.listed) - 1)):
            self.list.setCurrentItem(current)
        total = sum(map(len, found.values()))
        summary = f"{counted(total, 'finding')}." if total else "Nothing found."
        if total > len(self.listed):
            summary += f" The first {len(self.listed)} are listed."
        self.summary.setText(summary if self._aids.speller else f"{summary} {self._lack_of_dictionary()}")

    def _go(self, item: QTreeWidgetItem) -> None:
        index, finding = self.listed[self.list.indexOfTopLevelItem(item)]
        self._grid.activate(index)
        end = len(self._grid.target.content)
        self._grid.target.select(*(finding.span or Span(end, end)))
        self._grid.target.setFocus()
