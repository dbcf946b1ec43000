"""The main window: its menus, and the opening, saving and closing of jobs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QFont, QGuiApplication
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox, QStackedWidget, QWidget

import bipcat
from bipcat import BipcatError
from bipcat.command import describe
from bipcat_desktop.documents import SUFFIXES
from bipcat_desktop.editor.bridge_switch import BridgeSwitch
from bipcat_desktop.editor.client_dialog import ClientDialog
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.keys_dialog import KeysDialog
from bipcat_desktop.editor.start import StartPage, copy_sample, is_sample
from bipcat_desktop.editor.view import theme
from bipcat_desktop.editor.view.controls import Banner, Commands, column, pick_file
from bipcat_desktop.editor.work import preferences
from bipcat_desktop.editor.work.engine import Client
from bipcat_desktop.editor.work.job import Job
from bipcat_desktop.editor.work.worker import Worker
from bipcat_desktop.editor.workspace import Workspace


class Window(QMainWindow):
    def __init__(self, options: Client) -> None:
        """`options` are the command line's. Its client and languages are for the first job alone."""
        super().__init__()
        self.workspace: Workspace | None = None
        self.keymap = Keymap(self)
        self.banner = Banner()
        self.bridge = BridgeSwitch(self.keymap.actions["bridge"], self._client)
        self.start = StartPage(self.choose_file, self.open_sample, self.try_to_open)
        self._options = options
        self._waiting: Job | None = None
        """A job whose client is not known yet."""
        self._worker = Worker("opening")
        self._pages = QStackedWidget()
        self._pages.addWidget(self.start)
        centre = QWidget()
        centre.setLayout(column(self.bridge, self.banner, self._pages, gap=0))
        self.setCentralWidget(centre)
        self.bridge.answered.connect(self._show_page)
        self.setAcceptDrops(True)
        self.resize(QSize(1360, 820).boundedTo(self.screen().availableSize() - QSize(0, 40)))
        self.restoreGeometry(QByteArray.fromHex(preferences.get("geometry", "").encode()))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._dress)
        self._dress()
        self._show_page()

    def open(self, path: Path) -> None:
        """Raises if the file cannot be had, and then the job that is open stays so."""
        if self.workspace and path.resolve() == self.workspace.job.path:
            return
        job = Job(path)
        if not self.close_job():
            job.close()
            return
        self._waiting = job
        options, document = self._options, job.document
        self._options = Client(model=options.model, server=options.server)
        known = preferences.jobs().get(str(job.path), {})
        # Another client's job may since have been saved under the same name.
        remembered = known.get("id") == job.fingerprint and options.allows(
            known["profile"], *known["languages"]
        )
        own = document.source_language, document.target_language
        fallback = known["languages"] if remembered else own if document.bilingual else (None, None)
        client = options.between(*fallback)
        if is_sample(path) and not options.profile:
            self._begin(replace(options, source_language=own[0], target_language=own[1]))
        elif remembered:
            self._begin(replace(client, profile=known["profile"]))
        elif not client.profile:
            self._ask_for_client(client.between(*own))
        elif all(client.languages):
            self._begin(client)
        else:
            self._look_up_languages(client, own)

    def try_to_open(self, path: Path) -> None:
        self._attempt(partial(self.open, path), "The job was not opened")

    def open_sample(self) -> None:
        """No client's model learns from it, whatever the command line named."""
        self._options = replace(self._options, profile=None)
        self._attempt(lambda: self.open(copy_sample()), "The sample was not opened")

    def choose_file(self) -> None:
        pick_file(self, "Open a job", SUFFIXES, self.try_to_open)

    def save(self) -> bool:
        if not self.workspace:
            return False
        try:
            written = self.workspace.job.save()
        except (BipcatError, OSError) as error:
            choices = {"Try again": self.save, "Save a copy…": self.choose_copy}
            self.banner.say(f"Not saved: {describe(error)}. Your work is still here.", choices, trouble=True)
            return False
        self.banner.hide()
        self.workspace.tell(f"Saved {written}")
        return True

    def choose_copy(self) -> None:
        assert self.workspace
        job, language = self.workspace.job, self.workspace.languages[1]

        def export(path: Path) -> None:
            if self._attempt(partial(job.export, path), "The copy was not saved"):
                self.banner.say(f"Saved a copy as {path}")

        name = job.path.with_stem(f"{job.path.stem}.{language}")
        pick_file(self, "Save a copy", [job.path.suffix], export, save_as=name)

    def close_job(self) -> bool:
        """Returns False if the translator, or a failed save, keeps the job open."""
        self._drop_waiting()
        if workspace := self.workspace:
            answer = self._ask_to_save(workspace.job) if workspace.job.document.modified else None
            buttons = QMessageBox.StandardButton
            if answer == buttons.Cancel or (answer == buttons.Save and not self.save()):
                return False
            self.workspace = None
            workspace.stop()
            workspace.job.close(discard=answer == buttons.Discard)
            self._pages.removeWidget(workspace)
            workspace.deleteLater()
        self.banner.hide()
        self._show_page()
        return True

    def change_client(self) -> None:
        assert self.workspace
        job = self.workspace.job

        def switch(client: Client) -> None:
            if self.save() and self.close_job():
                self._options = client
                preferences.remember_job(job.path, profile=client.profile)
                self.try_to_open(job.path)

        client = replace(self.workspace.engine.client, profile=None)
        dialog = ClientDialog(self, job.path.name, client, (True, True))
        dialog.chosen.connect(switch)
        dialog.open()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.close_job())
        if event.isAccepted():
            self._worker.stop()
            self.bridge.stop()
            preferences.keep("geometry", bytes(self.saveGeometry().toHex().data()).decode())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        # Later, so that a question does not hold up the program that the file was dragged from.
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self._worker.post(self.try_to_open, paths[0])

    def _client(self) -> Client:
        return self.workspace.engine.client if self.workspace else self._options

    def _attempt(self, action: Callable[[], object], failure: str) -> bool:
        try:
            action()
        except (BipcatError, OSError) as error:
            self.banner.say(f"{failure}: {describe(error)}", trouble=True)
            return False
        return True

    def _look_up_languages(self, client: Client, hints: tuple[str | None, str | None]) -> None:
        def fetch() -> Client:
            with bipcat.connect(client.server) as server:
                profile = server.stored_profile(client.profile or "")
            return client.between(profile.source_language, profile.target_language)

        def settle(found: Client) -> None:
            if all(found.languages):
                self._try_to_begin(found)
            else:
                self.banner.hide()
                self._ask_for_client(found)

        self.banner.say("Opening…", {})
        self._worker.submit(fetch, settle, lambda _: settle(client.between(*hints)), topic="languages")

    def _ask_for_client(self, client: Client) -> None:
        assert self._waiting
        document = self._waiting.document
        source, target = (
            document.bilingual and bool(tag) for tag in (document.source_language, document.target_language)
        )
        dialog = ClientDialog(self, document.path.name, client, (source, target))
        dialog.chosen.connect(self._try_to_begin)
        dialog.rejected.connect(self._drop_waiting)
        QTimer.singleShot(0, dialog, dialog.open)  # once the window that it belongs to is on the screen

    def _try_to_begin(self, client: Client) -> None:
        self._attempt(partial(self._begin, client), "The job was not opened")

    def _begin(self, client: Client) -> None:
        job, (source, target) = self._waiting, client.languages
        assert job and source and target
        try:
            restored = job.begin(source, target)
            self.workspace = Workspace(job, client, self.keymap, restored)
        except BaseException:
            self._drop_waiting()
            self._show_page()
            raise
        self._waiting = None
        preferences.remember_job(
            job.path, id=job.fingerprint, profile=client.profile, languages=[source, target]
        )
        job.changed.connect(self._show_title)
        job.saved.connect(self._show_title)
        self._pages.addWidget(self.workspace)
        self.banner.hide()
        self.workspace.dress(self._font())
        self._show_page()

    def _drop_waiting(self) -> None:
        self._worker.cancel("languages")
        if self._waiting:
            self._waiting.close()
            self._waiting = None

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
        self.setWindowModified(bool(job and job.document.modified))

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
