"""One connection to one profile, for as long as its server lives: its open segments, and feedback to them."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bipcat import Content, NotFound, OpenSegment, Profile, Server, Suggestion, Term
from bipcat.languages import match
from bipcat_desktop.assist.outbox import Letter


@dataclass(frozen=True)
class Client:
    """Whose model to use. With no profile it is a scratch one, which keeps nothing."""

    profile: str | None = None
    source_language: str | None = None
    target_language: str | None = None
    model: str | None = None
    server: str | None = None

    @property
    def languages(self) -> tuple[str | None, str | None]:
        return self.source_language, self.target_language

    def allows(self, profile: str | None, source: str, target: str) -> bool:
        """Whether all that it names agrees with these."""
        agree = all(match(own or tag, tag) for own, tag in zip(self.languages, (source, target), strict=True))
        return agree and self.profile in (None, profile)

    def between(self, source: str | None, target: str | None) -> "Client":
        """Fills in the languages that are not known yet."""
        source, target = self.source_language or source, self.target_language or target
        return replace(self, source_language=source, target_language=target)


class Ticket(NamedTuple):
    """All that it takes to open a segment, also on a server that has just started again."""

    source: Content
    document_id: str
    segment_id: str
    terms: tuple[Term, ...] = ()


@dataclass
class Link:
    server: Server
    profile: Profile
    segments: dict[Ticket, OpenSegment] = field(default_factory=dict)
    offered: set[str] = field(default_factory=set)
    """The ids of the whole suggestions that this server has made."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def segment(self, ticket: Ticket) -> OpenSegment:
        with self.lock:
            if ticket not in self.segments:
                self.segments[ticket] = self.profile.segment(**ticket._asdict())
            return self.segments[ticket]

    def release(self, ticket: Ticket) -> None:
        with self.lock:
            segment = self.segments.pop(ticket, None)
        if segment:
            segment.close()

    def deliver(self, letter: Letter, ticket: Ticket, suggestion: Suggestion | None) -> None:
        """A rating that has outlived its suggestion's server goes as text, which retraining can still use."""
        # A job opened under the wrong profile must not teach it another language.
        if not Client(None, *letter.languages).allows(
            None, self.profile.source_language, self.profile.target_language
        ):
            return
        segment = self.segment(ticket)
        if letter.reward is None and letter.undone:
            segment.unconfirm(letter.target)
        elif letter.reward is None:
            segment.confirm(letter.target, feedback_id=letter.feedback_id)
        elif letter.undone:
            with suppress(NotFound):  # the rating was never taken, or has been forgotten
                segment.retract(letter.feedback_id)
        elif suggestion and suggestion.id in self.offered:
            segment.rate(suggestion, letter.reward, feedback_id=letter.feedback_id)
        else:
            segment.rate_text(letter.target, letter.reward, feedback_id=letter.feedback_id)
