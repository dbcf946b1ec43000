"""Whether a retrained adapter may be adopted. An objective can rise while the model is ruined, so it has no say."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr
from scipy.stats import spearmanr

from bipcat_server.models.inputs import Floats
from bipcat_server.retraining.entries import Entry

AGREEMENT = 2.0
"""In standard errors. Random ratings reach it once in forty tries."""

DRIFT = 0.1
CONFIRMED_LOSS = 0.02
"""Both in nats a token."""

Judged = Sequence[tuple[Entry, Floats]]
"""Entries, with the new model's log-probabilities [T, K] of their candidates."""


class Findings(NamedTuple):
    agreement: float
    drift: float
    confirmed_loss: float

    @staticmethod
    def of(judged: Judged) -> "Findings":
        rated = [pair for pair in judged if pair[0].rated]
        losses = [entry.frozen[:, 0] - new[:, 0] for entry, new in judged if not entry.rated]
        return Findings(
            agreement(rated), drift(rated), float(np.concatenate(losses).mean()) if losses else 0.0
        )

    @property
    def too_far(self) -> bool:
        return not (self.drift <= DRIFT and self.confirmed_loss <= CONFIRMED_LOSS)

    @property
    def objection(self) -> str:
        """In words for the translator, or nothing. A figure that is not a number never passes."""
        if not self.drift <= DRIFT:
            return "The retrained model strayed too far from the one whose translations you rated."
        if not self.confirmed_loss <= CONFIRMED_LOSS:
            return "The retrained model would have lost some of what your confirmed segments taught."
        if not self.agreement >= AGREEMENT:
            return "On the ratings that were set aside as a test, the retrained model was not clearly better."
        return ""


def agreement(judged: Judged) -> float:
    """How surely the outputs that became likelier were rated higher than those that became less likely.

    What the old model's confidence explains of either is taken out first: merely growing surer must not count.
    Ratings of one source are not independent, so they are summed before the standard error is taken.
    """
    old, new = [np.exp(entry.frozen[:, 0]) for entry, _ in judged], [np.exp(new[:, 0]) for _, new in judged]
    known = np.array([(1, p.mean(), np.square(p).mean(), 1 / len(p)) for p in old])
    both = np.array(
        [(entry.reward, (q - p).mean()) for (entry, _), p, q in zip(judged, old, new, strict=True)]
    )
    if not np.isfinite(both).all():
        return float("nan")
    rest = both - known @ np.linalg.lstsq(known, both)[0]
    sources = np.unique([zlib.crc32(entry.source.tobytes()) for entry, _ in judged], return_inverse=True)[1]
    sums = np.bincount(sources, rest.prod(axis=1))
    return float(sums.sum() / (np.linalg.norm(sums) + 1e-9))


def drift(judged: Judged) -> float:
    """KL from the starting model or, if that is more, how much further the logging model now is than it was.

    The log has the probabilities of the chosen tokens alone, so the second is a KL over two outcomes.
    """
    old, new = (
        np.exp(np.concatenate(each)) for each in zip(*((e.frozen, new) for e, new in judged), strict=True)
    )
    logged = np.exp(np.concatenate([entry.logged for entry, _ in judged]))
    logged = np.where(np.isnan(logged), old[:, 0], logged)[:, None]
    return float(
        np.maximum(_divergence(old, new), _divergence(logged, new[:, :1]) - _divergence(logged, old[:, :1]))
    )


def _divergence(p: Floats, q: Floats) -> float:
    """The mean over rows of KL(p ‖ q), with all that the columns leave out as one more outcome."""
    p, q = (np.column_stack([each, 1 - each.sum(axis=1)]).clip(min=1e-4) for each in (p, q))
    return float(rel_entr(p, q).sum(axis=1).mean())


def rank_correlation(rewards: Sequence[float] | Floats, predicted: Sequence[float] | Floats) -> float:
    return (
        float(spearmanr(rewards, predicted).statistic) if min(np.ptp(rewards), np.ptp(predicted)) > 0 else 0.0
    )
