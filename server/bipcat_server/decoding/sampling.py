"""Drawing a token from a distribution."""

from typing import NamedTuple

import numpy as np

from bipcat_server.decoding.policy import Distribution
from bipcat_server.models.vocabulary import Vocabulary

TEMPERATURE = 0.7
"""At 1, the long tail of unlikely pieces makes many samples unfit to show to a translator."""

_BLOCK = 256
_FLOOR = 1e-30


class Sampling(NamedTuple):
    random: np.random.Generator
    temperature: float = TEMPERATURE

    def token(self, distribution: Distribution) -> int:
        return self._draw(distribution, None, list(distribution.exact))

    def word_start(self, distribution: Distribution, vocabulary: Vocabulary) -> int:
        """A token that leaves the last word as it is."""
        revised = [t for t in distribution.exact if t == vocabulary.end or vocabulary.starts_word(t)]
        return self._draw(distribution, np.append(vocabulary.word_starts, vocabulary.end), revised)

    def _draw(self, distribution: Distribution, allowed: np.ndarray | None, revised: list[int]) -> int:
        """First a block of tokens and then one of its members, as a running sum over all of them is slow."""
        dense = distribution.dense if allowed is None else distribution.dense[allowed]
        exact = [distribution.exact[token] for token in revised]
        weights = np.concatenate([distribution.scale * dense, exact], dtype=np.float32)
        weights /= max(weights.max(), _FLOOR)
        np.power(weights, 1 / self.temperature, out=weights)
        block = _BLOCK * self._index(np.add.reduceat(weights, np.arange(0, len(weights), _BLOCK)))
        index = block + self._index(weights[block : block + _BLOCK])
        if index >= len(dense):
            return revised[index - len(dense)]
        return index if allowed is None else int(allowed[index])

    def _index(self, weights: np.ndarray) -> int:
        total = np.cumsum(weights + _FLOOR, dtype=np.float64)
        return int(np.searchsorted(total, self.random.random() * total[-1], side="right"))
