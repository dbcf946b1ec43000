"""The list of every action with its keys, where a key can be changed."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QKeySequenceEdit, QTreeWidgetItem, QWidget

from bipcat_desktop.editor.keys import BY_NAME, Keymap
from bipcat_desktop.editor.view.controls import button, column, label, named, row, table


class KeysDialog(QDialog):
    def __init__(self, parent: QWidget, keymap: Keymap) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._keymap = keymap
        self.list = table("Actions", ["Action", "Keys"])
        self.list.setColumnWidth(0, 260)
        self.items = {name: QTreeWidgetItem(self.list, [action.text]) for name, action in BY_NAME.items()}
        self.list.setCurrentItem(self.items["open"])
        self.key = named(QKeySequenceEdit(maximumSequenceLength=1), "New key")
        self.key.setFinishingKeyCombinations([])  # so that Tab can be chosen too
        self.key.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.news = label("Choose an action, press Enter, then press its new key.", "muted", wrap=True)
        self.list.itemActivated.connect(lambda: self.key.setFocus())
        self.key.keySequenceChanged.connect(self._take_key)
        buttons = row(
            button("No key", lambda: self._remap(QKeySequence())),
            button("Restore all defaults", self._reset),
            None,
            button("Close", self.accept),
        )
        self.setLayout(column(self.list, self.news, self.key, buttons, margins=(16, 16)))
        self.resize(540, 580)
        self._list_keys()

    def _take_key(self, key: QKeySequence) -> None:
        if key.isEmpty():
            return
        self.key.clear()
        self.list.setFocus()
        if len(key.toString().removeprefix("Shift+")) == 1 or key.toString() in ("Space", "Backspace", "Del"):
            self.news.setText("That key is needed for typing. Hold Ctrl or Alt with it.")
        else:
            self._remap(key)

    def _remap(self, key: QKeySequence) -> None:
        name = next(name for name, item in self.items.items() if item is self.list.currentItem())
        actions = self._keymap.actions
        losers = [
            BY_NAME[other].text for other in actions if other != name and key in actions[other].shortcuts()
        ]
        self._keymap.remap(name, key)
        self.news.setText(f"The key was taken from “{losers[0]}”." if losers else "Changed.")
        self._list_keys()

    def _reset(self) -> None:
        self._keymap.reset()
        self._list_keys()

    def _list_keys(self) -> None:
        for name, item in self.items.items():
            keys = self._keymap.actions[name].shortcuts()
            names = (key.toString(QKeySequence.SequenceFormat.NativeText) for key in keys)
            item.setText(1, ",  ".join(dict.fromkeys(name.replace("Return", "Enter") for name in names)))
