"""A translator at the keyboard of a real window, and small jobs for them to work on."""

import time
from xml.sax.saxutils import escape

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from bipcat_desktop.editor.window import Window
from bipcat_desktop.editor.work.engine import Status
from bipcat_desktop.editor.work.link import Client

PATIENCE_SECONDS = 180


def write_job(path, *units, languages=("en", "fr")):
    """An XLIFF file. A unit is a source, a source and its confirmed target, or the markup inside a unit."""

    def markup(number, unit):
        if isinstance(unit, tuple):
            unit = f'<source>{escape(unit[0])}</source><target state="translated">{escape(unit[1])}</target>'
        elif not unit.startswith("<source>"):
            unit = f"<source>{escape(unit)}</source>"
        locked = ' translate="no"' * unit.endswith("<!--locked-->")
        return f'<trans-unit id="{number}"{locked}>{unit}</trans-unit>\n'

    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">\n'
        f'<file original="a" datatype="plaintext" source-language="{languages[0]}" '
        f'target-language="{languages[1]}"><body>\n'
        f"{''.join(markup(number, unit) for number, unit in enumerate(units, 1))}</body></file></xliff>\n",
        encoding="utf-8",
    )
    return path


def settle():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait(condition):
    """Lets the window run until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.002)
        settle()
    return result


class Translator:
    """Keys go to whatever has the keyboard, so a wrong focus fails a test. Other names are the workspace's."""

    def __init__(self, path=None, **options):
        self.window = Window(Client(**options))
        self.is_open = True
        self.window.resize(1280, 720)
        self.window.show()
        if path:
            self.open(path)
        self.focus()

    def __getattr__(self, name):
        return getattr(self.window.workspace, name)

    @property
    def typed(self):
        return self.grid.target.content.text

    @property
    def grey(self):
        return self.grid.target.grey.text

    @property
    def targets(self):
        return [segment.target.text for segment in self.job.segments]

    @property
    def states(self):
        return [segment.state.name.lower() for segment in self.job.segments]

    def open(self, path):
        """Returns what the window has to say of it."""
        self.window.open(path)
        self.pause()
        return self.window.banner.message.text() if self.window.banner.isVisible() else ""

    def pause(self):
        """Until a job that is being opened or saved has been."""
        settle()
        wait(lambda: not (self.window.opening.waiting or self.window.writes))

    def focus(self):
        """Does a window manager's part, and returns the dialog that has the keyboard, if one does."""
        self.pause()
        dialog = QApplication.activeModalWidget()
        (dialog or self.window).activateWindow()
        wait(lambda: QApplication.activeWindow() is (dialog or self.window))
        return dialog

    def press(self, *keys):
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(self._receiver(), combination.key(), combination.keyboardModifiers())
            self.pause()

    def type(self, text):
        for char in text:
            for kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
                event = QKeyEvent(kind, Qt.Key.Key_unknown, Qt.KeyboardModifier.NoModifier, char)
                QApplication.sendEvent(self._receiver(), event)
        settle()

    def click(self, widget):
        assert widget.isVisible()
        assert widget.isEnabled()
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        self.pause()

    def choose(self, action):
        """From the menus."""
        self.window.keymap.actions[action].trigger()
        settle()

    def pick(self, path):
        """Answers the open file dialog."""
        self.focus()
        self.press("Ctrl+A")
        self.type(str(path))
        QApplication.activeModalWidget().accept()
        self.focus()

    def wait_for_model(self):
        wait(lambda: self.window.workspace and self.engine.status is not Status.STARTING)
        assert self.engine.status is Status.READY, self.engine.reason

    def wait_for_suggestion(self, other_than=None):
        """Returns the whole of the grey text."""

        def offered():
            offer = self.completion.offer
            return offer and offer is not other_than and offer.suggestion.final and self.grey

        return wait(offered)

    def leave(self):
        """Closes the window without saving, and without being asked."""
        while dialog := QApplication.activePopupWidget() or QApplication.activeModalWidget():
            dialog.close()
        if self.window.workspace:
            self.window._ask_to_save = lambda job: QMessageBox.StandardButton.Discard
        assert self.window.close()
        self.is_open = False
        self.window.deleteLater()
        settle()

    def _receiver(self):
        return QApplication.activePopupWidget() or QApplication.focusWidget()
