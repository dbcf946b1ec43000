"""The editor's link to the server. No method waits, and the link mends itself."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from enum import Enum
from functools import cache, partial
from typing import Any

from PySide6.QtCore import QObject, Signal

import bipcat
from bipcat import (
    BipcatError,
    Content,
    InvalidInput,
    Mode,
    NotFound,
    Profile,
    Retraining,
    ServerUnavailable,
    Suggestion,
    Term,
    Verdict,
)
from bipcat.command import describe
from bipcat_desktop.assist.outbox import Letter, Outbox, new_id
from bipcat_desktop.editor.work.link import Client, Link, Ticket
from bipcat_desktop.editor.work.worker import Task, Worker

_LONGEST_PAUSE_SECONDS = 30
_FAREWELL_SECONDS = 2


class Status(Enum):
    STARTING = "Starting the model…"
    READY = "Ready"
    OFFLINE = "No suggestions"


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
        self._link: Link | None = None
        self._wanted: Sequence[Ticket] = ()
        self._wake = threading.Event()
        self._closed = self.download_cancelled = False
        waiting = list(self._outbox.letters()) if self._outbox else []
        self._workers = list(map(Worker, ("suggestions", "feedback", "chores", "retraining")))
        self._suggestions, self._feedback, self._chores, self._retraining = self._workers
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
            with (
                self._linked() as link,
                closing(link.segment(ticket).stream(prefix, mode, pieces=True)) as suggestions,
            ):
                for suggestion in suggestions:
                    if suggestion.final:
                        link.offered.add(suggestion.id)
                    yield suggestion

        return self._suggestions.submit(stream, done, failed, topic="suggestion")

    def alternatives(self, ticket: Ticket, prefix: Content, done: Callable[[list[str]], object]) -> Task:
        def ask() -> list[str]:
            with self._linked() as link:
                return link.segment(ticket).alternatives(prefix, 6)

        return self._suggestions.submit(ask, done, self.refused.emit, topic="alternatives")

    def rate(
        self,
        ticket: Ticket,
        suggestion: Suggestion,
        judged: Content,
        reward: float,
        done: Callable[[], object],
    ) -> Letter:
        letter = self._letter(ticket, judged)._replace(reward=reward)
        self._send(letter, self._keep(letter), ticket.terms, suggestion, done)
        return letter

    def retract(self, ticket: Ticket, rating: Letter, done: Callable[[], object]) -> None:
        letter = rating._replace(undone=True)
        self._send(letter, self._keep(letter), ticket.terms, done=done)

    def confirm(self, ticket: Ticket, target: Content, *, undone: bool = False) -> None:
        """Teaches a translation, or takes it back."""
        letter = self._letter(ticket, target)._replace(undone=undone)
        self._send(letter, self._keep(letter), ticket.terms)

    def refresh(self) -> None:
        """Brings `info` up to date."""
        self._tell(lambda link: None)

    def retrain(
        self,
        advanced: Callable[[Retraining], object],
        done: Callable[[Verdict], object],
        failed: Callable[[str], object],
    ) -> Task:
        def hear(news: Retraining) -> None:
            if task.cancelled:
                raise BipcatError("cancelled")
            self._retraining.post(lambda: task.cancelled or advanced(news))

        def run() -> Verdict:
            with self._linked() as link:
                return link.profile.retrain(progress=hear)

        task = Task(run, done, failed)
        return self._retraining.start(task, "retraining")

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
        """Feedback on its way gets a moment more. What misses it stays in the outbox."""
        self._closed = True
        self._wake.set()
        for worker in self._workers:
            worker.stop()
        if link := self._link:
            # Not a daemon: the program waits for it at exit, though the window does not.
            threading.Thread(target=self._hang_up, args=(link,)).start()

    def _hang_up(self, link: Link) -> None:
        self._feedback.join(_FAREWELL_SECONDS)
        link.server.close()

    def _letter(self, ticket: Ticket, target: Content) -> Letter:
        return Letter(
            ticket.document_id,
            ticket.segment_id,
            ticket.source,
            target,
            self.client.languages,
            False,
            new_id(),
        )

    def _keep(self, letter: Letter) -> Outbox | None:
        """The outbox, if it now holds the letter. One that it cannot hold is sent all the same."""
        try:
            if self._outbox:
                self._outbox.add(letter)
        except BipcatError as error:
            self.refused.emit(describe(error))
            return None
        return self._outbox

    def _send(
        self,
        letter: Letter,
        outbox: Outbox | None,
        terms: tuple[Term, ...] = (),
        suggestion: Suggestion | None = None,
        done: Callable[[], object] | None = None,
    ) -> None:
        ticket = Ticket(letter.source, letter.document_id, letter.segment_id, terms)

        def deliver(link: Link) -> None:
            if outbox and not outbox.holds(letter):  # forgotten or replaced while it waited
                return
            try:
                link.deliver(letter, ticket, suggestion)
            except (InvalidInput, NotFound) as error:
                # No later attempt would fare better, but for a confirmation whose profile is made again.
                if isinstance(error, NotFound) and letter.reward is None:
                    raise
                self._feedback.post(self.refused.emit, describe(error))
            if ticket not in self._wanted:
                link.release(ticket)
            if outbox:
                outbox.remove(letter)

        self._tell(deliver, done)

    def _tell(self, call: Callable[[Link], object], done: Callable[[], object] | None = None) -> None:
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
    def _linked(self) -> Iterator[Link]:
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
        self._link = Link(server, profile)
        self._feedback.post(self._report, Status.READY, "", info)

    def _hear_download(self, licences: Callable[[], dict[str, str]], news: bipcat.Download) -> None:
        if self.download_cancelled or self._closed:
            raise BipcatError("the download of the model was cancelled")
        self._feedback.post(self.downloading.emit, news, licences().get(news.model, ""))

    def _report(self, status: Status, reason: str = "", info: bipcat.ProfileInfo | None = None) -> None:
        if info or (status, reason) != (self.status, self.reason):
            self.status, self.reason, self.info = status, reason, info or self.info
            self.status_changed.emit()
