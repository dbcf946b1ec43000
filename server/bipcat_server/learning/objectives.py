"""The losses, as pure functions of tensors. T is the number of target tokens and V the vocabulary."""

import torch
from torch import Tensor
from torch.nn import functional


def actor_loss(chosen: Tensor, advantages: Tensor, greedy: bool) -> Tensor:
    """Eq. 3 of BIP-NMT, from the log-probabilities [T] of the rated tokens.

    A greedy token is pushed down in proportion to its probability, as if it had been sampled. Unweighted, it
    would be pushed ever harder.
    """
    advantages = advantages.detach()
    return -(advantages * torch.where(greedy & (advantages < 0), chosen.exp(), chosen)).sum()


def verdict_loss(chosen: Tensor, weight: float) -> Tensor:
    """The cross-entropy of "these tokens are right" or, with a weight below 0, of "they are not".

    Unlike Eq. 3, it pushes hardest on an error that the model is sure of, and lets go once that is unlikely.
    """
    together = chosen.sum()
    return -weight * together if weight > 0 else weight * (1.001 - together.exp()).log()


def critic_loss(expected: Tensor, credit: float) -> Tensor:
    return (expected - credit).square().mean()


def anchor(log_probabilities: Tensor, frozen: Tensor) -> Tensor:
    """KL(frozen ‖ adapted), summed over positions, from two [T, V]. It gives mass that is pushed down a home."""
    return functional.kl_div(log_probabilities, frozen, log_target=True, reduction="sum")


def gate_loss(scores: Tensor, proposes: Tensor, own: Tensor) -> Tensor:
    """The mixture's cross-entropy. The model scores 0 and gives the right token the probability `own` [T].

    `scores` [T, K] are the neighbours', and `proposes` says which of them hold the right token.
    """
    weights = functional.pad(scores, (1, 0)).softmax(dim=1)
    return -(weights[:, 0] * own + (weights[:, 1:] * proposes).sum(dim=1) + 1e-6).log().mean()
