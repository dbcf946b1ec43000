"""From a path to a job that is ready to work on. The file is read, and its client found, off the window's thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

import bipcat
from bipcat import BipcatError
from bipcat.command import describe
from bipcat_desktop.documents.templates import catalogue_for, is_template
from bipcat_desktop.editor.client_dialog import ClientDialog
from bipcat_desktop.editor.start import is_sample
from bipcat_desktop.editor.work import preferences
from bipcat_desktop.editor.work.job import Job
from bipcat_desktop.editor.work.link import Client
from bipcat_desktop.editor.work.worker import Worker


class Opening(QObject):
    waiting_changed = Signal()
    failed = Signal(str)

    def __init__(
        self,
        window: QWidget,
        options: Client,
        make_room: Callable[[], bool],
        show: Callable[[Job, Client], object],
    ) -> None:
        """`make_room` closes the job that is open, and is not called until the new one has been read."""
        super().__init__(window)
        self.options = options
        """The command line's. Its client and languages are for the first job alone."""
        self.waiting: Path | None = None
        """The file that is being worked on, unless it is the translator's turn."""
        self._window, self._make_room, self._show = window, make_room, show
        self._job: Job | None = None
        self._failed: Callable[[str], object] = self.failed.emit
        self._worker = Worker("opening")

    def start(
        self, path: Path, failed: Callable[[str], object] | None = None, client: Client | None = None
    ) -> None:
        """`failed` hears of a failure instead of the signal, unless the translator has been asked anything."""
        self.cancel()
        self._failed = failed or self.failed.emit
        try:
            self._job = job = Job(path)
        except (BipcatError, OSError) as error:
            self._failed(describe(error))
        else:
            self._step(job.read, lambda _: self._begin(job, client) if client else self._find_client(job))

    def cancel(self) -> None:
        self._worker.cancel("step")
        if self._job:
            self._job.abandon()
        self._job = None
        self._wait_for(None)

    def stop(self) -> None:
        self.cancel()
        self._worker.stop()

    def _step(self, work: Callable[[], object], then: Callable[..., object]) -> None:
        def go_on(result: object) -> None:
            try:
                then(result)
            except (BipcatError, OSError) as error:
                self._fail(describe(error))

        assert self._job
        self._wait_for(self._job.path)
        self._worker.submit(work, go_on, self._fail, topic="step")

    def _wait_for(self, path: Path | None) -> None:
        if path != self.waiting:
            self.waiting = path
            self.waiting_changed.emit()

    def _fail(self, reason: str) -> None:
        self.cancel()
        self._failed(reason)

    def _find_client(self, job: Job) -> None:
        self._wait_for(None)
        room = self._make_room()
        if job is not self._job:  # another file came while the translator was asked about the open one
            return
        if not room:
            self.cancel()
            return
        options, document = self.options, job.document
        self.options = Client(model=options.model, server=options.server)
        known = preferences.jobs().get(str(job.path), {})
        # Another client's job may since have been saved under the same name.
        remembered = known.get("id") == job.fingerprint and options.allows(
            known["profile"], *known["languages"]
        )
        own = document.source_language, document.target_language
        fallback = known["languages"] if remembered else own if document.bilingual else (None, None)
        client = options.between(*fallback)
        if is_sample(job.path) and not options.profile:
            self._begin(job, replace(options, source_language=own[0], target_language=own[1]))
        elif remembered:
            self._begin(job, replace(client, profile=known["profile"]))
        elif not client.profile:
            self._ask(job, client.between(*own))
        elif all(client.languages):
            self._begin(job, client)
        else:
            self._step(
                partial(_with_stored_languages, client, own),
                lambda found: (self._begin if all(found.languages) else self._ask)(job, found),
            )

    def _ask(self, job: Job, client: Client) -> None:
        document = job.document
        source, target = (
            document.bilingual and bool(tag) for tag in (document.source_language, document.target_language)
        )
        self._wait_for(None)
        self._failed = self.failed.emit
        self._window.show()
        dialog = ClientDialog(self._window, document.path.name, client, (source, target))
        dialog.chosen.connect(partial(self._begin, job))
        dialog.rejected.connect(self.cancel)
        dialog.open()

    def _begin(self, job: Job, client: Client) -> None:
        def begin() -> Path | None:
            assert source and target
            job.begin(source, target)
            return catalogue_for(job.document) if is_template(job.document) and not job.recovered else None

        def show(instead: Path | None) -> None:
            if instead:
                self.start(instead, self._failed, client)
                return
            self._show(job, client)
            self._window.show()
            self._job = None
            self.cancel()
            preferences.remember_job(
                job.path, id=job.fingerprint, profile=client.profile, languages=[source, target]
            )

        source, target = client.languages
        if job is self._job:
            self._step(begin, show)


def _with_stored_languages(client: Client, hints: tuple[str | None, str | None]) -> Client:
    try:
        with bipcat.connect(client.server) as server:
            profile = server.stored_profile(client.profile or "")
    except (BipcatError, OSError):
        return client.between(*hints)
    return client.between(profile.source_language, profile.target_language)
