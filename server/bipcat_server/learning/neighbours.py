"""The M remembered tokens that bear on one source, and the evidence for the nearest K as the next token."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning.keys import Whitening
from bipcat_server.learning.remembered import HISTORY, TRAITS, Remembered, SourceWords, word_depth
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens, Vocabulary

NEIGHBOURS = 16
_ASKED, _COMPARED = 19, 8
FEATURES = _ASKED + _COMPARED + TRAITS


class Evidence(NamedTuple):
    tokens: Ids
    """[n, K]: what each neighbour proposes."""
    features: Floats
    """[n, K, FEATURES]"""
    due: NDArray[np.bool_]
    """[n, K]: a word of the translator's own, where the model is about to write what it replaced, or has begun it."""
    barred: NDArray[np.bool_]
    """[n, K]: such a word, or the next, with nothing left in this source to translate; or its middle, unbegun."""


def _compare(source: SourceWords, part: Remembered, age: int) -> tuple[Floats, Floats]:
    """Each remembered token's focus on this source's words [T, W], and the features that no query changes."""
    same = (part.source.names[:, None] == source.names).astype(np.float32)
    focus, shared = part.focus @ same, same.sum(axis=1)
    here, there = ((part.readable[:, None] == each.tokens).any(axis=1) for each in (source, part.source))
    columns = (
        focus.sum(axis=1),  # was it translating a word that this source has too?
        part.focus @ ((1 - shared) * part.source.rarity),  # or a telling one that it lacks?
        here,
        there & ~here,  # copied from its own source, as a number or a name is
        shared.mean(),
        same.sum() / len(source.names),
        (part.source.pairs[:, None] == source.pairs).any(axis=1).sum() / (len(part.source.pairs) + 1),
        1 / (1 + np.log1p(age)),
    )
    fixed = np.empty((len(focus), _COMPARED + TRAITS), np.float32)
    for index, column in enumerate(columns):
        fixed[:, index] = column
    fixed[:, _COMPARED:] = part.traits
    return focus, fixed


class Neighbourhood:
    def __init__(
        self,
        vocabulary: Vocabulary,
        whitening: Whitening,
        source: SourceWords,
        parts: Sequence[tuple[Remembered, int]],
    ) -> None:
        """`parts` come with their age, in confirmations."""
        self._vocabulary = vocabulary
        self._whitening = whitening
        self._source = source
        rows = [
            (
                part.tokens,
                part.readable,
                part.expected,
                part.depth,
                part.own_word,
                part.committed,
                part.after_own,
            )
            for part, _ in parts
        ]
        self._facts = np.concatenate(rows, axis=1)
        self._spelled = [word for part, _ in parts for word in part.spelled]
        self._keys = np.concatenate([part.keys for part, _ in parts], axis=1, dtype=np.float32).swapaxes(1, 2)
        self._histories = np.concatenate([part.histories for part, _ in parts]).T.copy()
        focus, fixed = zip(*(_compare(source, *part) for part in parts), strict=True)
        self._focus, self._fixed = np.concatenate(focus).T.copy(), np.concatenate(fixed)

    def evidence(
        self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]
    ) -> Evidence:
        last = [
            [*self._vocabulary.readable(path[: -HISTORY - 1 : -1]), *[-1] * HISTORY][:HISTORY]
            for path in paths
        ]
        agreeing = np.logical_and.accumulate(np.array(last)[:, :, None] == self._histories, axis=1).sum(
            axis=1
        )
        cosines = self._whitening(steps) @ self._keys  # [2, n, M]
        focus = self._source.focus(steps.attention)
        aligned = np.sqrt(focus @ self._focus)
        closeness = cosines[0] + 0.5 * cosines[1] + 0.5 * aligned + 0.1 * np.sqrt(agreeing, dtype=np.float32)
        count = min(NEIGHBOURS, closeness.shape[1])
        near = closeness.argpartition(-count, axis=1)[:, -count:]
        at = np.arange(len(paths))[:, None], near

        facts, closeness, agreeing = self._facts[:, near], closeness[at], agreeing[at]
        tokens, readable, _, depth, own_word, committed, after_own = facts
        # How likely the model finds each token, and what it wrote there instead: is it about to do so again?
        likely, repeats = np.stack(
            [each.dense[facts[1:3, row]] for row, each in enumerate(distributions)], axis=1
        )
        same = tokens[:, :, None] == tokens[:, None, :]
        behind = closeness - closeness.max(axis=1, keepdims=True)
        votes = np.exp(8 * behind)
        votes /= votes.sum(axis=1, keepdims=True)
        begun = np.array([[word_depth(self._vocabulary, path)] for path in paths])
        fixed = self._fixed[near]
        spelling = (
            (depth > 0) & (depth == begun) & (agreeing >= np.minimum(depth, HISTORY))
        )  # its word has been begun
        columns = (
            cosines[0][at],
            cosines[1][at],
            aligned[at],
            behind,
            agreeing > 0,
            agreeing > 1,
            agreeing / HISTORY,
            spelling,
            spelling * fixed[:, :, _COMPARED],
            likely,
            np.log(likely + 1e-7) / 8 + 1,
            repeats,
            np.log(repeats + 1e-7) / 8 + 1,
            (same * votes[:, None]).sum(axis=2),
            ((readable[:, :, None] == readable[:, None, :]) * votes[:, None]).sum(axis=2),
            np.log(same.sum(axis=2)) / 2,
            (likely * votes).sum(axis=1, keepdims=True),
            [[each.entropy / 4] for each in distributions],
            focus.max(axis=1, keepdims=True),
        )
        features = np.empty((*near.shape, FEATURES), np.float32)
        for index, column in enumerate(columns):
            features[:, :, index] = column
        features[:, :, _ASKED:] = fixed
        present, starts = fixed[:, :, 0], depth <= 0
        replaces = starts & (aligned[at] > 0.7) & (repeats + likely > 0.3) & (present > 0.6) & (behind > -0.1)
        due = (own_word > 0) & (replaces | (spelling & (committed > 0) & (present > 0.3)))
        barred = np.where(starts, (own_word + after_own > 0) & (present < 0.5), (own_word > 0) & ~spelling)
        for row, column in np.argwhere(starts & (own_word > 0) & ~barred).tolist():
            barred[row, column] = self._is_used_up(paths[row], near[row, column])
        return Evidence(tokens, features, due, barred)

    def _is_used_up(self, path: Tokens, token: int) -> bool:
        """Whether a remembered word has been written as often as the source has the word that it translates.

        After a word that it does not know, the model may look at the same source word again and again.
        """
        written = regex.findall(r"\w+", self._vocabulary.text(path).casefold()).count(
            self._spelled[token].casefold()
        )
        return bool(written >= self._source.counts[self._focus[:, token].argmax()])
