"""The switch that serves other CAT tools from the editor. Its banner shows for as long as it is on."""

from collections.abc import Callable
from contextlib import ExitStack

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog

from bipcat_desktop.editor.view.controls import Banner
from bipcat_desktop.editor.work import preferences
from bipcat_desktop.editor.work.link import Client
from bipcat_desktop.editor.work.worker import Worker
from bipcat_desktop.headless.bridge import PORT


class BridgeSwitch(Banner):
    """It keeps the client that it was switched on with, so opening a job never redirects another tool."""

    def __init__(self, action: QAction, client: Callable[[], Client]) -> None:
        super().__init__()
        self.url = ""
        self._action, self._client = action, client
        self._worker = Worker("bridge switch")
        self._running = ExitStack()
        """Only the worker touches it, so a start and a stop never cross."""
        action.setCheckable(True)

    def follow_action(self) -> None:
        if self._action.isChecked():
            self.switch_on()
        else:
            self.switch_off()

    def switch_on(self) -> None:
        client = self._client()

        def start() -> str:
            from bipcat_desktop.headless.bridge.listener import Bridge

            port = preferences.get("bridge_port", PORT)
            return self._running.enter_context(Bridge(**vars(client), port=port)).url

        self._action.setChecked(True)
        self.say("Starting the bridge for other CAT tools…", {"Switch off": self.switch_off})
        self._worker.submit(start, lambda url: self._show_address(url, client), self._fail, topic="start")

    def switch_off(self) -> None:
        self.url = ""
        self._action.setChecked(False)
        self._worker.cancel("start")
        self._worker.submit(self._running.close)
        self.hide()

    def stop(self) -> None:
        self.switch_off()
        self._worker.stop()

    def _show_address(self, url: str, client: Client) -> None:
        self.url = url
        model = f"the model of {client.profile}" if client.profile else "the plain model"
        self.say(f"Your other CAT tools get {model} at {url}", {"Switch off": self.switch_off})

    def _fail(self, reason: str) -> None:
        self._action.setChecked(False)
        choices = {"Try again": self.switch_on, "Change port…": self._ask_for_port, "Dismiss": self.hide}
        self.say(f"The bridge did not start: {reason}.", choices, trouble=True)

    def _ask_for_port(self) -> None:
        def use(port: int) -> None:
            preferences.keep("bridge_port", port)
            self.switch_on()

        dialog = QInputDialog(self)
        dialog.setWindowTitle("The bridge's port")
        dialog.setLabelText("&Port, the same as in the other tool:")
        dialog.setIntRange(1024, 65535)
        dialog.setIntValue(preferences.get("bridge_port", PORT))
        dialog.intValueSelected.connect(use)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()
