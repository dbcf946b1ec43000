"""Algorithm 1, the prompt rule and the objectives, on cases worked by hand."""

from math import log

import pytest
import torch

from bipcat_server.decoding.policy import Choice
from bipcat_server.decoding.source import Decoded
from bipcat_server.learning import objectives
from bipcat_server.learning.bip import MANNERS, Buffer, algorithm_1
from bipcat_server.learning.prompts import Prompts, doubtful_words


def run(entropies, rewards, epsilon, learner="published"):
    """What happens, in order, for a sampler that always gives words of these entropies."""
    words = [
        Decoded(0, (), (Choice(0, 0.0, h),), "", t == len(entropies)) for t, h in enumerate(entropies, 1)
    ]
    story, rewards = [], iter(rewards)

    def sample(kept, t):
        return words[:t]

    sample.other = sample
    steps = algorithm_1(sample, lambda: story.append("update"), epsilon, 0.8, Buffer(), MANNERS[learner])
    try:
        request = next(steps)
        while True:
            story.append((len(request.words), len(request.buffer.words)))
            request = steps.send(next(rewards))
    except StopIteration as end:
        return story, len(end.value.words)


def test_it_asks_at_the_first_word_at_a_jump_and_at_the_end():
    # H̄ is 1, 1, 2, 1.5, 1.2. Before the third word γ is 1, and 2 − 1 ≥ 0.75; then γ is 4/3, and 1.5 is no jump.
    story, kept = run([1, 1, 4, 0, 0], rewards=[0.8, 0.79, 0.5], epsilon=0.75)
    assert story == [(1, 0), "update", (3, 1), "update", (5, 1), "update"]
    assert kept == 1


def test_a_smaller_epsilon_asks_more_often():
    story, kept = run([1, 1, 4, 0, 0], rewards=[1] * 5, epsilon=0)
    assert story[::2] == [(1, 0), (2, 1), (3, 2), (4, 3), (5, 4)]
    assert kept == 5


def test_the_baseline_asks_once_about_the_whole_sample():
    assert run([1, 1, 4, 0, 0], rewards=[0.5], epsilon=0, learner="sentence")[0] == [(5, 0), "update"]


def test_the_default_asks_at_a_doubtful_word_that_the_mean_hides_but_not_among_sure_ones():
    entropies = [1, 0, 0, 0, 0, 0.3, 0, 0, 1.2, 0, 0]
    asked = [[t for t, _ in run(entropies, [1] * 3, 0.75, name)[0][::2]] for name in ("published", "default")]
    assert asked == [[1, 11], [1, 9, 11]]


def test_the_default_offers_other_words_for_a_few_rejected_ones_and_gives_up_after_three():
    story, kept = run(
        [1, 0, 3, 0, 9, 0], rewards=[0.2, 1, 0.2, 0.2, 0.2, 0.2], epsilon=0.75, learner="default"
    )
    assert story[::2] == [(1, 0), (1, 0), (3, 1), (3, 1), (3, 1), (6, 1)]
    assert kept == 1


@pytest.mark.parametrize(
    ("entropies", "asked"),
    [
        ([3, 0.1, 0.1, 0.1], None),
        ([3, 0.1, 0.1, 2.5, 0.1, 0.1], range(3, 5)),
        ([0, 2, 2, 2, 2, 2, 2], range(1, 5)),
        ([0, 0.1, 3], range(2, 3)),
        ([], None),
    ],
)
def test_complete_mode_asks_about_a_few_words_at_a_jump(entropies, asked):
    assert doubtful_words(entropies, margin=0.5) == asked


def sentence(*tokens_and_entropies):
    words = []
    for token, entropy in tokens_and_entropies:
        words.append(Decoded(0, words[-1].path if words else (), (Choice(token, 0.0, entropy),), "", False))
    return words


def test_what_replaces_rejected_words_is_asked_about_once_and_then_the_next_doubt():
    first, second, third = (
        sentence((1, 0), (2, 0), (token, entropy), (4, 0), (5, 0), (6, 9), (7, 0))
        for token, entropy in ((10, 3), (11, 0.1), (12, 3))
    )
    prompts = Prompts(margin=0.5)
    assert prompts.among(first, 1.5) == prompts.among(first, 1.5) == range(2, 4)
    prompts.answer(first[2:4], low=True)
    assert prompts.among(second, 1.5) == range(2, 4)
    prompts.answer(second[2:4], low=True)
    assert prompts.among(third, 1.5) == range(5, 7)
    prompts.answer(third[5:7], low=False)
    assert prompts.among(sentence((1, 0), *[(8, 0)] * 8, (9, 30)), 1.5) is None
    assert Prompts(margin=0.5).among(first, 0) is None


@pytest.mark.parametrize(
    ("greedy", "advantage", "weight"), [(False, 0.4, 1), (False, -0.4, 1), (True, 0.4, 1), (True, -0.4, 0.25)]
)
def test_the_actor_ascends_the_advantage_times_the_log_probability(greedy, advantage, weight):
    # For a softmax, ∇ log p(y) is the one-hot of y less p.
    logits = torch.tensor([[0.0, log(3)]], requires_grad=True)
    objectives.actor_loss(logits.log_softmax(1)[:, 0], torch.tensor([advantage]), greedy).backward()
    assert (-logits.grad[0]).tolist() == pytest.approx([advantage * weight * sign * 0.75 for sign in (1, -1)])


@pytest.mark.parametrize(("sure", "push"), [(0.99, 0.9), (0.5, 0.5), (0.01, 0.01)])
def test_a_wrong_token_is_pushed_down_as_hard_as_the_model_believes_it(sure, push):
    logits = torch.tensor([[sure, 1 - sure]]).log().requires_grad_()
    objectives.verdict_loss(logits.log_softmax(1)[:, 0], -1).backward()
    assert logits.grad[0].tolist() == pytest.approx([push, -push], abs=0.005)


def test_verdicts_settle_where_the_probability_is_that_of_being_right():
    logits = torch.tensor([[0.8, 0.2]]).log().requires_grad_()
    chosen = logits.log_softmax(1)[:, 0]
    (8 * objectives.verdict_loss(chosen, 1) + 2 * objectives.verdict_loss(chosen, -1)).backward()
    assert logits.grad[0].tolist() == pytest.approx([0, 0], abs=0.01)


def test_the_anchor_is_the_divergence_from_the_frozen_model():
    frozen, adapted = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.25, 0.75]]).log()
    assert objectives.anchor(adapted, frozen).item() == pytest.approx(0.5 * log(2) + 0.5 * log(2 / 3))


def test_the_gate_is_scored_on_the_mixture():
    # Weights 1 : 2 : 1 for the model and two neighbours, of which the first is right.
    loss = objectives.gate_loss(
        torch.tensor([[log(2), 0]]), torch.tensor([[True, False]]), torch.tensor([0.2])
    )
    assert loss.item() == pytest.approx(-log(0.25 * 0.2 + 0.5), abs=1e-5)
