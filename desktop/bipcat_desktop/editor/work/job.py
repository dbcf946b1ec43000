"""An open job: its document, the one way to change it, undo, and safety from crashes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from bipcat import Content
from bipcat.command import describe
from bipcat_desktop.assist import Consistency
from bipcat_desktop.assist.claims import claim
from bipcat_desktop.documents import Segment, State, check_same_kind, open_document
from bipcat_desktop.editor.work.journal import Journal, Version
from bipcat_desktop.editor.work.patience import Patience
from bipcat_desktop.editor.work.worker import when_done

_JOURNAL_MILLISECONDS = 700

Step = dict[int, tuple[Version, Version]]
"""One step of undo: segments' versions before and after."""


def is_finished(segment: Segment) -> bool:
    return segment.state in (State.CONFIRMED, State.APPROVED)


def is_open(segment: Segment) -> bool:
    """Whether it still waits for the translator."""
    return segment.editable and not is_finished(segment)


def shown_target(segment: Segment) -> Content:
    """Many tools fill an untranslated target with its source, which would only be in the way."""
    return Content() if segment.state is State.OPEN and segment.target == segment.source else segment.target


def draft(target: Content, *, machine: bool = False) -> Version:
    return Version(target, State.DRAFT, machine) if target else Version(target, State.OPEN)


class Job(QObject):
    """Edits reach the document only when it is written, on a thread of its own, so typing can go on meanwhile."""

    changed = Signal(list)
    """The indexes of the segments that have changed."""
    confirmed = Signal(int)
    unconfirmed = Signal(int)
    """A confirmation of this sitting has been undone. The segment has kept its target."""
    saved = Signal()
    endangered = Signal(str)
    """Unsaved work could not be put in the journal."""
    reshaped = Signal()
    """Segments have been split or merged, so indexes have moved. Neither the journal nor undo can follow that."""

    def __init__(self, path: Path) -> None:
        """Takes the file for this window alone. `read` and `begin` come next, and may run on any thread."""
        super().__init__()
        self.path, self._named = path.resolve(), path
        self._lock = claim(self.path)
        self._series: object = None
        self._edits = self._edits_saved = 0
        self._writer = ThreadPoolExecutor(1, "writer")
        self.patience = Patience()
        self._closed = False
        self._unjournalled: set[int] = set()
        self._timer = QTimer(self, singleShot=True, interval=_JOURNAL_MILLISECONDS)
        self._timer.timeout.connect(self._write_journal)

    def read(self) -> None:
        self.document = open_document(self._named)
        self.fingerprint = self.document.id
        """Tells this job from another that is later saved under the same name."""

    def begin(self, source_language: str, target_language: str) -> None:
        self.document.set_languages(source_language, target_language)
        self.id = self.document.id
        self._survey()
        self._journal = Journal(self.path, target_language)
        self.recovered = dict(self._journal.read(self.segments))
        """What a crash had left unsaved."""

    def abandon(self) -> None:
        """For a job that was never worked on. What a crash has left stays for the next opening."""
        self._timer.stop()
        self._lock.release()

    @property
    def modified(self) -> bool:
        return self._edits != self._edits_saved

    def target(self, index: int) -> Content:
        return shown_target(self.segments[index])

    def finished(self) -> Iterator[Segment]:
        """What can be learned from. A format may know of more than a segment's state says."""
        for index, (ours, written) in enumerate(zip(self.segments, self.document.segments, strict=False)):
            if self.document.is_finished(index) if ours == written else is_finished(ours):
                yield ours

    def repetitions(self, index: int) -> list[int]:
        """The other segments with the same source."""
        return [other for other in self._repetitions[self.segments[index].source] if other != index]

    def is_repeated(self, segment: Segment) -> bool:
        return len(self._repetitions.get(segment.source, ())) > 1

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
        """Splits or merges. Save next: the journal can only restore segments that the saved job has."""
        self.finish_writing()
        self._write_journal()
        self._update_document(self.segments)
        operation()
        before = set(self.segments)
        self._survey()
        # A segment that has come back must not be restored to what it was the last time.
        self._unjournalled = {index for index, segment in enumerate(self.segments) if segment not in before}
        self._edits += 1
        self.reshaped.emit()

    def save(self) -> Future[Path]:
        """Gives the file that holds the translation."""
        return self._write(self.document.save, saves=True)

    def export(self, path: Path) -> Future[Path]:
        def write() -> Path:
            check_same_kind(self.path, path)
            if not own:
                claim(path).release()
            self.document.export(path)
            return path

        # Naming the job's own file is how the translator overwrites another program's changes.
        own = path.resolve() == self.path
        return self._write(write, saves=own)

    def finish_writing(self) -> None:
        self.patience.wait_for(self._writer.submit(lambda: None))

    def close(self, *, discard: bool = False) -> None:
        """Unsaved work comes back at the next opening, unless it is discarded."""
        self.finish_writing()
        if discard or not self.modified:
            self._forget_unsaved()
        else:
            self._write_journal()
        self._closed = True
        self.abandon()

    def _write(self, write: Callable[[], Path], *, saves: bool) -> Future[Path]:
        def work() -> Path:
            self._update_document(segments)
            written = write()
            if saves:
                self._edits_saved = edits
            return written

        self._write_journal()
        segments, edits = self.segments.copy(), self._edits
        writing = self._writer.submit(work)
        when_done(writing, self._settle)
        return writing

    def _update_document(self, segments: list[Segment]) -> None:
        for index, (new, old) in enumerate(zip(segments, self.document.segments, strict=True)):
            if new is not old and new != old:
                self.document.update(index, new.target, new.state, machine=new.machine)

    def _settle(self) -> None:
        if not self._closed:  # or the journal may already be another window's
            if not self.modified:
                self._forget_unsaved()
            self.saved.emit()

    def _survey(self) -> None:
        self.segments = self.document.segments.copy()
        self.consistency = Consistency()
        self.open_count = sum(map(is_open, self.segments))
        self._done: list[Step] = []
        self._undone: list[Step] = []
        self._series = None
        self._announced: dict[int, Content | None] = {}
        self._propagated: dict[int, Content] = {}
        self._repetitions: dict[Content, list[int]] = defaultdict(list)
        for index, segment in enumerate(self.segments):
            self._repetitions[segment.source].append(index)
            if segment.target:
                self.consistency.update(index, segment.source, shown_target(segment))

    def _forget_unsaved(self) -> None:
        self._unjournalled.clear()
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
            segment = self.segments[index] = self.segments[index].edited(*version)
            self.open_count += is_open(segment)
            self.consistency.update(index, segment.source, shown_target(segment))
        self._edits += 1
        self._unjournalled.update(versions)
        if not self._timer.isActive():
            self._timer.start()
        self.changed.emit(list(versions))

    def _write_journal(self) -> None:
        try:
            if self._unjournalled:
                self._journal.append(self.segments[index] for index in self._unjournalled)
                self._unjournalled.clear()
        except OSError as error:
            self.endangered.emit(describe(error))
