"""A job as the editor and the commands see it, whatever its format."""

from abc import ABC, abstractmethod
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from bipcat import Conflict, Content, InvalidInput, NotFound, languages
from bipcat_desktop.documents import disk

EMPTY = Content()


class State(IntEnum):
    OPEN = 0
    DRAFT = 1
    CONFIRMED = 2
    APPROVED = 3
    """Signed off by a reviewer, and so left alone."""


class Segment(NamedTuple):
    id: str
    """Unique in its document, and the same at every opening."""
    source: Content
    target: Content = EMPTY
    state: State = State.OPEN
    locked: bool = False
    notes: tuple[str, ...] = ()
    machine: bool = False
    """The target is unedited machine output."""

    @property
    def editable(self) -> bool:
        return not self.locked and self.state is not State.APPROVED

    def edited(self, target: Content, state: State, machine: bool) -> "Segment":
        """An empty target is always open, and machine output always a draft."""
        if not target:
            state, machine = State.OPEN, False
        elif machine or (state is State.OPEN and target != self.source):
            state = State.DRAFT
        return self._replace(target=target, state=state, machine=machine)


new_segment = partial(tuple.__new__, Segment)
"""A segment from all its fields, in half the constructor's time."""


def language_of(tag: str | None) -> str | None:
    """A file's language tag in its usual spelling; None if it names no language."""
    try:
        return languages.normalise(tag) if tag and tag.lower() != "und" else None
    except InvalidInput:
        return None


def agree(one: str | None, other: str | None) -> bool:
    """Whether two languages are the same, as far as they are known."""
    return not one or not other or languages.match(one, other)


def settled(state: State | None, source: Content, target: Content) -> State:
    """A segment's state, given what its file says, if anything.

    Tools fill new targets with their source, and leave drafts marked as new.
    """
    if not target.runs:
        return State.OPEN
    if (not state and target.runs == source.runs) or (is_blank(target) and not is_blank(source)):
        return State.OPEN
    return State.CONFIRMED if state is None else state or State.DRAFT


def is_blank(content: Content) -> bool:
    for run in content.runs:  # noqa: SIM110 (a generator would take three times as long)
        if isinstance(run, str) and not run.isspace():
            return False
    return True


class Document(ABC):
    """The segments of one file, and the way back into it."""

    bilingual: ClassVar[bool]
    """The file itself holds the translation, and is saved in place."""

    can_split: ClassVar[bool] = False

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.source_language: str | None = None
        self.target_language: str | None = None
        self.segments: list[Segment] = []
        self.modified = False
        self.warnings: list[str] = []
        """What the translator should know about the file as a whole."""
        self._data = self._on_disk = data

    @property
    def id(self) -> str:
        """The file's name and a digest of its sources, which translating, splitting and moving keep."""
        text = "".join([segment.source.text for segment in self.segments])
        return f"{self.path.name}#{disk.digest(''.join(text.split()))[:12]}"

    def update(self, index: int, target: str | Content, state: State, *, machine: bool = False) -> None:
        old = self.segments[index]
        new = old.edited(Content(target), state, machine)
        if new == old:
            return
        if not old.editable:
            raise Conflict(f"{self.path}: segment {old.id} is {'locked' if old.locked else 'approved'}")
        self.segments[index] = new
        self.modified = True
        self._updated(index % len(self.segments))

    def set_languages(self, source: str | None, target: str | None) -> None:
        """Fills in the languages that the file lacks. Call it first, since it may replace `segments`."""
        source, target = (languages.normalise(tag) if tag else None for tag in (source, target))
        self._choose(source, target)
        for side, own, asked in (
            ("from", self.source_language, source),
            ("into", self.target_language, target),
        ):
            if not agree(own, asked):
                raise Conflict(f"{self.path} is to be translated {side} {own}, not {side} {asked}")
        self.source_language = self.source_language or source
        self.target_language = self.target_language or target

    def changed_on_disk(self) -> bool:
        """Whether another program has written the file since it was opened or saved."""
        try:
            return disk.read(self.path) != self._on_disk
        except NotFound:
            return False

    @abstractmethod
    def save(self) -> Path:
        """Keeps the work, and returns the file that holds the translation."""

    @abstractmethod
    def export(self, path: Path) -> None:
        """Writes the translated file to `path`."""

    @abstractmethod
    def render(self) -> bytes:
        """The translated file."""

    def is_finished(self, index: int) -> bool:
        """Whether a translator has confirmed a segment, so that it can be learned from."""
        return self.segments[index].state >= State.CONFIRMED

    def can_merge(self, index: int) -> bool:
        """Whether a segment can be joined with the next."""
        return False

    def split(self, index: int, position: int) -> None:
        """Cuts a segment in two at a position in its source. Its target stays with the first, as a draft."""
        raise InvalidInput(f"{self.path}: the client's tool has fixed this file's segments")

    def merge(self, index: int) -> None:
        """Joins a segment with the next."""
        raise InvalidInput(f"{self.path}: the client's tool has fixed this file's segments")

    @abstractmethod
    def _updated(self, index: int) -> None:
        """Notes that a segment has to be written."""

    @abstractmethod
    def _choose(self, source: str | None, target: str | None) -> None:
        """Turns to the given languages, where the file can serve more than one pair."""
