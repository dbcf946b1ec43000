"""Which confirmed segments bear on a source: those that share its words, the rare ones above all."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from math import log

import numpy as np
import regex
from numpy.typing import NDArray

_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)
_STEM = 6
"""Words count as the same if this many first letters are, which covers most inflection in any language."""

_POSTINGS = 400
"""Only a word's latest uses are looked at, so the cost does not grow with the memory."""

_SHORTLIST = 200
_COVERED = 0.4
"""What a word still counts for each time that a segment with it has been picked."""


def _features(text: str) -> list[int]:
    """Words and pairs of words. They are hashed: there are millions, and the index never leaves the process."""
    words = [word[:_STEM] for word in _WORD.findall(text.casefold())]
    return list(dict.fromkeys(map(hash, [*words, *pairwise(words)])))


class Index:
    """Append-only, so that it can also answer as it would have at any earlier size."""

    def __init__(self) -> None:
        self._postings: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))
        self._sizes = array("i")

    def add(self, text: str) -> None:
        features, number = _features(text), len(self._sizes)
        for feature in features:
            self._postings[feature].append(number)
        self._sizes.append(len(features))

    def known(self, text: str) -> float:
        """The share of a text's words and pairs of words that have been seen."""
        features = _features(text)
        return sum(feature in self._postings for feature in features) / max(len(features), 1)

    def search(self, text: str, visible: NDArray[np.bool_], count: int) -> list[int]:
        """Up to `count` of the visible entries, picked one by one so that together they cover the text."""
        features, size = _features(text), len(visible)
        lists, weights = [], []
        for feature in features:
            if uses := bisect_left(postings := self._postings.get(feature, ()), size):
                lists.append(np.array(postings[max(uses - _POSTINGS, 0) : uses]))
                weights.append(log((size + 1) / (uses - 0.5)))
        if not lists:
            return []
        rows, found = np.repeat(np.arange(len(lists)), [len(uses) for uses in lists]), np.concatenate(lists)
        entries, columns = np.unique(found, return_inverse=True)
        worth = np.array(weights)
        totals = np.bincount(columns, worth[rows]) * visible[entries]
        short = np.lexsort((-entries, -totals))[: min(_SHORTLIST, np.count_nonzero(totals))]
        place = np.full(len(entries), -1)
        place[short] = np.arange(len(short))
        holds = np.zeros((len(lists), len(short) + 1))
        holds[rows, place[columns]] = 1
        holds = holds[:, :-1]
        # Among equals, a segment of about the text's length is the closer match, and a later one the fresher.
        fit = np.array([(1 + self._sizes[entry] / len(features)) ** -0.5 for entry in entries[short]])
        picked = []
        for _ in range(min(count, len(short))):
            best = int((worth @ holds * fit).argmax())
            picked.append(int(entries[short[best]]))
            worth, fit[best] = worth * np.where(holds[:, best], _COVERED, 1), 0
        return picked
