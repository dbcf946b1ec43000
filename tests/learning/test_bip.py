"""Algorithm 1, the prompt rule and the objectives, on cases worked by hand."""

from math import log

import pytest
import torch

from bipcat_server.decoding.policy import Choice
from bipcat_server.decoding.source import Decoded
from bipcat_server.learning import objectives
from bipcat_server.learning.bip import Buffer, algorithm_1
from bipcat_server.learning.prompts import doubtful_words


def run(entropies, rewards, epsilon):
    """What happens, in order, for a sampler that always gives words of these entropies."""
    words = [
        Decoded(0, (), (Choice(0, 0.0, h),), "", t == len(entropies)) for t, h in enumerate(entropies, 1)
    ]
    story, rewards = [], iter(rewards)
    steps = algorithm_1(lambda kept, t: words[:t], lambda: story.append("update"), epsilon, 0.8, Buffer())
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


def test_span_credit_is_what_the_new_tokens_added():
    assert objectives.span_credit(0.6, new=2, kept_reward=0.9, kept=2) == pytest.approx(0.3)
    assert objectives.span_credit(0.6, new=5, kept_reward=0, kept=0) == pytest.approx(0.6)
    assert objectives.span_credit(0.0, new=1, kept_reward=1, kept=9) == -0.2


@pytest.mark.parametrize(("greedy", "weight"), [(False, 1), (True, 0.25)])
def test_the_actor_ascends_the_advantage_times_the_log_probability(greedy, weight):
    # For a softmax, ∇ log p(y) is the one-hot of y less p.
    logits = torch.tensor([[0.0, log(3)]], requires_grad=True)
    objectives.actor_loss(logits.log_softmax(1)[:, 0], torch.tensor([0.4]), greedy).backward()
    assert (-logits.grad[0]).tolist() == pytest.approx([0.4 * weight * 0.75, 0.4 * weight * -0.75])


def test_the_anchor_is_the_divergence_from_the_frozen_model():
    frozen, adapted = torch.tensor([[0.5, 0.5]]).log(), torch.tensor([[0.25, 0.75]]).log()
    assert objectives.anchor(adapted, frozen).item() == pytest.approx(0.5 * log(2) + 0.5 * log(2 / 3))


def test_the_gate_is_scored_on_the_mixture():
    # Weights 1 : 2 : 1 for the model and two neighbours, of which the first is right.
    loss = objectives.gate_loss(
        torch.tensor([[log(2), 0]]), torch.tensor([[True, False]]), torch.tensor([0.2])
    )
    assert loss.item() == pytest.approx(-log(0.25 * 0.2 + 0.5), abs=1e-5)
