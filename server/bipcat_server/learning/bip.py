"""BIP-NMT (Lam, Kreutzer and Riezler, EAMT 2018): when to ask for a rating, and what to keep.

The update of Eq. 3 is in `ratings.py`.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count, islice
from math import inf
from statistics import fmean
from typing import NamedTuple, Protocol

import numpy as np

from bipcat import Content
from bipcat_server.decoding.sampling import TEMPERATURE, Sampling
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Decoded

Words = Sequence[Decoded]

_CERTAIN = 0.45
"""In nats. Words with less entropy count as equally sure, so that no jump is seen among them."""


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


def last_entropy(words: Words) -> float:
    """The entropy at the last word's most doubtful piece."""
    return max(_CERTAIN, *(choice.entropy for choice in words[-1].choices))


class Manner(NamedTuple):
    """How a learner samples, and when it asks."""

    entropy: Callable[[Words], float]
    """What is watched for a jump."""
    temperature: float
    afresh: bool = False
    """Whether all past the buffer is sampled anew at every word. If not, a sample grows until it is rated."""
    patience: float = inf
    """After this many low ratings in a row, it asks no more until the end."""
    retries_within: int = 0
    """Up to this many rejected words are offered again with one of them replaced, before the sample goes on."""


MANNERS = {
    "default": Manner(last_entropy, TEMPERATURE, patience=3, retries_within=8),
    "published": Manner(mean_entropy, 1.0, afresh=True),
    "sentence": Manner(mean_entropy, 1.0, patience=0),
}


class Samples(Protocol):
    def __call__(self, kept: Words, length: int) -> Words:
        """A partial translation of this many words, or fewer if it ends, that starts with the kept ones."""

    def other(self, kept: Words, length: int) -> Words | None:
        """The last sample again, with the best untried word in place of its least likely one."""


def algorithm_1(
    sample: Samples, update: Callable[[], None], epsilon: float, mu: float, buffer: Buffer, manner: Manner
) -> Generator[Request, float, Buffer]:
    """One source segment. Yields each request for feedback, is sent its reward, and returns the buffer.

    As in the paper, t counts words. There is no T_max, since a translator's segment must not be cut short.
    """
    gamma, start, misses = 0.0, len(buffer.words), 0
    for t in count(1):
        words = sample(buffer.words, start + t)
        entropy = manner.entropy(words)
        asks = (entropy - gamma >= epsilon * gamma and misses < manner.patience) or words[-1].last
        while asks:
            reward = yield Request(words, buffer)
            buffer, misses = (Buffer(words, reward), 0) if reward >= mu else (buffer, misses + 1)
            update()
            short = len(words) - len(buffer.words) <= manner.retries_within and not words[-1].last
            other = sample.other(buffer.words, start + t) if short and 0 < misses < manner.patience else None
            words, asks = other or words, bool(other)
        gamma += (entropy - gamma) / t
        if words[-1].last:
            break
    return buffer


class Sampler:
    """Samples partial translations through the buffer."""

    def __init__(self, segment: Segment, prefix: Content, manner: Manner, seed: int) -> None:
        self._segment = segment
        self._prefix = prefix
        self._afresh = manner.afresh
        self._sampling = Sampling(np.random.default_rng(seed), manner.temperature)
        self._words: list[Decoded] = []
        self._refused: set[str] = set()
        self._more: Iterator[Decoded] | None = None

    def __call__(self, kept: Words, length: int) -> Words:
        if self._more is None or self._afresh:
            self._words = list(kept)
            if kept:
                self._more = self._segment.words_after(kept[-1], self._sampling)
            else:
                self._more = self._segment.words(self._prefix, self._sampling)
        self._words += islice(self._more, length - len(self._words))
        return tuple(self._words)

    def other(self, kept: Words, length: int) -> Words | None:
        place = min(range(len(kept), len(self._words)), key=lambda at: _log_probability(self._words[at]))
        before, refused = self._words[:place], self._words[place]
        self._refused.add(_text([*before, refused]))
        for rival in self._segment.rivals(refused):
            if rival.text.strip() and _text([*before, rival]) not in self._refused:
                return self([*before, rival], length)
        return None

    def rated(self) -> None:
        """The sample so far has had its rating, and the next is drawn anew."""
        self._more = None


def _log_probability(word: Decoded) -> float:
    return sum(choice.log_probability for choice in word.choices)


def _text(words: Words) -> str:
    return "".join(word.text for word in words)
