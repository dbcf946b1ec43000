"""Fuzzy matches for the active segment, and the concordance."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QWidget

from bipcat import Content
from bipcat_desktop import documents
from bipcat_desktop.assist import Change, Entry, Hit, Match, Side
from bipcat_desktop.editor.editing import Editing
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.panels.cards import Card, Cards
from bipcat_desktop.editor.view.controls import (
    Commands,
    ShortLabel,
    column,
    field,
    menu_text,
    named,
    pick_file,
    row,
)
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.headless.opening import counted

_MATCHES = 5
_HITS = 50


def _origin(entry: Entry) -> str:
    return Path(entry.origin).name or entry.document_id.rpartition("#")[0] or "Confirmed work"


class MatchesPanel(QWidget):
    def __init__(
        self, grid: Grid, aids: Aids, editing: Editing, keymap: Keymap, tell: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._tell = tell
        self._grid, self._aids, self._editing, self._keymap = grid, aids, editing, keymap
        self.list = Cards("Matches", grid.right_to_left)
        self.list.itemActivated.connect(lambda item: self.use(self.list.row(item)))
        self._size = ShortLabel()
        self._size.setProperty("role", "muted")
        self.menu = QMenu(self)
        self.menu.aboutToShow.connect(self._fill_menu)
        memories = named(QPushButton("Memories"), "Memories")
        memories.setMenu(self.menu)
        self.setLayout(column(self.list, row(self._size, memories), margins=(8, 8)))
        grid.activated_segment.connect(self._look_up)
        aids.memory_changed.connect(self._look_up)

    @property
    def commands(self) -> Commands:
        return {f"match_{place + 1}": partial(self.use, place) for place in range(_MATCHES)}

    def use(self, place: int) -> None:
        if place < len(self.list.cards):
            self._editing.replace_target(self.list.cards[place].target)

    def _look_up(self) -> None:
        self.list.show_cards([])  # the last segment's matches must not be used for this one
        self._size.setText(f"{counted(len(self._aids.memory), 'segment')} in memory")
        self._aids.lookups.cancel("matches")
        if self._grid.index < 0:
            return
        memory, job = self._aids.memory, self._grid.job
        segment = job.segments[self._grid.index]

        def find() -> list[Match]:
            matches = memory.matches(segment.source, limit=_MATCHES + 1)
            own = job.id, segment.id
            return [match for match in matches if (match.entry.document_id, match.entry.segment_id) != own]

        self._aids.lookups.submit(find, self._show, topic="matches")

    def _show(self, matches: list[Match]) -> None:
        cards = [self._card(number, match) for number, match in enumerate(matches[:_MATCHES], 1)]
        self.list.show_cards(cards, "No match in the memory.")

    def _card(self, number: int, match: Match) -> Card:
        text, marks = "", []
        for edit in match.diff:
            if edit.change is not Change.SAME:
                marks.append(Mark(len(text), len(text) + len(edit.text), edit.change.value))
            text += edit.text
        heading = f"{self._keymap.shown(f'match_{number}')} · {_origin(match.entry)}"
        return Card(f"{match.score}%", heading, Content(text), match.target, marks)

    def _export(self, path: Path) -> None:
        self._aids.export(path, lambda count: self._tell(f"Wrote {counted(count, 'segment')} to {path}"))

    def _fill_menu(self) -> None:
        self.menu.clear()
        self.menu.addAction("Add a memory…").triggered.connect(
            lambda: pick_file(self, "Add a memory", documents.MEMORY_SUFFIXES, self._aids.attach)
        )
        name = self._grid.job.path.with_name("Confirmed work.tmx")
        self.menu.addAction("Export confirmed work…").triggered.connect(
            lambda: pick_file(self, "Export confirmed work", [".tmx"], self._export, save_as=name)
        )
        for path in self._aids.resources.memories:
            action = self.menu.addAction(f"Stop using {menu_text(path.name)}")
            action.triggered.connect(lambda _=False, path=path: self._aids.detach(path))


class ConcordancePanel(QWidget):
    def __init__(self, grid: Grid, aids: Aids) -> None:
        super().__init__()
        self._grid, self._aids = grid, aids
        self.phrase = field("Words to look up")
        self.side = named(QComboBox(), "Side to search")
        self.side.addItems([f"In {side.value}s" for side in Side])
        self.list = Cards("Concordance", grid.right_to_left)
        self.setLayout(column(row(self.phrase, self.side), self.list, margins=(8, 8)))
        self.phrase.textChanged.connect(self._search)
        self.side.currentIndexChanged.connect(self._search)
        aids.memory_changed.connect(self._search)
        self._search()

    def look_up_selection(self) -> None:
        """With words selected, the keyboard stays where it is."""
        texts = [self._grid.source, self._grid.target]
        selected = sorted(
            (text for text in texts if text.selection().text), key=lambda text: not text.hasFocus()
        )
        if selected:
            self.side.setCurrentIndex(texts.index(selected[0]))
            self.phrase.setText(selected[0].selection().text.strip())
            self._search()
        else:
            self.phrase.setFocus()
            self.phrase.selectAll()

    def _search(self) -> None:
        phrase, side = self.phrase.text(), list(Side)[self.side.currentIndex()]

        def show(hits: list[Hit]) -> None:
            cards = []
            for entry, spans in hits:
                marks = [Mark(*span, "found") for span in spans]
                sides = (marks, []) if side is Side.SOURCE else ([], marks)
                cards.append(Card("", _origin(entry), entry.source, entry.target, *sides))
            advice = "Select words in the source or the target to see how they were translated before."
            self.list.show_cards(cards, "Not in the memory." if phrase.strip() else advice)

        search = partial(self._aids.memory.concordance, phrase, side, limit=_HITS)
        self._aids.lookups.submit(search, show, topic="concordance")
