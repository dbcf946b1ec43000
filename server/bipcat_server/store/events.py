"""What the log records. Each event holds all that learning from it needs."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

from bipcat import Code, CodeKind, Content, Settings


class Trace(NamedTuple):
    """What the model wrote for one part of a source, up to the end of what was judged."""

    source_text: str
    source: tuple[int, ...]
    given_text: str
    given: tuple[int, ...]
    """Typed by the translator, or not asked about."""
    judged_text: str
    judged: tuple[int, ...]
    ended: bool
    """Whether the judged tokens close with the end token."""
    log_probabilities: tuple[float, ...]
    entropies: tuple[float, ...]


@dataclass(frozen=True)
class Feedback:
    source: Content
    target: Content
    """What was confirmed, or the prefix and the rated text after it."""
    document_id: str
    segment_id: str
    version: int
    """The last event that the adapter had learned when this one was made."""
    settings: Settings
    online: bool
    """Whether the adapter takes a step on it."""

    @property
    def slot(self) -> str:
        """The same for all feedback on one segment."""
        return _digest([self.document_id, self.segment_id or plain(self.source)])


@dataclass(frozen=True)
class Confirmation(Feedback):
    @property
    def digest(self) -> str:
        """The same for the same translation of one segment."""
        return _digest([self.slot, plain(self.source), plain(self.target)])


@dataclass(frozen=True)
class Rating(Feedback):
    reward: float
    prefix: Content
    model: str
    """The revision whose tokens the traces hold. It is empty, with no traces, for text that came from elsewhere."""
    traces: tuple[Trace, ...]
    temperature: float
    """0 for greedy output."""
    kept_tokens: int = 0
    kept_reward: float = 0.0
    """The length of the prefix buffer that the sample went through, and the reward that it was stored with."""
    follows: int = 0
    """The rating given just before this one in the same open segment."""

    @property
    def digest(self) -> str:
        """The same for the same rating of the same text."""
        return _digest([self.slot, plain(self.source), plain(self.target), self.reward])


@dataclass(frozen=True)
class Retraction:
    event: int


@dataclass(frozen=True)
class Rollback:
    event: int
    """The last event to keep."""


@dataclass(frozen=True)
class Adoption:
    """A retrained adapter takes the old one's place. The log keeps it whole, as no replay could make it again."""

    event: int
    """The last event that the retraining knew of."""
    model: str
    """The revision that the adapter fits."""
    objective: str


Event = Confirmation | Rating | Retraction | Rollback | Adoption

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Event)}


def kind_of(event: Event) -> str:
    return type(event).__name__.lower()


def plain(value: Content | Settings) -> Any:
    if isinstance(value, Settings):
        return {name: getattr(value, name) for name in value.__slots__}
    return [run if isinstance(run, str) else [int(run.kind), run.id] for run in value.runs]


def _digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value).encode(), digest_size=12).hexdigest()


def dump(event: Event) -> str:
    return json.dumps(vars(event), default=plain, ensure_ascii=False, separators=(",", ":"))


def content(runs: str | list[Any]) -> Content:
    """The way back from `plain`."""
    if isinstance(runs, str):
        return Content(runs)
    if not isinstance(runs, list):
        raise TypeError
    return Content(*[run if isinstance(run, str) else Code(CodeKind(run[0]), run[1]) for run in runs])


def trace(parts: Iterable[Any]) -> Trace:
    return Trace._make(tuple(part) if isinstance(part, list) else part for part in parts)


def load(kind: str, body: str) -> Event:
    fields = json.loads(body)
    for name in fields.keys() & {"source", "target", "prefix"}:
        fields[name] = content(fields[name])
    if "settings" in fields:
        fields["settings"] = Settings(**fields["settings"])
    if "traces" in fields:
        fields["traces"] = tuple(map(trace, fields["traces"]))
    event: Event = _KINDS[kind](**fields)
    return event
