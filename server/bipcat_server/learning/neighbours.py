"""The M remembered tokens that bear on one source, and the evidence for the nearest K as the next token."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning.keys import Whitening
from bipcat_server.learning.remembered import (
    HISTORY,
    KEY_UNIT,
    TRAITS,
    Facts,
    Remembered,
    SourceWords,
    history_codes,
    sharpened,
    word_depth,
)
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens, Vocabulary

NEIGHBOURS = 16
_ASKED, _COMPARED = 19, 8
FEATURES = _ASKED + _COMPARED + TRAITS
_WORD = regex.compile(r"\w+")


class Evidence(NamedTuple):
    tokens: Ids
    """[n, K]: what each neighbour proposes."""
    features: Floats
    """[n, K, FEATURES]"""
    due: NDArray[np.bool_]
    """[n, K]: a word of the translator's own, where the model is about to write what it replaced, or has begun it."""
    barred: NDArray[np.bool_]
    """[n, K]: such a word, or the next, with nothing left in this source to translate; such a word while the model
    translates another; or its middle, unbegun."""


def _compare(
    source: SourceWords, parts: Sequence[Remembered], ages: Sequence[int], facts: Facts
) -> tuple[Floats, Floats]:
    """Each remembered token's focus on this source's words [M, W], and the features that no query changes."""
    theirs = [part.source for part in parts]
    sizes = np.array([len(each.names) for each in theirs])
    starts = sizes.cumsum() - sizes
    same = (np.concatenate([each.names for each in theirs])[:, None] == source.names).astype(np.float32)
    shared = same.sum(axis=1)
    lacking = (1 - shared) * np.concatenate([each.rarity for each in theirs])
    words = np.column_stack([same, lacking])
    seen = np.concatenate(
        [part.focus @ words[at : at + size] for part, at, size in zip(parts, starts, sizes, strict=True)]
    )
    here, pairs = (facts.readable[:, None] == source.tokens).any(axis=1), set(source.pairs)
    common = np.add.reduceat(shared, starts)
    of_tokens = (
        seen[:, :-1].sum(axis=1),  # was it translating a word that this source has too?
        seen[:, -1],  # or a telling one that it lacks?
        here,
        facts.copied & ~here,  # from its own source, as a number or a name is
    )
    of_parts = (
        common / sizes,
        common / len(source.names),
        [sum(map(pairs.__contains__, each.pairs)) / (len(each.pairs) + 1) for each in theirs],
        1 / (1 + np.log1p(ages)),
    )
    fixed = [
        np.transpose(of_tokens),
        np.array(of_parts).T.repeat([len(part.facts) for part in parts], axis=0),
        np.concatenate([part.traits for part in parts]),
    ]
    return seen[:, :-1], np.concatenate(fixed, axis=1, dtype=np.float32)


class _Nearest(NamedTuple):
    places: Ids
    """[n, K], in each row's neighbourhood."""
    closeness: Floats
    measures: Floats
    """[4, n, K]: the cosines of the two keys, the alignment, and how many of the last tokens agree."""
    sureness: Floats
    """[n, 1]: each row's focus on its likeliest source word."""
    facts: Facts
    fixed: Floats


