"""Values to messages and back, for both ends of the contract."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, TypeVar

import grpc
from google.protobuf.message import Message

from bipcat import errors, limits
from bipcat.content import Code, CodeKind, Content
from bipcat.v1 import translator_pb2 as pb
from bipcat.values import Feedback, ModelInfo, ProfileInfo, Settings, Span, Suggestion, Verdict, Word

Kind = TypeVar("Kind")

STATUS_CODES = {
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.Conflict: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Unauthorised: grpc.StatusCode.UNAUTHENTICATED,
    errors.ServerUnavailable: grpc.StatusCode.UNAVAILABLE,
}


def check_size(content: Content, what: str) -> Content:
    """Refuses a source, a prefix or a target that is past the limits."""
    for size, limit, unit in (
        (len(content), limits.SEGMENT_CHARACTERS, "characters"),
        (len(content.codes), limits.SEGMENT_CODES, "inline codes"),
    ):
        if size > limit:
            raise errors.InvalidInput(f"the {what} has {size:,} {unit}; the limit is {limit:,}")
    return content


def pack_content(content: str | Content) -> pb.Content:
    message = pb.Content()
    try:
        for run in Content(content).runs:
            if isinstance(run, str):
                message.runs.add(text=run)
            else:
                message.runs.add(code=pb.Code(kind=pb.CodeKind.ValueType(run.kind), id=run.id))
    except UnicodeEncodeError:
        raise errors.InvalidInput("the text holds half of a surrogate pair, which is no character") from None
    return message


def pack_checked(content: str | Content, what: str) -> pb.Content:
    return pack_content(check_size(Content(content), what))


def build(kind: Callable[..., Kind], **fields: Any) -> Kind:
    """For a caller's own values, such as a negative count, which the contract may have no room for."""
    try:
        return kind(**fields)
    except (ValueError, TypeError) as error:
        raise errors.InvalidInput(f"the request cannot be sent: {error}") from None


def unpack_content(message: pb.Content) -> Content:
    try:
        return Content(
            *[Code(CodeKind(r.code.kind), r.code.id) if r.HasField("code") else r.text for r in message.runs]
        )
    except ValueError:
        raise errors.InvalidInput("an inline code is neither open, close nor standalone") from None


def pack_suggestion(value: Suggestion) -> pb.Suggestion:
    message = pb.Suggestion(
        id=value.id,
        content=pack_content(value.content),
        request=pb.Span(start=value.request.start, end=value.request.end) if value.request else None,
        kept=value.kept,
        final=value.final,
        finished=value.finished,
        version=value.version,
    )
    for word in value.words:
        span = message.words.add(entropy=word.entropy).span
        span.start, span.end = word.start, word.end
    return message


def unpack_suggestion(message: pb.Suggestion) -> Suggestion:
    return Suggestion(
        id=message.id,
        content=unpack_content(message.content),
        words=tuple(Word(word.span.start, word.span.end, word.entropy) for word in message.words),
        request=Span(message.request.start, message.request.end) if message.HasField("request") else None,
        kept=message.kept,
        final=message.final,
        finished=message.finished,
        version=message.version,
    )


def _fields(message: Message) -> dict[str, Any]:
    return {name: getattr(message, name) for name in message.DESCRIPTOR.fields_by_name}


def unpack_model(message: pb.Model) -> ModelInfo:
    return ModelInfo(**_fields(message))


def pack_profile(value: ProfileInfo) -> pb.Profile:
    return pb.Profile(**asdict(value))


def unpack_profile(message: pb.Profile) -> ProfileInfo:
    nested: dict[str, Any] = {
        "model": unpack_model(message.model),
        "settings": Settings(**_fields(message.settings)),
    }
    return ProfileInfo(**_fields(message) | nested)


def unpack_verdict(message: pb.Verdict) -> Verdict:
    return Verdict(**_fields(message))


def pack_feedback(value: Feedback) -> pb.Feedback:
    return pb.Feedback(
        event=value.event,
        time=value.time.timestamp(),
        source=pack_content(value.source),
        target=pack_content(value.target),
        document_id=value.document_id,
        segment_id=value.segment_id,
        reward=value.reward,
    )


def unpack_feedback(message: pb.Feedback) -> Feedback:
    return Feedback(
        event=message.event,
        time=datetime.fromtimestamp(message.time, UTC),
        source=unpack_content(message.source),
        target=unpack_content(message.target),
        document_id=message.document_id,
        segment_id=message.segment_id,
        reward=message.reward if message.HasField("reward") else None,
    )
