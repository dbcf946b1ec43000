"""Small controls. Each has an accessible name, and none reads its text as markup."""

import html
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QTextEdit,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

Widget = TypeVar("Widget", bound=QWidget)
Commands = dict[str, Callable[[], object]]
"""What a part of the editor does for the actions that `keys.ACTIONS` names."""


def named(widget: Widget, name: str) -> Widget:
    widget.setAccessibleName(name)
    return widget


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    widget = QLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setText(text)
    widget.setProperty("role", role)
    return widget


def button(text: str, action: Callable[[], object]) -> QPushButton:
    widget = named(QPushButton(text, autoDefault=False), text.rstrip("…"))
    widget.clicked.connect(lambda: action())
    return widget


def field(name: str) -> QLineEdit:
    return named(QLineEdit(placeholderText=name), name)


def table(name: str, titles: Sequence[str]) -> QTreeWidget:
    widget = named(QTreeWidget(), name)
    widget.setRootIsDecorated(False)
    widget.setUniformRowHeights(True)
    widget.setHeaderLabels(titles)
    return widget


def pick_file(
    parent: QWidget,
    title: str,
    suffixes: Sequence[str],
    then: Callable[[Path], object],
    *,
    save_as: Path | None = None,
) -> None:
    patterns = " ".join(f"*{suffix}" for suffix in suffixes)
    dialog = QFileDialog(parent, title, filter=f"Files that fit ({patterns});;All files (*)")
    if save_as:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(save_as.suffix)
        dialog.selectFile(str(save_as))
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    # Later, so that the dialog has gone before anything else is asked.
    dialog.fileSelected.connect(lambda name: QTimer.singleShot(0, parent, lambda: then(Path(name))))
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()


def tooltip(text: str) -> str:
    """Qt guesses whether a tooltip is markup, so it is always made so."""
    return f'<p style="white-space:pre-wrap">{html.escape(text)}</p>' if text else ""


def menu_text(text: str) -> str:
    return text.replace("&", "&&")


def choose(text: QTextEdit, choices: Mapping[str, Callable[[], object]]) -> None:
    """A menu at the text's cursor, with its first choice ready for Enter."""
    menu = named(QMenu(text), "Choices")
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for caption, action in choices.items():
        menu.addAction(menu_text(caption)).triggered.connect(lambda _=False, action=action: action())
    if choices:
        menu.popup(text.viewport().mapToGlobal(text.cursorRect().bottomLeft()))
        menu.setActiveAction(menu.actions()[0])


def _fill(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], margins: tuple[int, int]) -> None:
    layout.setContentsMargins(*margins, *margins)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)


def row(*parts: QWidget | QLayout | None, margins: tuple[int, int] = (0, 0), gap: int = 8) -> QHBoxLayout:
    """None takes up the spare room."""
    layout = QHBoxLayout()
    layout.setSpacing(gap)
    _fill(layout, parts, margins)
    return layout


def column(*parts: QWidget | QLayout | None, margins: tuple[int, int] = (0, 0), gap: int = 8) -> QVBoxLayout:
    layout = QVBoxLayout()
    layout.setSpacing(gap)
    _fill(layout, parts, margins)
    return layout


class ShortLabel(QLabel):
    """One line that loses its middle rather than widen the window."""

    def __init__(self, alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setAlignment(alignment | Qt.AlignmentFlag.AlignVCenter)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHorizontalStretch(1)
        self.setSizePolicy(policy)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideMiddle, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, text)


class Banner(QFrame):
    """A message above the grid. Unlike a dialog, it never takes the keyboard."""

    answered = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.progress = named(QProgressBar(textVisible=False, maximum=1000), "Progress")
        self.progress.setFixedWidth(180)
        self.buttons: dict[str, QPushButton] = {}
        self._row = row(self.message, self.progress, margins=(12, 6))
        self._row.setStretch(0, 1)
        self.setLayout(self._row)
        self.hide()

    def say(
        self,
        message: str,
        choices: Mapping[str, Callable[[], object]] | None = None,
        *,
        trouble: bool = False,
        progress: float | None = None,
    ) -> None:
        choices = {"Dismiss": self.hide} if choices is None else choices
        self.message.setText(message)
        self.progress.setVisible(progress is not None)
        self.progress.setValue(round(1000 * (progress or 0)))
        if list(choices) != list(self.buttons):
            for old in self.buttons.values():
                old.hide()
                old.deleteLater()
            self.buttons = {text: button(text, action) for text, action in choices.items()}
            for new in self.buttons.values():
                new.setFocusPolicy(Qt.FocusPolicy.TabFocus)
                new.clicked.connect(self.answered)
                self._row.addWidget(new)
        self.setProperty("role", "trouble" if trouble else "news")
        self.style().polish(self)
        self.show()
