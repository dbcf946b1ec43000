"""An open profile: feedback goes to its log first, and from there to its learner."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from threading import Lock
from typing import IO, Any

from bipcat import Conflict, Content, Imported, NotFound, Pair, ProfileInfo, Settings, Term
from bipcat_server.decoding import batch
from bipcat_server.decoding.source import Source
from bipcat_server.decoding.terms import TermIndex
from bipcat_server.learning.learner import Learner
from bipcat_server.learning.prompts import Steering
from bipcat_server.service.usage import Usage
from bipcat_server.store import archive, soundness
from bipcat_server.store.events import Adoption, Confirmation, Event, Feedback, Rating, Retraction
from bipcat_server.store.journal import Journal
from bipcat_server.store.lines import Incoming
from bipcat_server.store.work import Work, gone

_BULK = 256
_BULK_LESSONS = 2000
"""Imports of `_BULK` pairs at a time reach the adapter until a profile has this much feedback.

Past that they go to the memory alone, as a large translation memory would take hours of steps.
"""


class Profile:
    def __init__(self, journal: Journal, maker: str = "") -> None:
        """`maker` is the hash of the team's token that a scratch profile belongs to."""
        self.maker = maker
        self.usage = Usage()
        self.exchange = Lock()
        """Held while the learner is made or ended. Ending one waits, and so lets go of the journal's lock."""
        self.journal = journal
        self.name = journal.log.identity.name
        self.steering = Steering()
        self.learner: Learner | None = None
        """Set once the model is loaded. Showing, exporting or forgetting needs none."""
        self.epoch = 0
        """Counts the changes to the past, after which no open segment may keep an older state."""

    @property
    def settings(self) -> Settings:
        return self.journal.log.identity.settings

    def settings_with(self, own: Mapping[str, Any] | None) -> Settings:
        """For a segment that has some settings of its own."""
        return replace(self.settings, **own) if own else self.settings

    def info(self) -> ProfileInfo:
        with self.journal.lock:
            history, learner = self.journal.history, self.learner
            version = (
                learner.policy.state.version if learner else max(self.journal.checkpoints.files, default=0)
            )
            return ProfileInfo(
                **vars(self.journal.log.identity),
                scratch=self.journal.folder is None,
                confirmations=len(history.confirmed),
                ratings=len(history.ratings),
                pending=history.pending(version),
                notice=self._notice(),
                critic_error=learner.policy.state.critic_error if learner else 0.0,
                trust=learner.policy.state.trust if learner else 1.0,
                retrained=history.adoptions[-1].id if history.adoptions else 0,
            )

    def _notice(self) -> str:
        if self.learner and (event := self.learner.policy.state.backed_off_at) and not self.learner.problem:
            return f"at event {event} the adapter did worse than the plain model, so it was backed off"
        return self.learner.problem if self.learner else ""

    def configure(self, changes: dict[str, Any]) -> None:
        with self.journal.lock:
            settings = soundness.check_settings(replace(self.settings, **changes))
            self.journal.log.set_identity(replace(self.journal.log.identity, settings=settings))

    def translate(
        self, learner: Learner, sources: Sequence[Content], terms: Sequence[Term], pause: Callable[[], None]
    ) -> Iterator[list[tuple[int, Content]]]:
        """Each source's index and translation, in batches. A repeated source is translated once."""
        policy, direction = learner.policy, learner.direction
        places: dict[Content, list[int]] = {}
        for index, source in enumerate(sources):
            places.setdefault(source, []).append(index)
        known = {source: target for source in places if (target := policy.memory.exact(source))}
        yield [(index, target) for source, target in known.items() for index in places[source]]
        new, glossary = [source for source in places if source not in known], TermIndex(terms)
        for done in batch.translate(
            direction, [Source(direction, source, glossary) for source in new], policy, pause
        ):
            yield [(index, target) for number, target in done for index in places[new[number]]]

    def record(self, feedback_id: str, make: Callable[[], Confirmation | Rating]) -> None:
        """Logs a piece of feedback unless it is a retry, or learning is paused."""
        with self.journal.lock:
            if not self.journal.log.find(feedback_id):
                event = make()
                if not self.settings.paused and not self._holds(event):
                    self._append([(feedback_id, event)])

    def confirmation(
        self, pair: Pair, online: bool = True, own: Mapping[str, Any] | None = None
    ) -> Confirmation:
        version = self.learner.policy.state.version if self.learner else 0
        return Confirmation(
            Content(pair.source), Content(pair.target), *pair[2:], version, self.settings_with(own), online
        )

    def text_rating(self, pair: Pair, reward: float, own: Mapping[str, Any]) -> Rating:
        """Of text whose probabilities are not known, so that only retraining can learn from it."""
        about = vars(self.confirmation(pair, online=False, own=own))
        return Rating(**about, reward=reward, prefix=Content(), model="", traces=(), temperature=0.0)

    def learn(self, pairs: Sequence[Pair]) -> int:
        with self.journal.lock:
            self.check_learning()
            history = self.journal.history
            online = len(pairs) < _BULK or len(history.feedback) < _BULK_LESSONS
            new = {}
            for pair in pairs:
                event = self.confirmation(pair, online)
                # Without ids, a file may give one source two translations; neither is new the second time.
                seen = self._holds(event) if pair.segment_id else event.digest in history.digests
                if not seen and event.source.text.strip() and event.target.text.strip():
                    new[event.digest] = event
            self._append([(None, event) for event in new.values()])
            return len(new)

    def take_in(self, incoming: Incoming) -> Imported:
        """Adds what the profile does not hold yet, a page at a time, so that other feedback need not wait."""
        with self.journal.lock:
            self.check_learning()
            in_force = set(self.journal.history.ratings)
        logged = (entry.event for entry in self.journal.log.entries(only=in_force))
        held = Counter(event.digest for event in logged if isinstance(event, Rating))
        counts: Counter[object] = Counter()
        numbers: dict[object, int] = {}
        events = iter(incoming)
        while page := list(islice(events, _BULK)):
            with self.journal.lock:
                history, first, new = self.journal.history, self.journal.log.last() + 1, list[Event]()
                for name, event in page:
                    if held[event.digest] > 0 or event.digest in history.digests:
                        held[event.digest] -= 1
                        counts["known"] += 1
                        continue
                    if isinstance(event, Rating):
                        event = replace(
                            event, follows=numbers.get(str(event.follows), 0) if event.follows else 0
                        )
                        numbers[name] = first + len(new)
                    else:
                        event = replace(event, online=len(history.feedback) < _BULK_LESSONS)
                    counts[type(event)] += 1
                    new.append(event)
                self._append([(None, event) for event in new])
        return Imported(counts[Rating], counts[Confirmation], counts["known"], incoming.scale)

    def retract(self, feedback_id: str) -> None:
        with self.journal.lock:
            number = self.journal.log.find(feedback_id)
            if number in self.journal.history.ratings:
                self._append([(None, Retraction(number))])
                self.epoch += 1
            elif (not number and not self.settings.paused) or isinstance(
                self.journal.log.feedback(number), Confirmation
            ):
                raise NotFound("no rating was sent under that feedback id")

    def unconfirm(self, pair: Pair) -> None:
        with self.journal.lock:
            if self._holds(event := self.confirmation(pair)):
                list(self.journal.append([(None, Retraction(self.journal.history.confirmed[event.slot].id))]))
                self._relearn()

    def adopt(self, work: Work, objective: str, adapter: bytes) -> int:
        """Ends the work, and returns the adoption's event."""
        with self.journal.lock:
            if self.journal.bench.work is not work:
                raise gone()
            self.check_learning()
            adoption = Adoption(work.event, self.journal.log.identity.model.revision, objective)
            self._append([(None, adoption)], adapter)
            self.journal.bench.drop_from(0)
            return self.journal.log.last()

    def undo_retraining(self) -> None:
        with self.journal.lock:
            if adoptions := self.journal.history.adoptions:
                self._append([(None, Retraction(adoptions[-1].id))])
                self.epoch += 1

    def check_learning(self) -> None:
        if self.settings.paused:
            raise Conflict(f"learning is paused for the profile {self.name!r}")

    def roll_back(self, event: int) -> int:
        with self.journal.lock:
            undone = self.journal.roll_back(event)
            self._relearn()
            return undone

    def forget(self, selects: Callable[[Feedback], bool]) -> int:
        with self.journal.lock:
            if forgotten := self.journal.forget(selects):
                self._relearn()
            self.journal.log.compact()  # also if nothing matched: an earlier try may have been cut short
            return forgotten

    def export(self, file: IO[bytes]) -> None:
        with self.journal.lock:
            if self.learner:
                self.learner.save()
            checkpoints = self.journal.checkpoints
            checkpoints.latest(self.journal.history.fingerprint)
            last = max(checkpoints.files, default=0)
            archive.write(file, self.journal.log, (last, checkpoints.files[last]) if last else None)

    def rest(self, save: bool = True) -> None:
        """Lets go of the learner, and with it of the model. The caller holds `exchange`."""
        with self.journal.lock:
            if self.learner:
                self.learner.close(save)
            self.learner = None

    def close(self, save: bool) -> None:
        with self.exchange, self.journal.lock:
            self.rest(save)
            self.journal.log.close()

    def _holds(self, event: Feedback) -> bool:
        held = self.journal.history.confirmed.get(event.slot)
        return isinstance(event, Confirmation) and held is not None and held.digest == event.digest

    def _append(self, events: Sequence[tuple[str | None, Event]], adapter: bytes = b"") -> None:
        for logged in self.journal.append(events, adapter):
            if self.learner:
                self.learner.follow(*logged)

    def _relearn(self) -> None:
        if self.learner:
            self.learner.reload()
        else:
            self.journal.checkpoints.latest(self.journal.history.fingerprint)
        self.epoch += 1
