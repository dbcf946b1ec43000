"""The main window: its menus, and the saving and closing of jobs."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QFont, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox, QStackedWidget, QWidget

from bipcat import BipcatError
from bipcat.command import describe
from bipcat_desktop.documents import SUFFIXES
from bipcat_desktop.editor.bridge_switch import BridgeSwitch
from bipcat_desktop.editor.client_dialog import ClientDialog
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.keys_dialog import KeysDialog
from bipcat_desktop.editor.opening import Opening
from bipcat_desktop.editor.start import StartPage, copy_sample
from bipcat_desktop.editor.view import theme
from bipcat_desktop.editor.view.controls import Banner, Commands, column, pick_file
from bipcat_desktop.editor.work import preferences
from bipcat_desktop.editor.work.job import Job
from bipcat_desktop.editor.work.link import Client
from bipcat_desktop.editor.work.worker import when_done
from bipcat_desktop.editor.workspace import Workspace

NOTICEABLE_MILLISECONDS = 200


class Window(QMainWindow):
    def __init__(self, options: Client) -> None:
        super().__init__()
        self.workspace: Workspace | None = None
        self.keymap = Keymap(self)
        self.banner = Banner()
        self.bridge = BridgeSwitch(self.keymap.actions["bridge"], self._client)
        self.start = StartPage(self.choose_file, self.open_sample, self.open)
        self.opening = Opening(self, options, self.close_job, self._show_job)
        self.opening.failed.connect(partial(self._complain, "The job was not opened"))
        self.opening.waiting_changed.connect(self._follow_opening)
        self.writes = 0
        """How many saves and copies are under way."""
        self._slow_opening = Banner()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start)
        centre = QWidget()
        centre.setLayout(column(self.bridge, self.banner, self._slow_opening, self._pages, gap=0))
        self.setCentralWidget(centre)
        self.bridge.answered.connect(self._show_page)
        self.setAcceptDrops(True)
        self.resize(QSize(1360, 820).boundedTo(self.screen().availableSize() - QSize(0, 40)))
        self.restoreGeometry(QByteArray.fromHex(preferences.get("geometry", "").encode()))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._dress)
        self._dress()
        self._show_page()

    def open(self, path: Path) -> None:
        """If the file cannot be had, the job that is open stays so."""
        if not (self.workspace and path.resolve() == self.workspace.job.path):
            self.opening.start(path)

    def open_sample(self) -> None:
        """No client's model learns from it, whatever the command line named."""
        self.opening.options = replace(self.opening.options, profile=None)
        self._attempt(lambda: self.open(copy_sample()), "The sample was not opened")

    def choose_file(self) -> None:
        pick_file(self, "Open a job", SUFFIXES, self.open)

    def save(self) -> None:
        if self.workspace:
            self.workspace.tell("Saving…")
            self._await(self.workspace.job.save(), self._report_save)

    def choose_copy(self) -> None:
        assert self.workspace
        job, language = self.workspace.job, self.workspace.languages[1]

        def report(writing: Future[Path]) -> None:
            self._attempt(
                lambda: self.banner.say(f"Saved a copy as {writing.result()}"), "The copy was not saved"
            )

        name = job.path.with_stem(f"{job.path.stem}.{language}")
        pick_file(
            self,
            "Save a copy",
            [job.path.suffix],
            lambda path: self._await(job.export(path), report),
            save_as=name,
        )

    def close_job(self) -> bool:
        """Returns False if the translator, or a failed save, keeps the job open."""
        if workspace := self.workspace:
            job = workspace.job
            if job.patience.busy:
                return False
            job.finish_writing()
            answer = self._ask_to_save(job) if job.modified else None
            buttons = QMessageBox.StandardButton
            if answer == buttons.Cancel or (answer == buttons.Save and not self._save_first(workspace)):
                return False
            self.workspace = None
            workspace.stop()
            job.close(discard=answer == buttons.Discard)
            self._pages.removeWidget(workspace)
            workspace.deleteLater()
        self.banner.hide()
        self._show_page()
        return True

    def change_client(self) -> None:
        assert self.workspace
        workspace, job = self.workspace, self.workspace.job

        def switch(client: Client) -> None:
            if self._save_first(workspace) and self.close_job():
                self.opening.options = client
                preferences.remember_job(job.path, profile=client.profile)
                self.open(job.path)

        client = replace(self.workspace.engine.client, profile=None)
        dialog = ClientDialog(self, job.path.name, client, (True, True))
        dialog.chosen.connect(switch)
        dialog.open()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.close_job())
        if event.isAccepted():
            self.opening.stop()
            self.bridge.stop()
            preferences.keep("geometry", bytes(self.saveGeometry().toHex().data()).decode())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        # Later, so that a question does not hold up the program that the file was dragged from.
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        QTimer.singleShot(0, self, lambda: self.open(paths[0]))

    def _client(self) -> Client:
        return self.workspace.engine.client if self.workspace else self.opening.options

    def _attempt(self, action: Callable[[], object], failure: str) -> None:
        try:
            action()
        except (BipcatError, OSError) as error:
            self._complain(failure, describe(error))

    def _complain(self, failure: str, reason: str) -> None:
        self.banner.say(f"{failure}: {reason}", trouble=True)

    def _await(self, writing: Future[Path], report: Callable[[Future[Path]], object]) -> None:
        def finish() -> None:
            self.writes -= 1
            if self.workspace is workspace:
                report(writing)

        workspace = self.workspace
        self.writes += 1
        when_done(writing, finish)

    def _save_first(self, workspace: Workspace) -> bool:
        workspace.tell("Saving…")
        workspace.job.patience.wait_for(writing := workspace.job.save())
        return self._report_save(writing)

    def _report_save(self, writing: Future[Path]) -> bool:
        """Returns whether it succeeded."""
        assert self.workspace
        try:
            self.workspace.tell(f"Saved {writing.result()}")
        except (BipcatError, OSError) as error:
            self.workspace.tell("")
            choices = {"Try again": self.save, "Save a copy…": self.choose_copy}
            self.banner.say(f"Not saved: {describe(error)}. Your work is still here.", choices, trouble=True)
            return False
        self.banner.hide()
        return True

    def _follow_opening(self) -> None:
        def admit() -> None:
            if path := self.opening.waiting:
                self._slow_opening.say(f"Opening {path.name}…", {"Cancel": self.opening.cancel})

        self._slow_opening.hide()
        QTimer.singleShot(NOTICEABLE_MILLISECONDS, self, admit)

    def _show_job(self, job: Job, client: Client) -> None:
        self.workspace = Workspace(job, client, self.keymap)
        job.changed.connect(self._show_title)
        job.saved.connect(self._show_title)
        job.reshaped.connect(self.save)
        self._pages.addWidget(self.workspace)
        self.workspace.dress(self._font())
        self._show_page()

    def _ask_to_save(self, job: Job) -> int:
        buttons = QMessageBox.StandardButton
        box = QMessageBox(self, textFormat=Qt.TextFormat.PlainText, icon=QMessageBox.Icon.Question)
        box.setWindowTitle("Unsaved work")
        box.setText(f"Save your work on {job.path.name}?")
        box.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
        box.setDefaultButton(buttons.Save)
        box.finished.connect(box.deleteLater)
        return box.exec()

    def _show_page(self) -> None:
        commands: Commands = {
            "open": self.choose_file,
            "quit": self.close,
            "bridge": self.bridge.follow_action,
            "keys": lambda: KeysDialog(self, self.keymap).open(),
            **{name: partial(_on_focused_text, name) for name in ("cut", "copy", "paste")},
            **{f"theme_{name}": partial(self._set, "theme", name) for name in ("system", "light", "dark")},
        }
        if self.workspace:
            commands |= self.workspace.commands | {
                "save": self.save,
                "export": self.choose_copy,
                "close": self.close_job,
                "change_client": self.change_client,
                "larger": lambda: self._set("text_size", min(self._font().pointSizeF() + 1, 40)),
                "smaller": lambda: self._set("text_size", max(self._font().pointSizeF() - 1, 7)),
            }
        else:
            self.start.refresh()
        self.keymap.offer(commands)
        self._pages.setCurrentWidget(self.workspace or self.start)
        (self.workspace.grid.target if self.workspace else self.start.open).setFocus()
        self._show_title()

    def _show_title(self) -> None:
        job = self.workspace.job if self.workspace else None
        self.setWindowTitle(f"{job.path.name}[*] – BipCAT" if job else "BipCAT[*]")
        self.setWindowModified(bool(job and job.modified))

    def _set(self, preference: str, value: object) -> None:
        self._attempt(partial(preferences.put, preference, value), "The setting was not kept")
        self._dress()

    def _font(self) -> QFont:
        font = QApplication.font()
        font.setPointSizeF(preferences.get("text_size", max(font.pointSizeF() + 1, 11)))
        return font

    def _dress(self) -> None:
        theme.apply(preferences.get("theme", "system"))
        if self.workspace:
            self.workspace.dress(self._font())


def _on_focused_text(command: str) -> None:
    if action := getattr(QApplication.focusWidget(), command, None):
        action()
