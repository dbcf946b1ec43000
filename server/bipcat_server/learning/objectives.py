"""The losses, as pure functions of tensors. T is the number of target tokens and V the vocabulary."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional


def values(critic: Mapping[str, Tensor], states: Tensor) -> Tensor:
    """V_φ(s_t): the reward expected from each decoder state. It starts at the middle of the scale."""
    states = functional.layer_norm(states.detach(), states.shape[-1:])
    return (
        torch.tanh(states @ critic["hidden"] + critic["hidden_bias"]) @ critic["value"] + critic["bias"] + 0.5
    )


def span_credit(reward: float, new: int, kept_reward: float, kept: int) -> float:
    """What the new tokens must have been worth, if a reward is the mean worth of all the tokens rated."""
    return min(max((reward * (kept + new) - kept_reward * kept) / new, -0.2), 1.2)


def actor_loss(chosen: Tensor, advantages: Tensor, greedy: bool) -> Tensor:
    """Eq. 3 of BIP-NMT, from the log-probabilities [T] of the rated tokens.

    A greedy token is weighted by its probability, as if it had been sampled. Unweighted, a token that is
    pushed down would be pushed ever harder.
    """
    return -(advantages.detach() * (chosen.exp() if greedy else chosen)).sum()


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
