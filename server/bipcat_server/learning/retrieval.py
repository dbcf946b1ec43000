"""Which confirmed segments bear on a source: those that share its words, the rare ones above all."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from functools import lru_cache
from math import log

import numpy as np
from numpy.typing import NDArray

from bipcat_server.learning import familiarity

_POSTINGS = 400
"""Only a word's latest uses are looked at, so the cost does not grow with the memory."""

_SHORTLIST = 200
_COVERED = 0.4
"""What a word still counts for each time that a segment with it has been picked."""


def _features(text: str) -> list[int]:
    """Words and pairs of words. They are hashed: there are millions, and the index never leaves the process."""
    return list(map(hash, familiarity.features(text)))


class Index:
    """Append-only, so that it can also answer as it would have at any earlier size."""

    def __init__(self) -> None:
        self._postings: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))
        self._sizes = array("i")
        self._features = lru_cache(256)(_features)  # a text is asked about several times over

    def add(self, text: str) -> None:
        features, number = self._features(text), len(self._sizes)
        for feature in features:
            self._postings[feature].append(number)
        self._sizes.append(len(features))

    def known(self, text: str) -> float:
        """The share of a text's words and pairs of words that have been seen."""
        features = self._features(text)
        return sum(feature in self._postings for feature in features) / max(len(features), 1)

    def search(self, text: str, visible: NDArray[np.bool_], count: int) -> list[int]:
        """Up to `count` of the visible entries, picked one by one so that together they cover the text."""
        features, size = self._features(text), len(visible)
        found, lengths, weights = array("i"), [], []
        for feature in features:
            if uses := bisect_left(postings := self._postings.get(feature, ()), size):
                found.extend(postings[max(uses - _POSTINGS, 0) : uses])
                lengths.append(min(uses, _POSTINGS))
                weights.append(log((size + 1) / (uses - 0.5)))
        if not lengths:
            return []
        rows = np.repeat(np.arange(len(lengths)), lengths)
        entries, columns = np.unique(found, return_inverse=True)
        worth = np.array(weights)
        totals = np.bincount(columns, worth[rows]) * visible[entries]
        short = np.lexsort((-entries, -totals))[: min(_SHORTLIST, np.count_nonzero(totals))]
        place = np.full(len(entries), -1)
        place[short] = np.arange(len(short))
        holds = np.zeros((len(lengths), len(short) + 1))
        holds[rows, place[columns]] = 1
        holds = holds[:, :-1]
        # Among equals, a segment of about the text's length is the closer match, and a later one the fresher.
        fit = (
            1 + np.array([self._sizes[entry] for entry in entries[short].tolist()]) / len(features)
        ) ** -0.5
        picked = []
        for _ in range(min(count, len(short))):
            best = int((worth @ holds * fit).argmax())
            picked.append(int(entries[short[best]]))
            worth, fit[best] = worth * np.where(holds[:, best], _COVERED, 1), 0
        return picked
