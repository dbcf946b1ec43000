"""The memory, glossary and checks of one job, kept in step with it. Nothing slow runs on the window's thread."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from bipcat import Feedback, Pair, Profile
from bipcat_desktop import documents
from bipcat_desktop.assist import Checker, Finding, Resources, Speller, TranslationMemory
from bipcat_desktop.editor.work.engine import Engine, Status
from bipcat_desktop.editor.work.job import Job
from bipcat_desktop.editor.work.worker import Worker


class Aids(QObject):
    memory_changed = Signal()
    checks_changed = Signal()
    """The glossary or the dictionary has changed."""
    failed = Signal(str)

    def __init__(self, job: Job, resources: Resources, engine: Engine, languages: tuple[str, str]) -> None:
        super().__init__()
        self.languages, self.resources = languages, resources
        self.memory = TranslationMemory()
        self.speller: Speller | None = None
        self.lookups, self.loader = Worker("lookups"), Worker("loader")
        self._job, self._engine = job, engine
        self._set_speller(None)
        self.loader.submit(lambda: Speller.find(languages[1]), self._set_speller, self.failed.emit)
        self.loader.submit(self._add_finished, self._announce)
        for path in resources.memories:
            self.loader.submit(lambda path=path: self._read(path), self._announce, self.failed.emit)  # type: ignore[misc]
        job.confirmed.connect(self._add_confirmed)
        job.unconfirmed.connect(self._drop_unconfirmed)
        engine.status_changed.connect(self.reload_confirmed)

    def findings(self, index: int) -> list[Finding]:
        segment = self._job.segments[index]
        if not segment.editable:
            return []
        return self.checker.check(segment.source, self._job.target(index)) + self._job.consistency.check(
            index
        )

    def reload_confirmed(self) -> None:
        """Takes the confirmed work from the profile again, as is needed after forgetting."""

        def fetch(profile: Profile) -> Iterator[list[Feedback]]:
            yield profile.feedback()

        def load(feedback: list[Feedback]) -> None:
            self.memory.set_confirmed(feedback)
            self._add_finished()

        if self._engine.status is Status.READY:
            self._engine.consult(
                "memory", fetch, lambda feedback: self.loader.submit(lambda: load(feedback), self._announce)
            )

    def attach(self, path: Path) -> None:
        def attach() -> None:
            self._read(path)
            self.resources.attach(path)

        self.loader.submit(attach, self._announce, self.failed.emit)

    def detach(self, path: Path) -> None:
        def detach() -> None:
            self.resources.detach(path)
            self.memory.remove(str(path))

        self.loader.submit(detach, self._announce, self.failed.emit)

    def export(self, path: Path, done: Callable[[int], object]) -> None:
        """Writes the confirmed work as TMX."""
        self.loader.submit(
            lambda: documents.write_tmx(path, self.memory.confirmed(), *self.languages),
            done,
            self.failed.emit,
        )

    def stop(self) -> None:
        self.lookups.stop()
        self.loader.stop()

    def _read(self, path: Path) -> None:
        pairs = list(documents.read_memory(path, *self.languages))  # whole, so a broken file adds nothing
        self.memory.add(pairs, origin=str(path))

    def _pair(self, segment: documents.Segment) -> Pair:
        return Pair(segment.source, segment.target, self._job.id, segment.id)

    def _add_finished(self) -> None:
        """The job's own work gives matches even with no server."""
        self.memory.add(map(self._pair, self._job.finished()))

    def _add_confirmed(self, index: int) -> None:
        self.memory.add([self._pair(self._job.segments[index])])

    def _drop_unconfirmed(self, index: int) -> None:
        self.memory.discard(self._pair(self._job.segments[index]))
        self.memory_changed.emit()

    def _announce(self, _: object) -> None:
        self.memory_changed.emit()

    def _set_speller(self, speller: Speller | None) -> None:
        self.speller = speller
        self.checker = Checker(*self.languages, self.resources.glossary, speller, self.resources.words)
        if speller:
            self.checks_changed.emit()
