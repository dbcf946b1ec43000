"""The eight objectives, as estimates of the new model's mean reward. Each argument has one value an entry.

The four for sampled entries are the four for deterministic ones with another ρ, so a mixed log needs no more.
"""

from collections.abc import Callable, Collection
from math import log
from typing import NamedTuple

import torch
from torch import Tensor

from bipcat import InvalidInput

_HIGHEST_RATIO = 5.0


def rho(new: Tensor, logged: Tensor, sampled: bool) -> Tensor:
    """π_w / π_0 for a sampled entry and π_w for a deterministic one, from the log-probabilities [T] of its tokens.

    The paper multiplies over the tokens. Here they are averaged, and a ratio is capped: a neural model's product
    leaves all the weight on a few short entries.
    """
    return ((new - logged).clamp(max=log(_HIGHEST_RATIO)) if sampled else new).exp().mean()


def direct(new: Tensor, worths: Tensor) -> Tensor:
    """Σ_y' δ̂(x, y') π_w(y'|x), from [T, K] of each. The y' differ from the logged output in one token."""
    return (new.softmax(dim=-1) * worths).sum(dim=-1).mean()


def plain(delta: Tensor, rho: Tensor) -> Tensor:
    """DPM and IPS."""
    return (delta * rho).mean()


def reweighted(delta: Tensor, rho: Tensor) -> Tensor:
    """DPM+R and IPS+R."""
    return (delta * rho / rho.mean()).mean()


def doubly(delta: Tensor, rho: Tensor, predicted: Tensor, direct: Tensor, c: float = 1.0) -> Tensor:
    """DC and DR, and with an estimated ĉ, ĉDC and ĉDR."""
    return ((delta - c * predicted) * rho / rho.mean() + c * direct).mean()


def c_hat(delta: Tensor, predicted: Tensor) -> float:
    """Cov(δ, δ̂) / Var(δ̂), with δ̂ out of fold. A predictor that is worse than none counts for nothing."""
    (_, covariance), (_, variance) = torch.cov(torch.stack([delta, predicted])).tolist()
    return float(max(covariance / variance, 0.0)) if variance > 1e-12 else 0.0


def anchor(new: Tensor, frozen: Tensor) -> Tensor:
    """KL(new ‖ frozen) over the candidates, a token. This way round, no worth can lift a most unlikely token far."""
    new, frozen = new.log_softmax(dim=-1), frozen.log_softmax(dim=-1)
    return (new.exp() * (new - frozen)).sum(dim=-1).mean()


class Objective(NamedTuple):
    deterministic: str
    sampled: str
    value: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
    """Of δ, ρ, δ̂ and the direct estimate."""
    anchor: float
    """The anchor's weight. The direct estimate tells tokens apart far more sharply than a reward does."""

    @property
    def key(self) -> str:
        return _typed(self.deterministic)

    def name(self, sampled: Collection[bool]) -> str:
        """As it applies to entries of these kinds."""
        return " and ".join(self.sampled if kind else self.deterministic for kind in sorted(set(sampled)))


OBJECTIVES = (
    Objective("DPM", "IPS", lambda delta, rho, *_: plain(delta, rho), 0.05),
    Objective("DPM+R", "IPS+R", lambda delta, rho, *_: reweighted(delta, rho), 0.05),
    Objective("DC", "DR", doubly, 0.75),
    Objective(
        "ĉDC", "ĉDR", lambda d, rho, d_hat, direct: doubly(d, rho, d_hat, direct, c_hat(d, d_hat)), 0.75
    ),
)


def _typed(name: str) -> str:
    return name.lower().replace("ĉ", "c")


def named(name: str) -> Objective:
    known = {_typed(each): pair for pair in OBJECTIVES for each in (pair.deterministic, pair.sampled)}
    if (key := _typed(name) or "cdc") not in known:
        raise InvalidInput(f"there is no objective {name[:40]!r}; choose among {', '.join(known)}")
    return known[key]
