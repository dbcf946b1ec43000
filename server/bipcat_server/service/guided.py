"""Guided mode on one segment: Algorithm 1, paused at each request until the translator has rated."""

from collections.abc import Callable

from bipcat import Content, Settings
from bipcat_server.decoding.segment import Segment
from bipcat_server.learning.bip import MANNERS, Buffer, Request, Sampler, algorithm_1


class Guided:
    def __init__(
        self, segment: Segment, prefix: Content, settings: Settings, seed: int, update: Callable[[], None]
    ) -> None:
        """`update` returns when the segment's actor has learned from the last rating."""
        self.prefix = prefix
        self.reward: float | None = None
        """The rating of the current request, once it has one."""
        self._settings = settings
        self.manner = MANNERS[settings.learner]
        self._sampler = Sampler(segment, prefix, self.manner, seed)
        self._update = update
        self._begin(Buffer())

    def current(self) -> Request:
        """The request that waits for a rating. After a finished translation, a new round starts from the buffer."""
        if self.reward is not None:
            reward, self.reward = self.reward, None
            self._sampler.rated()
            try:
                self._request = self._round.send(reward)
            except StopIteration as end:
                self._begin(Buffer() if end.value.words and end.value.words[-1].last else end.value)
        return self._request

    def _begin(self, buffer: Buffer) -> None:
        self._round = algorithm_1(
            self._sampler, self._update, self._settings.epsilon, self._settings.mu, buffer, self.manner
        )
        self._request = next(self._round)
