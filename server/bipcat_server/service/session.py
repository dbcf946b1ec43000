"""One open segment: its suggestions in either mode, and what their ratings do."""

import math
import re
import time
import uuid
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from threading import Lock
from typing import Any

from bipcat import Content, NotFound, Pair, Settings, Span, Suggestion, Term, Word
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Decoded, Source
from bipcat_server.learning.learner import Learner
from bipcat_server.learning.policy import Learned
from bipcat_server.learning.prompts import Prompts
from bipcat_server.service import offers
from bipcat_server.service.guided import Guided
from bipcat_server.service.offers import Offer
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.store.events import Rating

_OFFERS_KEPT = 256
_PASSES_A_MESSAGE = 8
_PAUSE = 0.03
"""No person reads a suggestion and deviates within so many seconds, but a program may."""

_READING_OVER = 0.4
"""After this many seconds without a request, the translator may be about to confirm."""

_PARTS_ANTICIPATED = 3
"""Reading cannot be interrupted, so a longer source would hold up the next keystroke."""

_UPDATE_SECONDS = 30
_UPDATES_AWAITED = 4
"""Guided mode waits for its update only if no more than this many are queued, and not behind an import."""


class Session:
    def __init__(
        self,
        profile: Profile,
        learner: Learner,
        about: Pair,
        terms: Sequence[Term],
        own: Mapping[str, Any] | None = None,
    ) -> None:
        self.profile, self._own = profile, own
        self.started = False
        """Whether a suggestion has been asked for. From then on the adapter is pinned."""
        self._learner = learner
        self._about = profile.confirmation(about)
        self._slot = self._about.slot
        self._source = Source(learner.direction, self._about.source, terms)
        self._lock = Lock()
        self._policy, self._epoch = learner.policy, profile.epoch
        self._prepared: Learned | None = None
        self._requests = count(1)
        self._newest = 0
        self._closed = False
        self._name = uuid.uuid4().hex[:8]
        self._numbers = count(1)
        self._offers: OrderedDict[str, Offer] = OrderedDict()
        self._guided: Guided | None = None
        self._guided_offer: Offer | None = None
        self._rejections: dict[str, Decoded | None] = {}
        self._prompts = Prompts(profile.steering.margin)
        self._last_rating = 0
        self._likely: tuple[Content, float] | None = None
        """The whole of the last suggestion, with its prefix, and when it was made."""
        self._pause = math.inf
        """When the wait after the last suggestion becomes a pause. Whatever wants the lock ends it."""

    @property
    def _settings(self) -> Settings:
        return self.profile.settings_with(self._own)

    @cached_property
    def _segment(self) -> Segment:
        segment = Segment(self._learner.direction, self._source, self._policy)
        for word in filter(None, self._rejections.values()):
            segment.reject(word)
        return segment

    @property
    def stale(self) -> bool:
        """Whether idle time could be spent on its first suggestion."""
        if self.started or self._closed or self.profile.steering.guided:
            return False
        return self._prepared != self._learner.policy

    def prepare(self, priority: Priority) -> None:
        """Works on the first suggestion until a keystroke comes. Choices are kept, so little is lost then."""
        for part in self._source.parts:  # recalling may be slow, so it is done first, and without the lock
            self._learner.policy.memory.recall(part, pause=priority.pause)
        with self._lock:
            self._refresh()
            if self._confirmed(Content()) or not any(
                priority.keystrokes for _ in self._segment.words(Content(), pieces=True)
            ):
                self._prepared = self._policy

    @property
    def due(self) -> float:
        """When it is next time to `foresee` or `anticipate`."""
        return min(self._pause, likely[1] + _READING_OVER if (likely := self._likely) else math.inf)

    def foresee(self, interrupted: Callable[[], bool]) -> None:
        """Prepares the likeliest deviations, unless or until there is better work."""
        if (pause := self._pause) <= time.monotonic():
            with self._lock:
                try:
                    for _ in self._segment.foresee():
                        late = time.monotonic() > pause + _READING_OVER
                        if late or self._pause != pause or self._learner.busy or interrupted():
                            break
                finally:
                    self._pause = math.inf

    def anticipate(self) -> None:
        """Reads the translation as it stands, so that its keys are ready if it is confirmed."""
        likely = self._likely
        if likely and time.monotonic() >= likely[1] + _READING_OVER:
            self._likely = None
            if not (self._closed or self._settings.paused):
                self._learner.policy.memory.expect(self._about.source, likely[0])

    def complete(
        self, prefix: Content, cancelled: Callable[[], bool], pieces: bool = False
    ) -> Iterator[Suggestion]:
        """The first word at once, or its pieces, then ever longer suggestions, until a newer request comes."""
        self._newest = request = next(self._requests)
        self.profile.steering.guided, self._likely, self._pause = False, None, math.inf
        words: list[Decoded] = []
        more: Iterator[Decoded] | None = None
        memory = None
        while self._newest == request and not cancelled():
            # The lock is free while a suggestion is sent, so a client that stops reading holds nothing up.
            with self._lock:
                if more is None:
                    self._start()
                    more, memory = self._segment.words(prefix, pieces=pieces), self._policy.memory
                elif memory is not self._policy.memory:  # its first words may quote what was just forgotten
                    return
                offer = self._confirmed(prefix) or self._longer(prefix, words, more, request)
                if offer is None:
                    return
                suggestion = self._keep(offer)
                if suggestion.final and offer.judged:
                    self._pause = time.monotonic() + _PAUSE
                if suggestion.final and len(self._source.parts) <= _PARTS_ANTICIPATED:
                    self._likely = prefix + suggestion.content, time.monotonic()
            yield suggestion
            if suggestion.final:
                return

    def guide(self, prefix: Content) -> Suggestion:
        """The partial translation that waits for a rating."""
        self.profile.steering.guided, self._pause = True, math.inf
        with self._lock:
            self._start()
            if not self._segment.decoders:  # nothing to translate, so nothing to ask
                return self._keep(self._offer(prefix, [], final=True))
            if self._guided is None or self._guided.prefix != prefix:
                seed = zlib.crc32(f"{self._about.source.text} {self.profile.journal.log.last()}".encode())
                self._guided = Guided(self._segment, prefix, self._settings, seed, self._await_update)
            elif self._guided.reward is None and self._guided_offer:
                return self._keep(self._guided_offer)
            words, buffer = self._guided.current()
            suggestion = self._offer(prefix, words, final=True, asks=False).suggestion
            kept = min(len(self._segment.render(prefix, buffer.words).content), len(suggestion.content))
            start = next((word.start for word in suggestion.words if word.end > kept), kept)
            suggestion = replace(
                suggestion, kept=kept if buffer.words else 0, request=Span(start, len(suggestion.content))
            )
            self._guided_offer = Offer(
                suggestion, prefix, words[len(buffer.words) :], (), buffer, self._guided.manner.temperature
            )
            return self._keep(self._guided_offer)

    def alternatives(self, prefix: Content, number: int) -> list[str]:
        with self._lock:
            self._start()
            return self._segment.alternatives(prefix, number)

    def rate(self, feedback_id: str, suggestion_id: str, reward: float) -> None:
        made: list[Offer] = []
        self._pause = math.inf

        def rating() -> Rating:
            self._refresh()  # under the journal's lock, so that text forgotten a moment ago is not logged again
            if suggestion_id not in self._offers:
                raise NotFound(
                    "that suggestion is no longer known; it can be rated while its segment is open"
                )
            made.append(offer := self._offers[suggestion_id])
            model = self._learner.direction.model
            return offers.rating(
                offer, reward, self._about, self._segment, model, self._settings, self._last_rating
            )

        with self._lock:
            self.profile.record(feedback_id, rating)
            for offer in made:
                self._last_rating = self.profile.journal.log.find(feedback_id)
                if self._guided and offer is self._guided_offer:
                    self._guided.reward = reward
                elif offer.buffer is None:
                    self._prompts.answer(offer.doubted, low := reward < self._settings.mu)
                    if low:
                        self._rejections[feedback_id] = word = next(iter(offer.doubted), None)
                        if word:
                            self._segment.reject(word)

    def retracted(self, feedback_id: str) -> None:
        """What a rating that is taken back had rejected may be suggested again."""
        self._pause = math.inf
        with self._lock:
            if feedback_id in self._rejections:
                del self._rejections[feedback_id]
                vars(self).pop("_segment", None)
            self._guided = None

    def rest(self) -> None:
        if "_segment" in vars(self):
            self._segment.rest()

    def close(self) -> None:
        self._newest = 0
        self._closed, self._pause = True, math.inf
        if self.started and self._guided is None:
            self.profile.steering.segment_done(
                self._settings.prompts_per_segment, len(self._prompts.asked), self._prompts.answered
            )

    def _start(self) -> None:
        self._refresh()
        self.started, self._prepared = True, None

    def _refresh(self, unpin: bool = False) -> None:
        """The memory is always the latest; the adapter is too, until it is pinned."""
        epoch, policy = self.profile.epoch, self._learner.policy
        if policy.memory is not self._policy.memory:  # the past was rewritten, and these may quote it
            self._offers.clear()
            self._guided = None
        elif self.started and epoch == self._epoch and not unpin:
            policy = replace(policy, state=self._policy.state)
        if policy != self._policy:
            self._policy = policy
            self._segment.use(policy)
        self._epoch = epoch

    def _await_update(self) -> None:
        if self._learner.pending <= _UPDATES_AWAITED:
            self._learner.wait(_UPDATE_SECONDS)
        self._refresh(unpin=True)

    def _confirmed(self, prefix: Content) -> Offer | None:
        """The rest of this source's confirmed translation, as long as the translator goes along with it."""
        target = self._policy.memory.exact(self._about.source, self._slot)
        if not target or not target.startswith(prefix) or None in self._rejections.values():
            return None
        rest = target[len(prefix) :]
        flat = "".join(unit if isinstance(unit, str) else "\ufffc" for unit in rest)
        words = tuple(Word(*word.span(), 0.0) for word in re.finditer(r"[\S\u00a0\u202f]+", flat))
        return Offer(self._suggestion(rest, words, None, final=True, finished=True), prefix, ())

    def _longer(
        self, prefix: Content, words: list[Decoded], more: Iterator[Decoded], request: int
    ) -> Offer | None:
        """Adds the first word alone, and after that as many as a few passes of the network give."""
        enough = self._passes() + _PASSES_A_MESSAGE if any(word.text.strip() for word in words) else 0
        for word in more:
            if self._newest != request:
                return None
            if not word.whole:
                begun = self._segment.render(prefix, [*words, word]).content
                return Offer(self._suggestion(begun, (), None, final=False, finished=False), prefix, ())
            words.append(word)
            if word.text.strip() and not word.last and self._passes() >= enough:
                return self._offer(prefix, words, final=False)
        return self._offer(prefix, words, final=True)

    def _passes(self) -> int:
        return sum(decoder.passes for decoder in self._segment.decoders)

    def _offer(self, prefix: Content, decoded: Sequence[Decoded], final: bool, asks: bool = True) -> Offer:
        content, words, origins = self._segment.render(prefix, decoded)
        shown = [decoded[origin] for origin in origins] if self._segment.decoders else []
        judged, request = tuple(decoded) if shown else (), None
        doubted = [max(shown, key=lambda word: word.entropy)] if shown else []
        settings = self._settings
        wanted = settings.prompts_per_segment if final and asks and not settings.paused else 0
        if asked := self._prompts.among(shown, wanted):
            request, doubted = (
                Span(words[asked[0]].start, words[asked[-1]].end),
                shown[asked.start : asked.stop],
            )
            judged = judged[: origins[asked[-1]] + 1]
        finished = decoded[-1].last if decoded else final
        return Offer(self._suggestion(content, words, request, final, finished), prefix, judged, doubted)

    def _suggestion(
        self, content: Content, words: tuple[Word, ...], request: Span | None, final: bool, finished: bool
    ) -> Suggestion:
        name = f"{self._name}-{next(self._numbers)}"
        return Suggestion(name, content, words, request, 0, final, finished, self._policy.state.version)

    def _keep(self, offer: Offer) -> Suggestion:
        self._offers[offer.suggestion.id] = offer
        if len(self._offers) > _OFFERS_KEPT:
            self._offers.popitem(last=False)
        return offer.suggestion
