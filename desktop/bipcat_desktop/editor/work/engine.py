"""The editor's link to the server. No method waits, and the link mends itself."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache, partial
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal

import bipcat
from bipcat import BipcatError, Content, Mode, OpenSegment, Profile, ServerUnavailable, Suggestion, Term
from bipcat.command import describe
from bipcat.languages import match
from bipcat_desktop.assist.outbox import Letter, Outbox, new_id
from bipcat_desktop.editor.work.worker import Task, Worker

_LONGEST_PAUSE_SECONDS = 30
_FAREWELL_SECONDS = 2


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


class Status(Enum):
    STARTING = "Starting the model…"
    READY = "Ready"
    OFFLINE = "No suggestions"


@dataclass
class _Link:
    server: bipcat.Server
    profile: Profile
    segments: dict[Ticket, OpenSegment] = field(default_factory=dict)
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


def _unteach(profile: Profile, letter: Letter) -> None:
    """A confirmation that the profile never took, as when it is paused, must not cost it an earlier one."""
    taught = letter.document_id, letter.segment_id, letter.target.text, None
    if any((i.document_id, i.segment_id, i.target.text, i.reward) == taught for i in profile.feedback()):
        profile.forget(document_id=letter.document_id, segment_id=letter.segment_id)


class Engine(QObject):
    status_changed = Signal()
    downloading = Signal(object, str)
    """How far the download is, and the model's licence."""
    learned = Signal()
    """The profile's feedback or settings have changed."""
    refused = Signal(str)

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client
        self.status, self.reason = Status.STARTING, ""
        self.info: bipcat.ProfileInfo | None = None
        self._outbox = Outbox(client.profile, client.server) if client.profile else None
        self._link: _Link | None = None
        self._wanted: Sequence[Ticket] = ()
        self._wake = threading.Event()
        self._closed = self.download_cancelled = False
        waiting = list(self._outbox.letters()) if self._outbox else []
        self._suggestions, self._feedback, self._chores = map(Worker, ("suggestions", "feedback", "chores"))
        self._feedback.submit(self._connect)  # only this worker connects, so feedback stays in order
        for letter in waiting:
            self._send(letter, self._outbox)

    def prepare(self, tickets: Sequence[Ticket]) -> None:
        """Names the segments to keep open: the active one and those that come next."""
        left, self._wanted = set(self._wanted) - set(tickets), tickets

        def rearrange() -> None:
            if self._link:
                with self._linked() as link:
                    for ticket in left.difference(self._wanted):
                        link.release(ticket)
                    for ticket in self._wanted:
                        link.segment(ticket)

        self._feedback.submit(rearrange)  # behind the ratings, which need their segment open

    def suggest(
        self,
        ticket: Ticket,
        prefix: Content,
        mode: Mode,
        done: Callable[[Suggestion], object],
        failed: Callable[[str], object],
    ) -> Task:
        """Replaces any earlier request."""

        def stream() -> Iterator[Suggestion]:
            with self._linked() as link:
                yield from link.segment(ticket).stream(prefix, mode)

        return self._suggestions.submit(stream, done, failed, topic="suggestion")

    def alternatives(self, ticket: Ticket, prefix: Content, done: Callable[[list[str]], object]) -> Task:
        def ask() -> list[str]:
            with self._linked() as link:
                return link.segment(ticket).alternatives(prefix, 6)

        return self._suggestions.submit(ask, done, self.refused.emit, topic="alternatives")

    def rate(self, ticket: Ticket, suggestion: Suggestion, reward: float, done: Callable[[], object]) -> str:
        name = new_id()
        self._tell(lambda link: link.segment(ticket).rate(suggestion, reward, feedback_id=name), done)
        return name

    def retract(self, ticket: Ticket, feedback_id: str, done: Callable[[], object]) -> None:
        self._tell(lambda link: link.segment(ticket).retract(feedback_id), done)

    def confirm(self, ticket: Ticket, target: Content, *, undone: bool = False) -> None:
        """Teaches a translation, or takes it back."""
        place = ticket.document_id, ticket.segment_id
        letter, outbox = Letter(*place, ticket.source, target, self.client.languages, undone, new_id()), None
        try:
            if self._outbox:
                self._outbox.add(letter)
                outbox = self._outbox
        except BipcatError as error:
            self.refused.emit(describe(error))
        self._send(letter, outbox, ticket.terms)

    def instruct(self, change: Callable[[Profile], object], done: Callable[[], object] | None = None) -> None:
        """Changes the profile, in order with the feedback."""
        self._tell(lambda link: change(link.profile), done)

    def consult(
        self,
        topic: str,
        question: Callable[[Profile], Iterator[Any]],
        done: Callable[[Any], object],
        failed: Callable[[str], object] | None = None,
    ) -> Task:
        """Longer work that yields results, and holds up neither suggestions nor feedback."""

        def ask() -> Iterator[Any]:
            with self._linked() as link:
                yield from question(link.profile)

        return self._chores.submit(ask, done, failed, topic=topic)

    def retry(self) -> None:
        self.download_cancelled = False
        self._wake.set()

    def cancel_download(self) -> None:
        self.download_cancelled = True

    def close(self) -> None:
        """Feedback on its way gets a moment more. Confirmations that miss it stay in the outbox."""
        self._closed = True
        self._wake.set()
        for worker in (self._suggestions, self._chores, self._feedback):
            worker.stop()
        if link := self._link:
            # Not a daemon: the program waits for it at exit, though the window does not.
            threading.Thread(target=self._hang_up, args=(link,)).start()

    def _hang_up(self, link: _Link) -> None:
        self._feedback.join(_FAREWELL_SECONDS)
        link.server.close()

    def _send(self, letter: Letter, outbox: Outbox | None, terms: tuple[Term, ...] = ()) -> None:
        ticket = Ticket(letter.source, letter.document_id, letter.segment_id, terms)

        def deliver(link: _Link) -> None:
            if outbox and not outbox.holds(letter):  # forgotten or replaced while it waited
                return
            # A job opened under the wrong profile must not teach it another language.
            if Client(None, *letter.languages).allows(
                None, link.profile.source_language, link.profile.target_language
            ):
                try:
                    if letter.undone:
                        _unteach(link.profile, letter)
                    else:
                        link.segment(ticket).confirm(letter.target, feedback_id=letter.feedback_id)
                except bipcat.InvalidInput as error:  # no later attempt would fare better
                    self._feedback.post(self.refused.emit, describe(error))
                if ticket not in self._wanted:
                    link.release(ticket)
            if outbox:
                outbox.remove(letter)

        self._tell(deliver)

    def _tell(self, call: Callable[[_Link], object], done: Callable[[], object] | None = None) -> None:
        """Makes a call on the feedback worker, again and again until a server has heard it."""

        def persist() -> bipcat.ProfileInfo:
            while True:
                self._connect()
                with suppress(ServerUnavailable), self._linked() as link:
                    call(link)
                    return link.profile.info()
                self._wake.wait(0.5)

        def finish(info: bipcat.ProfileInfo | None, reason: str = "") -> None:
            if info:
                self.info = info
                self.learned.emit()
            else:
                self.refused.emit(reason)
            if done:
                done()

        self._feedback.submit(persist, finish, partial(finish, None))

    @contextmanager
    def _linked(self) -> Iterator[_Link]:
        if not (link := self._link):
            raise ServerUnavailable("the model is not running")
        try:
            yield link
        except ServerUnavailable:
            if self._link is link:
                self._link = None
                self._feedback.post(self._report, Status.STARTING)
                self._feedback.submit(self._connect)
            link.server.close()
            raise

    def _connect(self) -> None:
        """Returns once there is a link."""
        pause = 1.0
        while not self._link:
            self._wake.clear()
            if self._closed:
                raise BipcatError("the job is closed")
            try:
                self._open_profile()
            except (BipcatError, OSError) as error:
                self._feedback.post(self._report, Status.OFFLINE, describe(error))
                # Only a missing server may come back by itself; anything else waits for the translator.
                if self._wake.wait(pause if isinstance(error, ServerUnavailable) else None):
                    self._feedback.post(self._report, Status.STARTING)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _open_profile(self) -> None:
        client = self.client
        server = bipcat.connect(client.server)

        @cache
        def licences() -> dict[str, str]:
            models = server.models(client.source_language or "", client.target_language or "")
            return {model.name: model.licence for model in models}

        try:
            profile = server.profile(
                client.profile,
                *client.languages,
                model=client.model,
                progress=partial(self._hear_download, licences),
            )
            info = profile.info()
            if self._closed:
                raise BipcatError("the job is closed")
        except BipcatError:
            server.close()
            raise
        self._link = _Link(server, profile)
        self._feedback.post(self._report, Status.READY, "", info)

    def _hear_download(self, licences: Callable[[], dict[str, str]], news: bipcat.Download) -> None:
        if self.download_cancelled or self._closed:
            raise BipcatError("the download of the model was cancelled")
        self._feedback.post(self.downloading.emit, news, licences().get(news.model, ""))

    def _report(self, status: Status, reason: str = "", info: bipcat.ProfileInfo | None = None) -> None:
        if info or (status, reason) != (self.status, self.reason):
            self.status, self.reason, self.info = status, reason, info or self.info
            self.status_changed.emit()
