"""The remembered tokens that bear on one source, and the evidence for each as the next token."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning.keys import Whitening
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens, Vocabulary

NEIGHBOURS = 16
FEATURES = 24
_HISTORY = 5


class Remembered(NamedTuple):
    """One part of a confirmed segment. Each of its T target tokens is stored under the state before it."""

    source: Ids
    """[S], without the instruction."""
    tokens: Ids
    """[T]"""
    keys: Floats
    """[2, T, dimensions], in half precision."""
    attention: Floats
    """[T, S]"""
    readable: Ids
    """[T]: the tokens as the model reads them."""


class Evidence(NamedTuple):
    tokens: Ids
    """[n, K]: what each neighbour proposes."""
    features: Floats
    """[n, K, FEATURES]"""


def _histories(readable: Ids) -> Ids:
    """The last few tokens before each position, nearest first; -1 before the start."""
    filled = np.concatenate([np.full(_HISTORY, -1), readable])
    return sliding_window_view(filled[:-1], _HISTORY)[:, ::-1]


class Neighbourhood:
    def __init__(
        self,
        vocabulary: Vocabulary,
        whitening: Whitening,
        source: Ids,
        parts: Sequence[tuple[Remembered, int]],
    ) -> None:
        """`parts` come with their age, in confirmations."""
        self._vocabulary = vocabulary
        self._whitening = whitening
        self._source_size = len(source)
        self._tokens = np.concatenate([part.tokens for part, _ in parts])
        self._readable = np.concatenate([part.readable for part, _ in parts])
        self._keys = np.concatenate([part.keys for part, _ in parts], axis=1, dtype=np.float32).swapaxes(1, 2)
        self._histories = np.concatenate([_histories(part.readable) for part, _ in parts]).T.copy()
        attended, fixed = zip(*(self._compare(source, *part) for part in parts), strict=True)
        self._attended, self._fixed = np.concatenate(attended, axis=1), np.concatenate(fixed)

    def _compare(self, source: Ids, part: Remembered, age: int) -> tuple[Floats, Floats]:
        """For each remembered token, its attention on this source's tokens [S, T], and what no query changes."""
        same = source[:, None] == part.source
        paired = np.zeros(same.shape, np.float32)  # a token counts for more with the same token beside it
        paired[1:, 1:] += same[:-1, :-1]
        paired[:-1, :-1] += same[1:, 1:]
        attention = part.attention[:, :-1]  # the end token is in every source, and only soaks up attention
        attention = attention / (attention.sum(axis=1, keepdims=True) + 0.05)
        shared = same.any(axis=0)[:-1]
        here, there = ((part.readable[:, None] == tokens).any(axis=1) for tokens in (source, part.source))
        columns = (
            attention @ shared,  # was it translating words that this source has too?
            attention @ ((same * paired).max(axis=0)[:-1] / 2),
            here,
            there & ~here,  # copied from its own source, as a number or a name is
            part.tokens != part.readable,
            part.tokens == self._vocabulary.end,
            shared.mean(),
            same.any(axis=1).mean(),
            1 / (1 + np.log1p(age)),
        )
        attended = (same * (1 + paired) / 3)[:, :-1] @ attention.T
        return attended.astype(np.float32), np.stack(np.broadcast_arrays(*columns), axis=1, dtype=np.float32)

    def evidence(
        self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]
    ) -> Evidence:
        vocabulary, rows = self._vocabulary, np.arange(len(paths))[:, None]
        cosines = self._whitening(steps) @ self._keys  # [2, n, M]
        attention = steps.attention[:, -self._source_size :]
        looking = attention[:, :-1].sum(axis=1, keepdims=True)
        attended = np.sqrt(attention @ self._attended / (looking + 0.05))
        last = np.array(
            [(vocabulary.readable(p[: -_HISTORY - 1 : -1]) + [-1] * _HISTORY)[:_HISTORY] for p in paths]
        )
        agreeing = np.logical_and.accumulate(last[:, :, None] == self._histories, axis=1).sum(
            axis=1, dtype=np.float32
        )
        closeness = cosines[0] + 0.5 * cosines[1] + 0.3 * attended + 0.1 * np.sqrt(agreeing)
        count = min(NEIGHBOURS, closeness.shape[1])
        near = closeness.argpartition(-count, axis=1)[:, -count:]

        tokens, readable, closeness, agreeing = (
            self._tokens[near],
            self._readable[near],
            closeness[rows, near],
            agreeing[rows, near],
        )
        likely = np.array([each.dense[ids] for each, ids in zip(distributions, readable, strict=True)])
        same = tokens[:, :, None] == tokens[:, None, :]
        behind = closeness - closeness.max(axis=1, keepdims=True)
        votes = np.exp(8 * behind)
        features = np.empty((*near.shape, FEATURES), np.float32)
        columns = (
            cosines[0][rows, near],
            cosines[1][rows, near],
            attended[rows, near],
            behind,
            agreeing > 0,
            agreeing > 1,
            agreeing / _HISTORY,
            likely,
            np.log(likely + 1e-7) / 8 + 1,
            np.einsum("nij,nj->ni", same, votes) / votes.sum(axis=1, keepdims=True),
            np.log(same.sum(axis=2)) / 2,
            np.einsum("nij,nj->ni", readable[:, :, None] == readable[:, None, :], votes)
            / votes.sum(axis=1, keepdims=True),
            np.array([[each.entropy / 4] for each in distributions]),
            (likely * votes).sum(axis=1, keepdims=True) / votes.sum(axis=1, keepdims=True),
            looking,
        )
        for index, column in enumerate(columns):
            features[:, :, index] = column
        features[:, :, len(columns) :] = self._fixed[near]
        return Evidence(tokens, features)
