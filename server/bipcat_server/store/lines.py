"""A log as JSON Lines, for other programs to read and write. `docs/retraining.md` describes them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bipcat import Conflict, Content, InvalidInput, Scale, languages
from bipcat_server.store import events, scores, soundness
from bipcat_server.store.events import Confirmation, Feedback, Rating, Trace
from bipcat_server.store.journal import Journal
from bipcat_server.store.log import Entry, Identity
from bipcat_server.store.scores import Record

FORMAT = 1
_OF_RATINGS = {"model": "", "temperature": 0.0, "kept_tokens": 0, "kept_reward": 0.0, "follows": 0}
"""With what they are if a line lacks them."""


def write(journal: Journal) -> Iterator[bytes]:
    """A heading, and then the feedback in force, oldest first."""
    identity = journal.log.identity
    with journal.lock:
        in_force = set(journal.history.in_force())
    yield _line(
        {
            "bipcat_log": FORMAT,
            "source_language": identity.source_language,
            "target_language": identity.target_language,
        }
    )
    for number, time, _, event in journal.log.entries(only=in_force):
        if isinstance(event, Feedback):
            yield _line(
                {"event": number, "time": datetime.fromtimestamp(time, UTC).isoformat()} | _record(event)
            )


def _line(record: Record) -> bytes:
    return json.dumps(record, ensure_ascii=False).encode() + b"\n"


def _text(content: Content) -> Any:
    return events.plain(content) if content.codes else content.text


def _record(event: Feedback) -> Record:
    record = {"source": _text(event.source), "output": _text(event.target)}
    ids = {"document_id": event.document_id, "segment_id": event.segment_id}
    if not isinstance(event, Rating):
        return record | {"confirmed": True} | ids
    details = {name: getattr(event, name) for name in _OF_RATINGS}
    traces = [trace._asdict() for trace in event.traces]
    return (
        record | {"score": event.reward} | ids | details | {"prefix": _text(event.prefix), "traces": traces}
    )


class Incoming:
    """A file that has been read through, and found sound."""

    def __init__(self, path: Path, identity: Identity, scale: Scale | None) -> None:
        if scale and not 0 < abs(scale.best - scale.worst) < float("inf"):
            raise InvalidInput("the worst score and the best must be two different numbers")
        self._path, self._identity = path, identity
        self.scale = scale or scores.usual_scale(max(self._scores(), default=0))
        if not sum(1 for _ in self):
            raise InvalidInput("it holds no scored or confirmed translation")

    def __iter__(self) -> Iterator[tuple[object, Confirmation | Rating]]:
        """Each event, with the number by which a later one may say that it follows it."""
        for line, record in scores.records(self._path):
            if "bipcat_log" in record:
                self._check_heading(record)
                continue
            with _naming(line):
                event = self._event(record)
                if not soundness.sound_entry(Entry(1, 0, None, event), 0):
                    raise ValueError
            if event.source.text.strip() and event.target.text.strip():
                yield str(record.get("event")), event

    def _scores(self) -> Iterator[float]:
        for line, record in scores.records(self._path):
            if "bipcat_log" in record:
                self._check_heading(record)
            elif record.get("score") is not None:
                with _naming(line):
                    score, own = scores.read_score(record["score"])
                yield own.best if own else score

    def _check_heading(self, heading: Record) -> None:
        if heading["bipcat_log"] != FORMAT:
            raise Conflict(f"the log is of format {str(heading['bipcat_log'])[:20]}, from a newer BipCAT")
        for side in ("source_language", "target_language"):
            own = getattr(self._identity, side)
            if not languages.match(theirs := str(heading.get(side, own)), own):
                raise Conflict(
                    f"the log's {side.replace('_', ' ')} is {theirs[:20]}, and the profile's is {own}"
                )

    def _event(self, record: Record) -> Confirmation | Rating:
        confirmed = record.get("confirmed") is True
        for name in ("source", "output", "score")[: 2 if confirmed else 3]:
            if record.get(name) is None:
                raise InvalidInput(f"it has no {name}")
        about: dict[str, Any] = {
            "source": events.content(record["source"]),
            "target": soundness.check_content(events.content(record["output"]), "output"),
            **{name: str(record.get(name) or "") for name in ("document_id", "segment_id")},
            "version": 0,
            "settings": self._identity.settings,
            "online": confirmed,
        }
        if confirmed:
            return Confirmation(**about)
        score, own = scores.read_score(record["score"])
        # Only our own lines have traces. Another system's `model` or `temperature` says nothing of ours.
        ours = record if "traces" in record else {}
        return Rating(
            **about,
            **{name: ours.get(name, absent) for name, absent in _OF_RATINGS.items()},
            reward=scores.reward(score, own or self.scale),
            prefix=events.content(ours.get("prefix", "")),
            traces=tuple(
                events.trace(each[name] for name in Trace._fields) for each in ours.get("traces", ())
            ),
        )


@contextmanager
def _naming(line: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"line {line}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InvalidInput(f"line {line}: a value is of the wrong kind or out of range") from None
