"""Whether a retrained adapter may be adopted. An objective can rise while the model is ruined, so it has no say."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr
from scipy.stats import spearmanr

from bipcat_server.models.inputs import Floats
from bipcat_server.retraining.entries import Entry

AGREEMENT = 2.33
"""In standard errors. Random ratings reach it once in a hundred tries."""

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
    """How surely the outputs that the new model would rather write were rated higher than those that it would drop.

    What confidence explains of either is taken out first, since merely growing surer must not count. That is the
    confidence halfway between the two models: a move gains if it still leads uphill there, and not just at its start.
    Ratings of one source are not independent, so they are summed before the standard error is taken.
    """
    halfway = [(np.exp(entry.frozen[:, 0]) + np.exp(new[:, 0])) / 2 for entry, new in judged]
    if not all(np.isfinite(p).all() for p in halfway):
        return float("nan")
    weights = np.array([[len(p) ** 0.25] for p in halfway])  # a short output's rating is noisier
    known = weights * [(1, p.mean(), np.square(p).mean(), 1 / len(p)) for p in halfway]
    both = weights * [(entry.reward, _favour(entry, new)) for entry, new in judged]
    rest = both - known @ np.linalg.lstsq(known, both)[0]
    sources = np.unique([zlib.crc32(entry.source.tobytes()) for entry, _ in judged], return_inverse=True)[1]
    sums = np.bincount(sources, rest.prod(axis=1))
    return float(sums.sum() / (np.linalg.norm(sums) + 1e-9))


def _favour(entry: Entry, new: Floats) -> float:
    """How much more of the output the new model would write. Suggestions are greedy, so only first choices count.

    Making a poor sample rarer changes no suggestion, so a sample counts just the tokens that become or cease to be
    the first choice. In greedy output those are too few to judge by, and the change in probability stands for them.
    """
    was, now = entry.frozen.argmax(axis=1) == 0, new.argmax(axis=1) == 0
    if entry.sampled:
        return float(now.mean() - was.mean())
    return float(((np.exp(new[:, 0]) - np.exp(entry.frozen[:, 0])) * (was | now)).mean())


def drift(judged: Judged) -> float:
    """KL from the starting model or, if that is more, how much further the logging model now is than it was.

    The log has the probabilities of the chosen tokens alone, so the second is a KL over two outcomes.
    """
    old = np.exp(np.concatenate([entry.frozen for entry, _ in judged]))
    new = np.exp(np.concatenate([new for _, new in judged]))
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
