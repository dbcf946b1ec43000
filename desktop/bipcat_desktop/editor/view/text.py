"""The two live texts of the active segment: a source to select from, and a target with grey text."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFont,
    QHelpEvent,
    QInputMethodEvent,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QMenu, QTextEdit, QToolTip

from bipcat import Code, Content
from bipcat_desktop.assist.stored import decode, encode
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.view.controls import tooltip
from bipcat_desktop.editor.view.page import Mark, Page, style

_MIME_TYPE = "application/x-bipcat-content"
_COMMAND_KEYS = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
_SELECTABLE = Qt.TextInteractionFlag.TextSelectableByMouse | Qt.TextInteractionFlag.TextSelectableByKeyboard


class SegmentText(QTextEdit):
    stepped = Signal(int)
    """The cursor has left by the top (-1) or the bottom (1)."""
    refused = Signal(str)
    """A character was typed into text that cannot be changed."""

    def __init__(self, role: str, keymap: Keymap) -> None:
        super().__init__(acceptRichText=False, tabChangesFocus=True)
        self.content = Content()
        self._keymap = keymap
        self._marks: dict[str, Sequence[Mark]] = {}
        self.page = Page(self.font())
        self.page.setParent(self)
        self.setDocument(self.page)
        self.setProperty("role", role)
        self.setAccessibleName(role.title())
        self.setAcceptDrops(False)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextInteractionFlags(_SELECTABLE)

    def dress(self, font: QFont, *, right_to_left: bool) -> None:
        self.setFont(font)
        self.page.setDefaultFont(font)
        self.page.set_direction(right_to_left)

    def show_content(self, content: Content, source: Content, cursor: int) -> None:
        self.content = content
        self._marks.clear()
        self.setExtraSelections([])
        self.page.fill(content, source)
        self.select(cursor, cursor)

    def select(self, start: int, end: int) -> None:
        self.setTextCursor(self.page.select(self.content, start, end))

    def selection(self) -> Content:
        return self.page.content(self.textCursor().selectionStart(), self.textCursor().selectionEnd())

    def before_cursor(self) -> Content:
        return self.page.content(0, self.textCursor().selectionStart())

    def set_marks(self, owner: str, marks: Sequence[Mark]) -> None:
        """Replaces the marks that the same owner set before."""
        if not marks and not self._marks.get(owner):
            return
        self._marks[owner] = marks
        marks = [mark for group in self._marks.values() for mark in group]
        selections = [QTextEdit.ExtraSelection() for _ in marks]
        for selection, mark in zip(selections, marks, strict=True):
            selection.cursor = self.page.select(self.content, mark.start, mark.end)
            selection.format = style(mark.look)
        self.setExtraSelections(selections)

    def wanted_height(self) -> int:
        return round(self.page.size().height()) + 2

    def createMimeDataFromSelection(self) -> QMimeData:
        data, selection = QMimeData(), self.selection()
        data.setText(selection.text)
        data.setData(_MIME_TYPE, json.dumps(encode(selection)).encode())
        return data

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            # Left alone, the text box would keep keys such as Tab and Ctrl+Z from our actions.
            if self._keymap.is_bound(QKeySequence(event.keyCombination())):
                event.ignore()
                return True
        elif isinstance(event, QHelpEvent):
            place = self.cursorForPosition(event.pos()).position()
            near = self.page.content(max(place - 1, 0), min(place + 1, self.page.characterCount() - 1)).codes
            labels = [code.label for code in self.page.source.codes if code in near]
            QToolTip.showText(event.globalPos(), tooltip("\n".join(labels)), self)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}.get(Qt.Key(event.key()))
        if step and not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            move = QTextCursor.MoveOperation.Up if step < 0 else QTextCursor.MoveOperation.Down
            if not self.textCursor().movePosition(move):
                self.stepped.emit(step)
                return
        if self.isReadOnly() and event.text().isalnum() and not event.modifiers() & _COMMAND_KEYS:
            self.refused.emit(event.text())
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for name in ("cut", "copy", "paste", "concordance", "add_term"):
            menu.addAction(self._keymap.actions[name])
        menu.popup(event.globalPos())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            self.page.paint_spaces(painter)


class TargetText(SegmentText):
    """The grey text is painted behind the document and is never part of it, so it cannot be saved."""

    edited = Signal()
    moved = Signal()
    """The cursor has moved, or an input method has begun or ended."""
    resized = Signal()

    def __init__(self, keymap: Keymap) -> None:
        super().__init__("target", keymap)
        self.addActions(keymap.typing_actions())
        self.grey = Content()
        self._ghost = Page(self.font())
        self._ghost.setParent(self)
        self._quiet = self._composing = False
        self._spaced: Content | None = None
        """The content as it was when a taken word brought a space that the translator did not type."""
        self.page.contentsChanged.connect(self._notice_edit)
        self.cursorPositionChanged.connect(self._notice_move)
        self.selectionChanged.connect(self._notice_move)

    @property
    def at_end(self) -> bool:
        """Whether what is typed next would go on from the end."""
        cursor = self.textCursor()
        return cursor.atEnd() and not cursor.hasSelection() and not self._composing

    def dress(self, font: QFont, *, right_to_left: bool) -> None:
        super().dress(font, right_to_left=right_to_left)
        self._ghost.setDefaultFont(font)
        self._ghost.set_direction(right_to_left)

    def set_editable(self, editable: bool) -> None:
        self.setReadOnly(not editable)
        self.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextEditorInteraction if editable else _SELECTABLE
        )

    def show_content(self, content: Content, source: Content, cursor: int) -> None:
        self._quiet, self.grey = True, Content()
        super().show_content(content, source, cursor)
        self._quiet = False

    def show_grey(self, grey: Content, marks: Sequence[Mark] = ()) -> None:
        """The marks count from the start of the grey text."""
        if not grey and not self.grey:
            return
        self.grey = grey
        # The joint joins no letters and lets the line break, so the typed text lies exactly as it does alone.
        typed = self.content + ("\u200c\u200b\u200f" if self.page.right_to_left else "\u200c\u200b")
        start = len(typed)
        looks = [
            Mark(start + mark.start, start + mark.end, mark.look.replace("doubt", "grey doubt"))
            for mark in marks
        ]
        looks.insert(0, Mark(start, start + len(grey), "grey"))
        self._ghost.fill(typed + grey, self.page.source, looks)
        self.setAccessibleDescription(grey.text)
        self.viewport().update()
        self.resized.emit()

    def insert(self, content: Content) -> None:
        if not self.isReadOnly():
            cursor = self.textCursor()
            self._quiet = True
            self.page.insert(cursor, content)
            self.setTextCursor(cursor)
            self._quiet = False
            self._notice_edit()

    def take(self, start: Content) -> None:
        """Accepts the start of the grey text."""
        more = len(start) < len(self.grey)
        self.insert(start)
        self._spaced = self.content if more and start.text.endswith(" ") else None

    def drop_loose_space(self) -> None:
        if self.content is self._spaced:
            self.select(len(self.content) - 1, len(self.content))
            self.insert(Content())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        char = event.text()
        tags = Content(*takewhile(lambda run: isinstance(run, Code), self.grey.runs))
        if self.content is self._spaced and self.at_end and char in (" ", ",", ".", ")"):
            if char != " ":
                self.select(len(self.content) - 1, len(self.content))
                self.insert(Content(char))
            self._spaced = None
        elif tags and char.isprintable() and char and self.grey.startswith(tags + char):
            self.insert(tags + char)  # typing through the grey text brings its tags along
        else:
            super().keyPressEvent(event)

    def wanted_height(self) -> int:
        if not self.grey:
            return super().wanted_height()
        if self._ghost.textWidth() != self.page.textWidth():
            self._ghost.setTextWidth(self.page.textWidth())
        return round(self._ghost.size().height()) + 2

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasText() or source.hasFormat(_MIME_TYPE)

    def insertFromMimeData(self, source: QMimeData) -> None:
        """Pastes plain text, and only those codes of the source that the target lacks."""
        if not source.hasFormat(_MIME_TYPE):
            self.insert(Content(source.text().replace("\r\n", "\n")))
            return
        lacking = Counter(self.page.source.codes + self.selection().codes) - Counter(self.content.codes)
        pasted = decode(json.loads(bytes(source.data(_MIME_TYPE).data())))
        self.insert(Content(*(run for run in pasted.runs if isinstance(run, str) or lacking[run])))

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = bool(event.preeditString())
        super().inputMethodEvent(event)
        self._notice_move()
        self.resized.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.grey:
            with QPainter(self.viewport()) as painter:
                self._ghost.paint(painter, "transparent")
        super().paintEvent(event)

    def _notice_edit(self) -> None:
        if not self._quiet and (content := self.page.content()) != self.content:
            self.content = content
            self.edited.emit()
            self.resized.emit()

    def _notice_move(self) -> None:
        self._notice_edit()  # Qt tells of the cursor before it tells of the text
        if not self._quiet:
            self.moved.emit()
