"""The values in a request, or a refusal that names the one that is malformed or past its limit."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bipcat import Content, InvalidInput, Pair, Settings, Term, limits, wire
from bipcat.v1 import translator_pb2 as pb
from bipcat_server.store import archive, profiles, soundness


def count(items: Sized, limit: int, what: str) -> None:
    if len(items) > limit:
        raise InvalidInput(f"there are {len(items):,} {what}; the limit is {limit:,}")


def content(message: pb.Content, what: str) -> Content:
    count(message.runs, limits.SEGMENT_CHARACTERS, f"runs of text and codes in the {what}")
    return soundness.check_content(wire.unpack_content(message), what)


def name(value: str, what: str, needed: bool = False) -> str:
    if len(value) > limits.ID_CHARACTERS or (needed and not value):
        raise InvalidInput(f"a {what} has from 1 to {limits.ID_CHARACTERS:,} characters")
    return value


def feedback_id(request: pb.RateRequest | pb.RateTextRequest | pb.ConfirmRequest) -> str:
    return name(request.feedback_id, "feedback id", needed=True)


def reward(value: float) -> float:
    if not 0 <= value <= 1:
        raise InvalidInput(f"a reward is from 0 to 1, not {value}")
    return value


def pair(message: pb.Segment | pb.Pair, target: pb.Content) -> Pair:
    ids = name(message.document_id, "document id"), name(message.segment_id, "segment id")
    return Pair(content(message.source, "source"), content(target, "target"), *ids)


def terms(message: pb.Segment | pb.TranslateRequest) -> list[Term]:
    count(message.terms, limits.TERMS, "glossary terms")
    return [Term(term.source, term.target) for term in message.terms]


def changes(message: pb.Settings) -> dict[str, Any]:
    return {field.name: value for field, value in message.ListFields()}


def own_settings(segment: pb.Segment) -> dict[str, Any]:
    if segment.settings.HasField("paused"):
        raise InvalidInput("only a whole profile can be paused or resumed")
    own = changes(segment.settings)
    soundness.check_settings(Settings(**own))
    return own


@contextmanager
def upload(chunks: Iterable[bytes]) -> Iterator[Path]:
    with profiles.workspace() as folder:
        with (folder / "upload").open("wb") as file:
            for chunk in chunks:
                if file.write(chunk) and file.tell() > archive.MOST_BYTES:
                    raise InvalidInput(f"the file is larger than {archive.MOST_BYTES >> 30} GB")
        yield folder / "upload"
