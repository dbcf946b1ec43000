"""The objectives on a case worked on paper, and the identities between them."""

import random

import numpy as np
import pytest
import torch

from bipcat import InvalidInput
from bipcat_server.retraining import objectives, training


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


# Three entries of one token. The new model gives them 0.5, 0.2 and 0.8, and the logging model gave 0.25, 0.4 and 0.8.
NEW, LOGGED = tensor([[0.5], [0.2], [0.8]]).log(), tensor([[0.25], [0.4], [0.8]]).log()
DELTA, PREDICTED, DIRECT = tensor([1.0, 0.0, 0.5]), tensor([0.7, 0.3, 0.5]), tensor([0.6, 0.4, 0.8])
# Cov(δ, δ̂) = (0.5·0.2 + 0.5·0.2) / 2 and Var(δ̂) = (0.04 + 0.04) / 2, so ĉ = 2.5. The mean direct estimate is 0.6.
# Deterministic: ρ = (0.5, 0.2, 0.8), which sums to 1.5. Sampled: ρ = (2, 0.5, 1), which sums to 3.5.
WORKED = {
    "dpm": (0.5 + 0.4) / 3,
    "dpm+r": (0.5 + 0.4) / 1.5,
    "dc": (0.3 * 0.5 - 0.3 * 0.2) / 1.5 + 0.6,
    "cdc": (-0.75 * 0.5 - 0.75 * 0.2 - 0.75 * 0.8) / 1.5 + 2.5 * 0.6,
    "ips": (2 + 0.5) / 3,
    "ips+r": (2 + 0.5) / 3.5,
    "dr": (0.3 * 2 - 0.3 * 0.5) / 3.5 + 0.6,
    "cdr": (-0.75 * 2 - 0.75 * 0.5 - 0.75 * 1) / 3.5 + 2.5 * 0.6,
}


def rhos(sampled):
    return torch.stack(list(map(objectives.rho, NEW, LOGGED, sampled)))


@pytest.mark.parametrize("name", WORKED)
def test_each_objective_gives_the_worked_value(name):
    sampled, objective = name in ("ips", "ips+r", "dr", "cdr"), objectives.named(name)
    assert objective.value(DELTA, rhos([sampled] * 3), PREDICTED, DIRECT).item() == pytest.approx(
        WORKED[name]
    )
    assert objective.name([sampled]).lower().replace("ĉ", "c") == name


def test_a_mixed_log_is_taken_entry_by_entry():
    assert rhos([True, False, True]).tolist() == pytest.approx([2, 0.2, 1])
    assert objectives.named("ĉDR").name([True, False]) == "ĉDC and ĉDR"


def test_rho_is_a_mean_over_tokens_and_a_ratio_is_capped():
    new, logged = tensor([0.9, 0.5]).log(), tensor([0.001, 0.25]).log()
    assert [objectives.rho(new, logged, sampled).item() for sampled in (False, True)] == pytest.approx(
        [0.7, 3.5]
    )


def test_the_direct_estimate_and_the_anchor_normalise_over_the_candidates():
    new, frozen = tensor([[0.3, 0.1]]).log(), tensor([[0.2, 0.2]]).log()
    assert objectives.direct(new, tensor([[1.0, 0.2]])).item() == pytest.approx(0.75 + 0.05)
    assert objectives.anchor(new, frozen).item() == pytest.approx(0.75 * np.log(1.5) + 0.25 * np.log(0.5))


@pytest.mark.parametrize("seed", range(10))
def test_no_predictor_and_a_constant_one_both_give_reweighting(seed):
    chance, constant = torch.Generator().manual_seed(seed), random.Random(seed).random()
    scores = torch.randn(6, 4, 5, generator=chance, dtype=torch.float64, requires_grad=True)
    delta, predicted, worths = (
        torch.rand(size, generator=chance, dtype=torch.float64) for size in (6, 6, (4, 5))
    )
    new = scores.log_softmax(dim=-1)
    rho = torch.stack([objectives.rho(each[:, 0], each[:, 1].detach(), seed % 2) for each in new])
    direct, level = (
        torch.stack([objectives.direct(each, some) for each in new])
        for some in (worths, 0 * worths + constant)
    )
    values = [
        objectives.reweighted(delta, rho),
        objectives.doubly(delta, rho, predicted, direct, c=0),
        objectives.doubly(delta, rho, 0 * predicted + constant, level),
        objectives.named("cdc").value(delta, rho, 0 * predicted + constant, level),
    ]
    gradients = [torch.autograd.grad(value, scores, retain_graph=True)[0] for value in values]
    for value, gradient in zip(values, gradients, strict=True):
        torch.testing.assert_close((value, gradient), (values[0], gradients[0]))


def test_plain_objectives_raise_every_output_and_reweighted_ones_let_the_worse_fall():
    table = torch.stack([DELTA + 0.1, rhos([False] * 3), PREDICTED, DIRECT], dim=1).numpy()
    plain, reweighted = (training.slopes(objectives.named(name), table) for name in ("dpm", "dpm+r"))
    assert plain[:, 0] == pytest.approx([1.1, 0.1, 0.6])
    assert reweighted[:, 0] == pytest.approx([0.8, -1.2, -0.2])  # (δ − 0.7) / mean(ρ)


def test_a_predictor_that_is_worse_than_none_counts_for_nothing():
    assert objectives.c_hat(DELTA, 1 - PREDICTED) == 0


def test_an_unknown_objective_is_answered_with_the_known_ones():
    with pytest.raises(InvalidInput, match=r"dpm, ips, dpm\+r, ips\+r, dc, dr, cdc, cdr"):
        objectives.named("ppo")
