"""δ̂, the reward predictor: ridge regression on what the model made of an output before it was retrained.

Most of a rating is the source's difficulty, which the model's confidence and the source's words stand for. What is
left is put down to the output's doubtful tokens, each against its rivals. So the same weights that predict the
logged output's reward also say what each rival would have been worth in its place.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge

from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.retraining.entries import GROUPS, HELD_OUT, USUAL, Entry

_SIZE = 1 << 19
"""Features are hashed to this many, and the figures of `_confidence` come after them."""

_FIGURES = 9
_MOST_FITTED = 100_000
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
_FLATTENING = 0.9
# For the token alone, with the source token that it translates, after the token before it, and with both.
_REGRESSED = np.array([3.5, 5.0, 1.5, 0.0])[:, None, None]
_COUNTED = np.array([0.25, 0.5, 0.25, 0.25])[:, None, None]
_COUNTS_WORTH = 2.0
_FAVOUR = 8.0
_SOURCE_WORDS, _SOURCE_PAIRS = 1.5, 1.0
_TOKEN_WORTH = 0.5


def _hashed(kind: int, first: Ids | int, second: Ids) -> Ids:
    mixed = ((first * 1_000_003 + second) * 8 + kind).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return ((mixed >> np.uint64(40)) % np.uint64(_SIZE)).astype(np.int64)


def _lexical(entry: Entry) -> Ids:
    """[4, T, K]"""
    aligned, before = entry.aligned[:, None], entry.inputs[entry.places, None]
    contexts = (0 * aligned, aligned, before, aligned * 100_003 + before)
    return np.stack([_hashed(kind, context, entry.candidates) for kind, context in enumerate(contexts)])


def _confidence(entry: Entry) -> list[float]:
    own, size = entry.frozen[:, 0], len(entry.places)
    entropy = -(np.exp(entry.frozen) * entry.frozen).sum(axis=1)
    return [
        *(3 * float(each.mean()) for each in (np.exp(own), np.exp(2 * own), entropy.clip(max=2))),
        float(own.clip(min=-10).mean()),
        float(own.clip(min=-10).min() / 5),
        3 / size,
        float(np.log(len(entry.inputs) / len(entry.source))),
        size / len(entry.inputs),
        float(entry.sampled),
    ]


def _features(entries: Sequence[Entry]) -> Any:
    """A sparse row for each entry."""
    columns, values = [], []
    for entry in entries:
        # How the logged token's probability would move with each candidate's score.
        shares = softmax(_FLATTENING * entry.frozen, axis=1)
        slopes = shares[:, :1] * ((np.arange(shares.shape[1]) == 0) - shares)
        felt = (np.abs(slopes) > 0.002) & (_REGRESSED > 0)
        source = entry.source
        parts = (
            (_lexical(entry)[felt], (_REGRESSED * slopes)[felt] / len(slopes)),
            (_hashed(4, 0, source), np.full(len(source), _SOURCE_WORDS / len(source))),
            (_hashed(5, source[:-1], source[1:]), np.full(len(source) - 1, _SOURCE_PAIRS / len(source))),
            (_SIZE + np.arange(_FIGURES), np.array(_confidence(entry))),
        )
        columns.append(np.concatenate([part[0] for part in parts]))
        values.append(np.concatenate([part[1] for part in parts]))
    starts = np.cumsum([0, *map(len, columns)])
    rows = sparse.csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), (len(entries), _SIZE + _FIGURES)
    )
    rows.sum_duplicates()
    return rows


class Predictor:
    """One model for each group of sources, fitted on the others but the held-out one."""

    def __init__(self, shards: Iterable[Sequence[Entry]], pause: Callable[[], None] = lambda: None) -> None:
        rows, facts = [], list[tuple[float, int, int]]()
        counts = np.zeros((GROUPS, 2, _SIZE), np.float32)
        for shard in shards:
            entries = [entry for entry in shard if entry.rated and entry.group != HELD_OUT]
            for entry in entries:
                pause()
                _count(entry, counts[entry.group])
            if entries and len(facts) < _MOST_FITTED:
                rows.append(_features(entries))
                facts += [(entry.reward, entry.group, len(entry.places)) for entry in entries]
        rewards, groups, sizes = map(np.array, zip(*facts, strict=True))
        features = sparse.vstack(rows, "csr")
        used = np.unique(features.indices)
        features, weights = features[:, used], np.sqrt(sizes / sizes.mean())

        def fit(penalty: float, chosen: NDArray[np.bool_]) -> Any:
            pause()
            chosen = chosen if chosen.any() else ~chosen
            return Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(
                features[chosen], rewards[chosen], weights[chosen]
            )

        def error(penalty: float) -> float:
            halves = groups % 2 == 0, groups % 2 == 1
            misses = (fit(penalty, ~half).predict(features)[half] - rewards[half] for half in halves)
            return float(np.square(np.concatenate(list(misses))).sum())

        penalty = min(_PENALTIES, key=error)  # noisier ratings are believed less
        self._weights, self._intercepts = np.zeros((GROUPS, _SIZE + _FIGURES), np.float32), np.zeros(GROUPS)
        for group in range(GROUPS):
            ridge = fit(penalty, groups != group)
            self._weights[group, used], self._intercepts[group] = ridge.coef_, ridge.intercept_
        others = (counts.sum(axis=0) - counts).clip(min=0) + 1
        self._usage = np.log(others[:, 0] / others[:, 1])

    def worths(self, entries: Sequence[Entry]) -> list[Floats]:
        """For each entry, δ̂ [T, K] of each candidate. Down the first column it is that of the logged output."""
        features, found = _features(entries), []
        for row, entry in enumerate(entries):
            weights, span = self._weights[entry.group], slice(*features.indptr[row : row + 2])
            logged = features.data[span] @ weights[features.indices[span]] + self._intercepts[entry.group]
            lexical = _lexical(entry)
            merit = (
                _REGRESSED * weights[lexical] + _COUNTS_WORTH * _COUNTED * self._usage[entry.group][lexical]
            ).sum(axis=0)
            found.append((logged + _TOKEN_WORTH * (merit - merit[:, :1])).astype(np.float32))
        return found


def _count(entry: Entry, counts: Floats) -> None:
    """How often each choice stands in well-rated outputs, and how often the model would have made it there.

    Regression gives little credit to a token that is right in all of an output's good company. This does.
    """
    lexical, weight = (
        _lexical(entry),
        np.exp(min(_FAVOUR * (entry.reward - USUAL), 2.5) - 0.7, dtype=np.float32),
    )
    np.add.at(counts[0], lexical[:, :, 0].ravel(), weight)
    np.add.at(counts[1], lexical.ravel(), np.tile(weight * np.exp(entry.frozen).ravel(), len(lexical)))
