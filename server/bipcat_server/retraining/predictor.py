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
from sklearn.linear_model import Ridge

from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.vocabulary import Vocabulary
from bipcat_server.retraining.entries import HELD_OUT, USUAL, Entry
from bipcat_server.retraining.features import HASHED, REGRESSED, SIZE, SURPLUS, USAGE, Features

_FOLDS = 3
_MOST_FITTED = 30_000
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
_FAVOUR, _MOST_FAVOUR = 16.0, 4.5
_PRIOR_COUNT = 2.0
_REGRESSED_WORTH, _COUNTED_WORTH = 0.5, 0.9


class Predictor:
    def __init__(
        self,
        shards: Iterable[Sequence[Entry]],
        vocabulary: Vocabulary,
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self._features, self._counts = Features(vocabulary), _Counts()
        rows, facts = [], list[tuple[float, int, int]]()
        for shard in shards:
            entries = [entry for entry in shard if entry.rated]
            for entry in entries:
                pause()
                self._counts.add(entry, self._features.choices(entry))
            if entries and len(facts) < _MOST_FITTED:
                rows.append(self._features.rows(entries))
                facts += [(entry.reward, entry.group % _FOLDS, len(entry.places)) for entry in entries]
        rewards, folds, sizes = map(np.array, zip(*facts, strict=True))
        features, weights = sparse.vstack(rows, "csr"), np.sqrt(sizes / sizes.mean())
        del rows
        features = features[:, (used := np.unique(features.indices))]

        def fit(penalty: float, chosen: NDArray[np.bool_]) -> Any:
            pause()
            chosen = chosen if chosen.any() else ~chosen
            return Ridge(penalty, solver="sparse_cg", tol=1e-3).fit(
                features[chosen], rewards[chosen], weights[chosen]
            )

        def error(ridges: list[Any]) -> float:
            guesses = np.choose(folds, [ridge.predict(features) for ridge in ridges])
            return float(np.square(guesses - rewards).sum())

        tried = ([fit(penalty, folds != fold) for fold in range(_FOLDS)] for penalty in _PENALTIES)
        ridges = min(tried, key=error)  # noisier ratings are believed less
        ridges.append(fit(ridges[0].alpha, folds >= 0))
        self._weights = np.zeros((len(ridges), SIZE), np.float32)
        """Fitted without each fold, and lastly on all."""
        self._weights[:, used] = [ridge.coef_ for ridge in ridges]
        self._intercepts = [ridge.intercept_ for ridge in ridges]

    def worths(self, entries: Sequence[Entry]) -> list[Floats]:
        """For each entry, δ̂ [T, K] of each candidate. Down the first column it is that of the logged output.

        That is predicted out of fold. How much better a rival is, is told from the whole log: a rare word's few
        ratings are all that is known of it.
        """
        features, found = self._features.rows(entries), []
        for row, entry in enumerate(entries):
            fold = -1 if entry.group == HELD_OUT else entry.group % _FOLDS
            span, choices = slice(*features.indptr[row : row + 2]), self._features.choices(entry)
            logged = (
                features.data[span] @ self._weights[fold, features.indices[span]] + self._intercepts[fold]
            )
            merit = _REGRESSED_WORTH * (REGRESSED * self._weights[-1, choices]).sum(axis=0)
            merit += _COUNTED_WORTH * self._counts.merit(choices)
            found.append((logged + merit - merit[:, :1]).astype(np.float32))
        return found


class _Counts:
    """How often each choice stands in well-rated outputs, and how often the model would have made it there.

    Regression gives little credit to a token that is right in all of an output's good company. This does.
    """

    def __init__(self) -> None:
        self._made, self._expected = np.zeros((2, HASHED))
        self._tokens, self._weight = 0, 0.0

    def add(self, entry: Entry, choices: Ids) -> None:
        weight = np.exp(min(_FAVOUR * (entry.reward - USUAL), _MOST_FAVOUR))
        np.add.at(self._made, choices[:, :, 0].ravel(), weight)
        np.add.at(
            self._expected, choices.ravel(), np.tile(weight * np.exp(entry.frozen).ravel(), len(choices))
        )
        self._tokens += len(entry.places)
        self._weight += weight * len(entry.places)

    def merit(self, choices: Ids) -> Floats:
        made, expected = (
            each[choices] * self._tokens / self._weight for each in (self._made, self._expected)
        )
        surplus = np.log((made + _PRIOR_COUNT) / (expected + _PRIOR_COUNT))
        merit: Floats = (SURPLUS * surplus + USAGE * np.log1p(made)).sum(axis=0, dtype=np.float32)
        return merit