class Neighbourhood:
    def __init__(
        self,
        vocabulary: Vocabulary,
        whitening: Whitening,
        source: SourceWords,
        recalled: Sequence[tuple[Remembered, int]],
    ) -> None:
        """What is recalled comes with its age, in confirmations."""
        parts, ages = zip(*recalled, strict=True)
        self._vocabulary = vocabulary
        self._whitening = whitening
        self._source = source
        self._facts = np.concatenate([part.facts for part in parts])
        self._spelled = [word for part in parts for word in part.spelled]
        self._keys = np.concatenate([part.keys for part in parts], axis=1, dtype=np.float32)
        self._histories = np.concatenate([part.histories for part in parts]).T.copy()
        focus, self._fixed = _compare(source, parts, ages, Facts(*self._facts.T))
        self._focus = focus.T.copy()
        self.texts = [tuple(Facts(*part.facts.T).tokens.tolist()) for part in parts]
        self.count = min(NEIGHBOURS, len(self._facts))
        """K"""

    def evidence(
        self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]
    ) -> Evidence:
        return self.joint_evidence([self] * len(paths), paths, steps, distributions)

    @staticmethod
    def joint_evidence(
        owners: Sequence["Neighbourhood"],
        paths: Sequence[Tokens],
        steps: Steps,
        distributions: Sequence[Distribution],
    ) -> Evidence:
        """Each row has its own neighbourhood. They are of one model, and have the same count."""
        near, closeness, measures, sureness, facts, fixed = Neighbourhood._nearest(owners, paths, steps)
        tokens, readable, _, depth, own_word, committed, after_own, _ = facts
        aligned, agreeing = measures[2:]
        # How likely the model finds each token, and what it wrote there instead: is it about to do so again?
        asked = np.array([readable, facts.expected]).swapaxes(0, 1)
        likely, repeats = np.array(
            [each.dense[row] for each, row in zip(distributions, asked, strict=True)]
        ).swapaxes(0, 1)
        same = tokens[:, :, None] == tokens[:, None, :]
        behind = closeness - closeness.max(axis=1, keepdims=True)
        votes = np.exp(8 * behind)
        votes /= votes.sum(axis=1, keepdims=True)
        begun = np.array([[word_depth(owners[0]._vocabulary, path)] for path in paths])
        spelling = (depth > 0) & (depth == begun) & (agreeing >= np.minimum(depth, HISTORY))
        columns = (
            *measures[:3],
            behind,
            agreeing > 0,
            agreeing > 1,
            agreeing / HISTORY,
            spelling,  # its word has been begun
            spelling * fixed[:, :, _COMPARED],
            likely,
            np.log(likely + 1e-7) / 8 + 1,
            repeats,
            np.log(repeats + 1e-7) / 8 + 1,
            (same @ votes[:, :, None])[:, :, 0],
            ((readable[:, :, None] == readable[:, None, :]) @ votes[:, :, None])[:, :, 0],
            np.log(same.sum(axis=2)) / 2,
            (likely * votes).sum(axis=1, keepdims=True),
            [[each.entropy / 4] for each in distributions],
            sureness,
        )
        features = np.empty((*near.shape, FEATURES), np.float32)
        for index, column in enumerate(columns):
            features[:, :, index] = column
        features[:, :, _ASKED:] = fixed
        present, starts, own = fixed[:, :, 0], depth <= 0, own_word > 0
        replaces = starts & (aligned > 0.7) & (repeats + likely > 0.3) & (present > 0.6) & (behind > -0.1)
        due = own & (replaces | (spelling & (committed > 0) & (present > 0.3)))
        barred = np.where(starts, (own_word + after_own > 0) & (present < 0.5), own & ~spelling)
        barred |= own & (depth == 0) & (aligned < 0.1)
        for row, column in zip(*np.nonzero(starts & own & ~barred), strict=True):
            barred[row, column] = owners[row]._is_used_up(paths[row], near[row, column])
        return Evidence(tokens, features, due, barred)

    @staticmethod
    def _nearest(owners: Sequence["Neighbourhood"], paths: Sequence[Tokens], steps: Steps) -> _Nearest:
        first, size = owners[0], len(paths)
        starts = [row for row in range(size) if not row or owners[row] is not owners[row - 1]]
        runs = [(owners[start], slice(start, end)) for start, end in pairwise([*starts, size])]
        last = [
            [*first._vocabulary.readable(path[: -HISTORY - 1 : -1]), *[-1] * HISTORY][:HISTORY]
            for path in paths
        ]
        histories, keys = history_codes(np.array(last))[:, :, None], first._whitening(steps) / KEY_UNIT
        shares = np.zeros((size, max(len(owner._focus) for owner, _ in runs)), np.float32)
        for owner, rows in runs:
            shares[rows, : len(owner._focus)] = owner._source.shares(steps.attention[rows])
        focus = sharpened(shares)
        measures = np.zeros((4, size, max(len(owner._facts) for owner, _ in runs)), np.float32)
        measures[0] = -np.inf  # where a neighbourhood is smaller than the largest
        for owner, rows in runs:
            own = measures[:, rows, : len(owner._facts)]
            own[:2] = (owner._keys[:, None] @ keys[:, rows, :, None])[..., 0]  # row by row, as in `Whitening`
            own[2] = focus[rows, : len(owner._focus)] @ owner._focus
            own[3] = (histories[rows] == owner._histories).sum(axis=1, dtype=np.int8)
        np.sqrt(measures[2], out=measures[2])
        closeness = measures[0] + 0.5 * measures[1] + 0.5 * measures[2] + 0.1 * np.sqrt(measures[3])
        near = closeness.argpartition(-first.count, axis=1)[:, -first.count :]
        at = np.arange(size)[:, None]
        return _Nearest(
            near,
            closeness[at, near],
            measures[:, at, near],
            focus.max(axis=1, keepdims=True),
            Facts(
                *np.concatenate([owner._facts[near[rows]] for owner, rows in runs]).transpose(2, 0, 1).copy()
            ),
            np.concatenate([owner._fixed[near[rows]] for owner, rows in runs]),
        )

    def _is_used_up(self, path: Tokens, token: int) -> bool:
        """Whether a remembered word has been written as often as the source has the word that it translates.

        After a word that it does not know, the model may look at the same source word again and again.
        """
        written = _WORD.findall(self._vocabulary.text(path).casefold()).count(self._spelled[token].casefold())
        return bool(written >= self._source.counts[self._focus[:, token].argmax()])
