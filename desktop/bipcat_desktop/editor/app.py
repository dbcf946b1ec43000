"""Starts the editor."""

import signal
import sys
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer, Signal
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from bipcat import BipcatError
from bipcat_desktop.editor.view.theme import LOGO
from bipcat_desktop.editor.window import NOTICEABLE_MILLISECONDS, Window
from bipcat_desktop.editor.work.link import Client


class _Application(QApplication):
    file_chosen = Signal(object)
    """macOS hands over a double-clicked file as an event, not as an argument."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self.file_chosen.emit(Path(event.file()))
        return super().event(event)


def run(
    path: Path | None,
    *,
    profile: str | None = None,
    source_language: str | None = None,
    target_language: str | None = None,
    model: str | None = None,
    server: str | None = None,
    terminal: bool = True,
) -> int:
    """Returns the exit status. A file that cannot be opened raises if there is a `terminal` to say so."""
    app = _Application(["bipcat"])
    app.setApplicationName("BipCAT")
    app.setDesktopFileName("bipcat")
    app.setWindowIcon(QIcon(str(LOGO)))
    sys.setswitchinterval(0.001)  # a busy worker must hand the interpreter back before a keystroke is felt
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C; the journal keeps the work
    window = Window(Client(profile, source_language, target_language, model, server))
    app.file_chosen.connect(window.open)
    failures: list[str] = []

    def give_up(reason: str) -> None:
        failures.append(reason)
        app.exit()

    if path:
        # A file that opens or fails at once does so before the start page can flash by.
        QTimer.singleShot(0, window, lambda: window.opening.start(path, give_up if terminal else None))
        QTimer.singleShot(NOTICEABLE_MILLISECONDS, window, window.show)
    else:
        window.show()
    status = app.exec()
    if failures:
        raise BipcatError(failures[0])
    return status
