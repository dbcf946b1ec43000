"""What the client sends and receives, as plain Python values. `translator.proto` explains each field."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from bipcat.content import Content


class Mode(IntEnum):
    """The values are those of the contract."""

    COMPLETE = 1
    GUIDED = 2


class Term(NamedTuple):
    source: str
    target: str


class Pair(NamedTuple):
    """A finished translation."""

    source: str | Content
    target: str | Content
    document_id: str = ""
    segment_id: str = ""


class Span(NamedTuple):
    start: int
    end: int


class Word(NamedTuple):
    start: int
    end: int
    entropy: float


@dataclass(frozen=True, slots=True)
class Suggestion:
    """What follows a prefix. All offsets are into `content`."""

    id: str
    content: Content
    words: tuple[Word, ...]
    request: Span | None
    kept: int
    final: bool
    finished: bool
    version: int

    @property
    def text(self) -> str:
        return self.content.text


@dataclass(frozen=True, slots=True)
class ModelInfo:
    name: str
    revision: str
    licence: str
    download_bytes: int = 0


class Download(NamedTuple):
    model: str
    done_bytes: int
    total_bytes: int


LEARNERS = ("default", "published", "sentence")


@dataclass(frozen=True, slots=True)
class Settings:
    """A profile's settings, with their defaults."""

    paused: bool = False
    prompts_per_segment: float = 1.5
    epsilon: float = 0.75
    mu: float = 0.8
    rating_rate: float = 1e-4
    confirmation_rate: float = 7e-4
    learner: str = "default"
    log_only: bool = False


@dataclass(frozen=True, slots=True)
class ProfileInfo:
    name: str
    source_language: str
    target_language: str
    model: ModelInfo
    settings: Settings
    scratch: bool
    confirmations: int
    ratings: int
    pending: int
    notice: str
    critic_error: float = 0.0
    trust: float = 1.0
    retrained: int = 0


@dataclass(frozen=True, slots=True)
class Feedback:
    """A confirmation, or a rating if it has a reward."""

    event: int
    time: datetime
    source: Content
    target: Content
    document_id: str
    segment_id: str
    reward: float | None


class Retraining(NamedTuple):
    """How far a retraining has got."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """How a retraining ended."""

    adopted: bool
    reason: str
    event: int = 0
    objective: str = ""
    entries: int = 0
    held_out: int = 0
    agreement: float = 0.0
    drift: float = 0.0
    confirmed_loss: float = 0.0
    rank_correlation: float = 0.0


class Scale(NamedTuple):
    worst: float
    best: float


class Imported(NamedTuple):
    """What a log added to a profile, and the scale on which its scores were read."""

    ratings: int
    confirmations: int
    known: int
    scale: Scale
