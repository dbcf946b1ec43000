"""The strip under the active segment: a question about the marked words, or a reminder of the keys."""

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QToolButton, QWidget

from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.view.controls import ShortLabel, label, named, row
from bipcat_desktop.editor.view.theme import colours, icon


class Prompt(QWidget):
    """It always has its room in the row, so nothing moves when a question comes, and it never takes the keys."""

    rated = Signal(float)
    taken_back = Signal()

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._key = keymap.shown
        self.words = ""
        self.message = ShortLabel(Qt.AlignmentFlag.AlignRight)
        self.up, self.down = self._button("Good", 1), self._button("Bad", 0)
        self.stars = [self._button(f"{count} of 5 stars", count / 5) for count in range(1, 6)]
        self._keys = label(role="muted")
        self.take_back = named(QToolButton(), "Take the rating back")
        self.take_back.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.take_back.clicked.connect(self.taken_back)
        self._answers = QWidget()
        self._answers.setLayout(row(row(self.up, self.down, gap=0), row(*self.stars, gap=0), self._keys))
        self.setLayout(row(self.take_back, self.message, self._answers, margins=(6, 0)))
        self.setFixedHeight(max(28, self.fontMetrics().height() + 12))
        self.dress()

    def dress(self) -> None:
        self.up.setIcon(icon("up", colours().good))
        self.down.setIcon(icon("down", colours().bad))
        self._light(0)

    def ask(self, words: str) -> None:
        self._show(f"How good is “{' '.join(words.split())}”?", words, "")
        up, down, one, five = map(self._key, ("rate_good", "rate_bad", "rate_1", "rate_5"))
        self._keys.setText(f"{up}  {down}  {one}…{five.rpartition('+')[2]}")

    def say(self, text: str) -> None:
        self._show(text, "", "muted")

    def remind(self, **meanings: str) -> None:
        """Lists actions' keys, each with a few words."""
        self.say("   ·   ".join(f"{self._key(name)} {meaning}" for name, meaning in meanings.items()))

    def offer_take_back(self, reward: float | None) -> None:
        self.take_back.setVisible(reward is not None)
        if reward is not None:
            self.take_back.setText(f"Rated {round(5 * reward)}/5 · {self._key('take_back')} takes it back")

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.Leave) and watched in self.stars:
            self._light(self.stars.index(watched) + 1 if event.type() == QEvent.Type.Enter else 0)
        return False

    def _show(self, text: str, words: str, role: str) -> None:
        self.words = words
        self.message.setText(text)
        self._answers.setVisible(bool(words))
        if self.message.property("role") != role:
            self.message.setProperty("role", role)
            self.style().polish(self.message)

    def _light(self, count: int) -> None:
        for place, star in enumerate(self.stars):
            star.setIcon(icon("full star" if place < count else "star", colours().doubt))

    def _button(self, name: str, reward: float) -> QToolButton:
        button = named(QToolButton(), name)
        button.setToolTip(name)
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.clicked.connect(lambda: self.rated.emit(reward))
        button.installEventFilter(self)
        return button
