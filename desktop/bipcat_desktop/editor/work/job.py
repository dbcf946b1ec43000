"""An open job: its document, the one way to change it, undo, and safety from crashes."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from PySide6.QtCore import QObject, QTimer, Signal

from bipcat import Conflict, Content
from bipcat.command import describe
from bipcat.home import data_folder
from bipcat_desktop.assist.stored import digest
from bipcat_desktop.documents import Segment, State, open_document
from bipcat_desktop.editor.work.journal import Journal, Version

_JOURNAL_MILLISECONDS = 700

Step = dict[int, tuple[Version, Version]]
"""One step of undo: segments' versions before and after."""


def is_finished(segment: Segment) -> bool:
    return segment.state in (State.CONFIRMED, State.APPROVED)


def is_open(segment: Segment) -> bool:
    """Whether it still waits for the translator."""
    return segment.editable and not is_finished(segment)


def draft(target: Content, *, machine: bool = False) -> Version:
    return Version(target, State.DRAFT, machine) if target else Version(target, State.OPEN)


def _take(path: Path) -> BaseFileLock:
    """The system frees the lock when its process ends, so a crash never leaves a job shut."""
    lock = FileLock(data_folder("recovery") / f"{digest(str(path))}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Conflict(f"{path.name} is already open in another BipCAT window") from None
    return lock


class Job(QObject):
    changed = Signal(list)
    """The indexes of the segments that have changed."""
    confirmed = Signal(int)
    unconfirmed = Signal(int)
    """A confirmation of this sitting has been undone. The segment has kept its target."""
    saved = Signal()
    endangered = Signal(str)
    """Unsaved work could not be put in the journal."""
    reshaped = Signal()
    """Segments have been split or merged, so indexes have moved."""

    def __init__(self, path: Path) -> None:
        """Takes the file for this window alone. `begin` comes next, once the languages are known."""
        super().__init__()
        self.path = path.resolve()
        self._lock = _take(self.path)
        try:
            self.document = open_document(path)
        except BaseException:
            self._lock.release()
            raise
        self.fingerprint = self.document.id
        """Tells this job from another that is later saved under the same name."""
        self._journal: Journal | None = None
        self._series: object = None
        self._unjournalled: set[int] = set()
        self._timer = QTimer(self, singleShot=True, interval=_JOURNAL_MILLISECONDS)
        self._timer.timeout.connect(self._write_journal)

    def begin(self, source_language: str, target_language: str) -> int:
        """Returns how many segments got back work that a crash had left unsaved."""
        self.document.set_languages(source_language, target_language)
        self.id = self.document.id
        self._survey()
        journal = Journal(self.path, target_language)
        recovered = dict(journal.read(self.segments))
        self._journal = journal
        return self.change(recovered)

    @property
    def segments(self) -> list[Segment]:
        return self.document.segments

    def target(self, index: int) -> Content:
        """Many tools fill an untranslated target with its source, which would only be in the way."""
        segment = self.segments[index]
        return (
            Content() if segment.state is State.OPEN and segment.target == segment.source else segment.target
        )

    def repetitions(self, index: int) -> list[int]:
        """The other segments with the same source."""
        return [other for other in self._repetitions[self.segments[index].source] if other != index]

    def is_repeated(self, index: int) -> bool:
        return len(self._repetitions[self.segments[index].source]) > 1

    def change(self, versions: Mapping[int, Version], series: object = None) -> int:
        """Returns how many segments it changed; locked ones stay as they are.

        It is one step of undo, shared with the changes straight before it that named the same `series`.
        """
        changes = {
            index: version
            for index, version in versions.items()
            if self.segments[index].editable and Version.of(self.segments[index]) != version
        }
        if changes:
            if series is None or series != self._series:
                self._done.append({})
            step, self._series = self._done[-1], series
            for index, version in changes.items():
                step[index] = (step[index][0] if index in step else Version.of(self.segments[index]), version)
            self._undone.clear()
            self._apply(changes)
        return len(changes)

    def type(self, index: int, target: Content) -> None:
        """A keystroke's edit. The letters of one word are undone together."""
        one_letter = len(target) == len(self.target(index)) + 1
        self.change({index: draft(target)}, (index, target.text.count(" ")) if one_letter else None)

    def confirm(self, index: int) -> int:
        """Confirms a segment, and returns how many repetitions were given its translation as a draft."""
        segment = self.segments[index]
        versions = {index: Version(segment.target, State.CONFIRMED)}
        for other in self.repetitions(index):
            twin = self.segments[other]
            untouched = not self.target(other) or twin.machine or twin.target == self._propagated.get(other)
            if is_open(twin) and untouched:
                self._propagated[other] = segment.target
                versions[other] = draft(segment.target)
        self.change(versions)
        self._announce(index)
        return len(versions) - 1

    def undo(self) -> int | None:
        """Returns the first segment that it changed."""
        return self._replay(self._done, self._undone, 0)

    def redo(self) -> int | None:
        return self._replay(self._undone, self._done, 1)

    def reshape(self, operation: Callable[[], object]) -> None:
        """Splits or merges. The job is saved, since neither the journal nor undo can follow that."""
        self.save()
        operation()
        self._survey()
        self.reshaped.emit()
        self.save()

    def save(self) -> Path:
        """Returns the file that holds the translation."""
        self._write_journal()
        written = self.document.save()
        self._forget_unsaved()
        self.saved.emit()
        return written

    def export(self, path: Path) -> None:
        if path.resolve() == self.path and self.document.bilingual:
            self.document.export(path)  # the translator has chosen to overwrite another program's changes
            self.save()
            return
        if path.resolve() != self.path:
            _take(path.resolve()).release()
        self.document.export(path)

    def close(self, *, discard: bool = False) -> None:
        """Unsaved work comes back at the next opening, unless it is discarded."""
        self._timer.stop()
        if discard or not self.document.modified:
            self._forget_unsaved()
        else:
            self._write_journal()
        self._lock.release()

    def _survey(self) -> None:
        self.open_count = sum(map(is_open, self.segments))
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._series = None
        self._announced: dict[int, Content | None] = {}
        self._propagated: dict[int, Content] = {}
        self._repetitions: dict[Content, list[int]] = defaultdict(list)
        for index, segment in enumerate(self.segments):
            self._repetitions[segment.source].append(index)

    def _forget_unsaved(self) -> None:
        self._unjournalled.clear()
        if self._journal:
            self._journal.clear()

    def _replay(self, source: list[Step], destination: list[Step], side: int) -> int | None:
        if not source:
            return None
        self._series = None
        destination.append(step := source.pop())
        self._apply({index: versions[side] for index, versions in step.items()})
        for index in step.keys() & self._announced.keys():
            if is_finished(self.segments[index]):
                # Back at a confirmation that the model has since been told to replace or to drop.
                if self.segments[index].target != self._announced[index]:
                    self._announce(index)
            elif side == 0 and step[index][1].state is State.CONFIRMED:
                self._announced[index] = None
                self.unconfirmed.emit(index)
        return next(iter(step))

    def _announce(self, index: int) -> None:
        self._announced[index] = self.segments[index].target
        self.confirmed.emit(index)

    def _apply(self, versions: dict[int, Version]) -> None:
        for index, version in versions.items():
            self.open_count -= is_open(self.segments[index])
            self.document.update(index, version.target, version.state, machine=version.machine)
            self.open_count += is_open(self.segments[index])
        self._unjournalled.update(versions)
        if not self._timer.isActive():
            self._timer.start()
        self.changed.emit(list(versions))

    def _write_journal(self) -> None:
        try:
            if self._journal and self._unjournalled:
                self._journal.append(self.segments[index] for index in self._unjournalled)
                self._unjournalled.clear()
        except OSError as error:
            self.endangered.emit(describe(error))
