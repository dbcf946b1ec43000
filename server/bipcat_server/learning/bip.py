"""BIP-NMT (Lam, Kreutzer and Riezler, EAMT 2018): when to ask for a rating, and what to keep.

The update of Eq. 3 is in `objectives.py`.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count, islice
from statistics import fmean
from typing import NamedTuple

import numpy as np

from bipcat import Content
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Decoded

Words = Sequence[Decoded]


class Buffer(NamedTuple):
    """Ξ, the prefix buffer."""

    words: Words = ()
    reward: float = 0.0


class Request(NamedTuple):
    words: Words
    """A partial translation, which starts with the buffer's words."""
    buffer: Buffer


def mean_entropy(words: Words) -> float:
    """H̄ of Eq. 4."""
    return fmean(choice.entropy for word in words for choice in word.choices)


def algorithm_1(
    sample: Callable[[Words, int], Words],
    update: Callable[[], None],
    epsilon: float,
    mu: float,
    buffer: Buffer,
) -> Generator[Request, float, Buffer]:
    """One source segment. Yields each request for feedback, is sent its reward, and returns the buffer.

    As in the paper, t counts words. There is no T_max, since a translator's segment must not be cut short.
    """
    gamma, start = 0.0, len(buffer.words)
    for t in count(1):
        words = sample(buffer.words, start + t)
        entropy, ended = mean_entropy(words), words[-1].last
        if entropy - gamma >= epsilon * gamma or ended:
            reward = yield Request(words, buffer)
            if reward >= mu:
                buffer = Buffer(words, reward)
            update()
        gamma += (entropy - gamma) / t
        if ended:
            break
    return buffer


class Sampler:
    """Samples partial translations through the buffer.

    The paper samples afresh at every t, which is quadratic. Here a sample grows until it has been rated.
    """

    def __init__(self, segment: Segment, prefix: Content, random: np.random.Generator) -> None:
        self._segment = segment
        self._prefix = prefix
        self._random = random
        self._words: list[Decoded] = []
        self._more: Iterator[Decoded] | None = None

    def __call__(self, kept: Words, length: int) -> Words:
        if self._more is None:
            self._words = list(kept)
            if kept:
                self._more = self._segment.words_after(kept[-1], self._random)
            else:
                self._more = self._segment.words(self._prefix, self._random)
        self._words += islice(self._more, length - len(self._words))
        return tuple(self._words)

    def restart(self) -> None:
        self._more = None
