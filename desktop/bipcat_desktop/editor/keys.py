"""The one table of the editor's actions: their menus, their names and their keys."""

import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu

from bipcat_desktop.editor.work import preferences

# Option and a digit types a character on a Mac, where Qt calls the Control key Meta.
_RATE = "Meta" if sys.platform == "darwin" else "Alt"


class Action(NamedTuple):
    name: str
    text: str
    keys: str = ""
    """Separated by spaces."""
    typing: bool = False
    """Its keys mean something else outside the target."""


ACTIONS: dict[str, list[list[Action]]] = {
    "&File": [
        [Action("open", "Open…", "Ctrl+O"), Action("close", "Close job", "Ctrl+W")],
        [Action("save", "Save", "Ctrl+S"), Action("export", "Save a copy…")],
        [
            Action("change_client", "Change client…"),
            Action("pretranslate", "Pre-translate"),
            Action("count_words", "Count words…"),
        ],
        [Action("quit", "Quit", "Ctrl+Q")],
    ],
    "&Edit": [
        [Action("undo", "Undo", "Ctrl+Z"), Action("redo", "Redo", "Ctrl+Y Ctrl+Shift+Z")],
        [
            Action("cut", "Cut", "Ctrl+X"),
            Action("copy", "Copy", "Ctrl+C"),
            Action("paste", "Paste", "Ctrl+V"),
        ],
        [
            Action("copy_source", "Copy source to target", "Ctrl+Shift+S Ctrl+Ins"),
            Action("insert_tag", "Insert next tag", "F9 Ctrl+,"),
            Action("no_break_space", "Insert no-break space", "Ctrl+Shift+Space", typing=True),
            Action("line_break", "Insert line break", "Alt+Return", typing=True),
        ],
        [
            Action("find", "Find and replace", "Ctrl+F Ctrl+H"),
            Action("find_next", "Find next", "F4"),
            Action("filter", "Filter segments", "Ctrl+Shift+F"),
        ],
    ],
    "Se&gment": [
        [Action("confirm", "Confirm and go on", "Ctrl+Return")],
        [
            Action("next_open", "Next open segment", "Ctrl+G Ctrl+U"),
            Action("next", "Next segment", "Ctrl+Down"),
            Action("previous", "Previous segment", "Ctrl+Up"),
            Action("page_down", "A page down", "PgDown", typing=True),
            Action("page_up", "A page up", "PgUp", typing=True),
            Action("first", "First segment", "Ctrl+Home"),
            Action("last", "Last segment", "Ctrl+End"),
            Action("go_to", "Go to segment…", "Ctrl+L"),
        ],
        [
            Action("split", "Split at the source's cursor", "Ctrl+T"),
            Action("merge", "Merge with next", "Ctrl+J"),
        ],
    ],
    "&Suggestion": [
        [
            Action("accept_word", "Take a word", "Tab Return", typing=True),
            Action("accept_all", "Take all", "Shift+Return", typing=True),
            Action("dismiss", "Dismiss", "Esc", typing=True),
            Action("suggest", "Suggest again", "Ctrl+R"),
            Action("alternatives", "Other words", "Ctrl+Space"),
        ],
        [
            Action("rate_good", "Thumbs up", "Alt+Up" if _RATE == "Alt" else "Meta+Y"),
            Action("rate_bad", "Thumbs down", "Alt+Down" if _RATE == "Alt" else "Meta+N"),
            *(Action(f"rate_{count}", f"{count} of 5 stars", f"{_RATE}+{count}") for count in range(1, 6)),
            Action("take_back", "Take the rating back", f"{_RATE}+0"),
        ],
        [
            Action("mode_complete", "Complete mode", "Ctrl+F1"),
            Action("mode_guided", "Guided mode", "Ctrl+F2"),
            Action("mode_post_edit", "Post-edit mode", "Ctrl+F3"),
        ],
    ],
    "&Tools": [
        [Action(f"match_{number}", f"Use match {number}", f"Ctrl+{number}") for number in range(1, 6)],
        [Action("concordance", "Concordance", "F3 Ctrl+K"), Action("add_term", "Add term", "Ctrl+E")],
        [Action("checks", "Check the job", "F8"), Action("spelling", "Correct spelling", "F7")],
        [Action("learning", "What was learned", "Ctrl+Shift+L")],
        [Action("bridge", "Serve other CAT tools")],
    ],
    "&View": [
        [Action("next_pane", "Next pane", "F6"), Action("panels", "Show or hide panels", "Ctrl+B")],
        [Action("larger", "Larger text", "Ctrl++ Ctrl+="), Action("smaller", "Smaller text", "Ctrl+-")],
        [Action(f"theme_{name}", f"{name.title()} theme") for name in ("system", "light", "dark")],
        [Action("keys", "Keys…", "F1")],
    ],
}
BY_NAME = {action.name: action for groups in ACTIONS.values() for group in groups for action in group}


def _sequences(keys: str) -> list[QKeySequence]:
    """Qt calls the main key Return and the keypad's Enter; people expect both to work."""
    names = [name for key in keys.split() for name in (key, key.replace("Return", "Enter"))]
    return [QKeySequence(name) for name in dict.fromkeys(names)]


class Keymap:
    """A window's menus. An action is enabled while some part of the editor offers a command for it."""

    def __init__(self, window: QMainWindow) -> None:
        self.actions: dict[str, QAction] = {}
        self._commands: Mapping[str, Callable[[], object]] = {}
        for title, groups in ACTIONS.items():
            menu = QMenu(title, window)
            window.menuBar().addMenu(menu)
            for group in groups:
                menu.addSeparator()
                for row in group:
                    self.actions[row.name] = action = QAction(row.text, window)
                    action.triggered.connect(lambda _=False, name=row.name: self._commands[name]())
                    if row.typing:
                        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
                    menu.addAction(action)
        self._bind()

    def offer(self, commands: Mapping[str, Callable[[], object]]) -> None:
        self._commands = commands
        for name, action in self.actions.items():
            action.setEnabled(name in commands)

    def typing_actions(self) -> list[QAction]:
        return [action for name, action in self.actions.items() if BY_NAME[name].typing]

    def is_bound(self, key: QKeySequence) -> bool:
        return key.toString().replace("Num+", "") in self._bound

    def shown(self, name: str) -> str:
        """An action's first key, as it is printed on a keyboard."""
        text = self.actions[name].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        return text.replace("Return", "Enter").replace("+Up", "+↑").replace("+Down", "+↓")

    def remap(self, name: str, key: QKeySequence) -> None:
        """Gives an action one key, or none. Any other action with that key loses it."""
        chosen = preferences.get("keys", {})
        taken = _sequences(key.toString())
        for other, row in BY_NAME.items():
            keys = chosen.get(other, row.keys).split()
            if len(kept := [each for each in keys if not set(_sequences(each)) & set(taken)]) < len(keys):
                chosen[other] = " ".join(kept)
        preferences.put("keys", chosen | {name: key.toString()})
        self._bind()

    def reset(self) -> None:
        preferences.put("keys", {})
        self._bind()

    def _bind(self) -> None:
        chosen = preferences.get("keys", {})
        for name, action in self.actions.items():
            action.setShortcuts(_sequences(chosen.get(name, BY_NAME[name].keys)))
        self._bound = {key.toString() for action in self.actions.values() for key in action.shortcuts()}
