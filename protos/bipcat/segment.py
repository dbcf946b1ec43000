"""The client's calls on one segment: suggestions, ratings and confirmations."""

import uuid
from collections.abc import Generator
from contextlib import closing, suppress
from typing import Self

from bipcat import wire
from bipcat.channel import Channel
from bipcat.content import Content
from bipcat.errors import BipcatError, Conflict
from bipcat.v1 import translator_pb2 as pb
from bipcat.values import Mode, Suggestion


class OpenSegment:
    """A segment being translated. The server keeps its caches until it is closed."""

    def __init__(self, channel: Channel, message: pb.Segment) -> None:
        self._channel = channel
        self._stub = channel.stub
        self._message = message

    def stream(
        self, prefix: str | Content = "", mode: Mode = Mode.COMPLETE, *, pieces: bool = False
    ) -> Generator[Suggestion, None, None]:
        """The first whole word at once, then longer suggestions.

        With `pieces`, the first word may come sooner, before it is known to be whole. Such a suggestion has no
        `words`, and is for showing only: the word may grow, or be spelled otherwise.

        A newer request for this segment ends the stream before its final suggestion. In Guided mode there
        is one suggestion: the same until it is rated, and then the next partial translation.
        """
        request = pb.SuggestRequest(
            segment=self._message,
            prefix=wire.pack_checked(prefix, "prefix"),
            mode=pb.Mode.ValueType(mode),
            pieces=pieces,
        )
        with closing(self._channel.stream(self._stub.Suggest, request)) as responses:
            for response in responses:
                yield wire.unpack_suggestion(response.suggestion)

    def suggest(self, prefix: str | Content = "", mode: Mode = Mode.COMPLETE) -> Suggestion:
        """The last suggestion of the stream."""
        suggestions = list(self.stream(prefix, mode))
        if not suggestions or not suggestions[-1].final:
            raise Conflict("a newer request for this segment has replaced this one")
        return suggestions[-1]

    def alternatives(self, prefix: str | Content = "", count: int = 5) -> list[str]:
        """What might follow the prefix up to the end of one word, likeliest first."""
        request = wire.build(
            pb.ListAlternativesRequest,
            segment=self._message,
            prefix=wire.pack_checked(prefix, "prefix"),
            count=count,
        )
        return list(self._channel.call(self._stub.ListAlternatives, request).words)

    def rate(self, suggestion: Suggestion, reward: float, *, feedback_id: str | None = None) -> str:
        """Sends a reward from 0 to 1 and returns the feedback id. A retry with that id counts once.

        After a low reward, ask again: the same prefix then gets a different continuation.
        """
        request = pb.RateRequest(
            segment=self._message,
            feedback_id=feedback_id or uuid.uuid4().hex,
            suggestion_id=suggestion.id,
            reward=reward,
        )
        self._channel.call(self._stub.Rate, request)
        return request.feedback_id

    def rate_text(self, target: str | Content, reward: float, *, feedback_id: str | None = None) -> str:
        """As `rate`, for a suggestion that the server no longer knows. It is logged for retraining only."""
        request = pb.RateTextRequest(
            segment=self._message,
            feedback_id=feedback_id or uuid.uuid4().hex,
            target=wire.pack_checked(target, "target"),
            reward=reward,
        )
        self._channel.call(self._stub.RateText, request)
        return request.feedback_id

    def retract(self, feedback_id: str) -> None:
        """Takes a rating back, even after the segment has been closed."""
        request = pb.RetractRatingRequest(segment=self._message, feedback_id=feedback_id)
        self._channel.call(self._stub.RetractRating, request)

    def confirm(self, target: str | Content, *, feedback_id: str | None = None) -> str:
        """Sends the finished translation and returns the feedback id. A retry with that id counts once."""
        request = pb.ConfirmRequest(
            segment=self._message,
            feedback_id=feedback_id or uuid.uuid4().hex,
            target=wire.pack_checked(target, "target"),
        )
        self._channel.call(self._stub.Confirm, request)
        return request.feedback_id

    def unconfirm(self, target: str | Content) -> None:
        """Takes the segment's confirmation back, if this is what was confirmed. Its ratings stay."""
        request = pb.RetractConfirmationRequest(
            segment=self._message, target=wire.pack_checked(target, "target")
        )
        self._channel.call(self._stub.RetractConfirmation, request)

    def close(self) -> None:
        with suppress(BipcatError):
            self._channel.call(self._stub.CloseSegment, pb.CloseSegmentRequest(segment=self._message))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
