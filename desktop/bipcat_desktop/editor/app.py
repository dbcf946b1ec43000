"""Starts the editor."""

import signal
import sys
from pathlib import Path

from PySide6.QtWidgets import QApplication

from bipcat_desktop.editor.window import Window
from bipcat_desktop.editor.work.engine import Client


def run(
    path: Path | None,
    *,
    profile: str | None = None,
    source_language: str | None = None,
    target_language: str | None = None,
    model: str | None = None,
    server: str | None = None,
) -> int:
    """Returns the exit status. A file that cannot be opened raises before the window shows."""
    app = QApplication(["bipcat"])
    app.setApplicationName("BipCAT")
    sys.setswitchinterval(0.001)  # a busy worker must hand the interpreter back before a keystroke is felt
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would swallow Ctrl+C; the journal keeps the work
    window = Window(Client(profile, source_language, target_language, model, server))
    if path:
        window.open(path)
    window.show()
    return app.exec()
