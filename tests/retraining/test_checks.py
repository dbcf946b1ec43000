"""Each check refuses a result by itself."""

import numpy as np
import pytest

from bipcat_server.retraining.checks import Findings, drift
from bipcat_server.retraining.entries import Entry


def two_ways(probability):
    return np.log(np.array([[probability, 1 - probability]], np.float32))


def judged(number, reward, old, new, logged=np.nan, sampled=False):
    one = np.array([number])
    entry = Entry(
        one, one, one, one, np.log(np.array([logged], np.float32)), reward, sampled, 0, frozen=two_ways(old)
    )
    return entry, two_ways(new)


def results(move, olds=(0.55, 0.8), sampled=False, count=200):
    """`move` gives the new probability, from the old one and from what the rating has beyond that."""
    chance = np.random.default_rng(0)
    olds, surprises = chance.uniform(*olds, count), chance.uniform(-0.15, 0.15, count)
    return [
        judged(number, old + surprise, old, move(old, surprise) + chance.normal(0, 0.005), sampled=sampled)
        for number, (old, surprise) in enumerate(zip(olds, surprises, strict=True))
    ]


def test_a_small_move_with_the_ratings_passes():
    assert not Findings.of(results(lambda old, surprise: old + surprise)).objection


@pytest.mark.parametrize(
    ("move", "objection"),
    [
        (lambda old, surprise: old - surprise, "not clearly better"),
        (lambda old, surprise: old + (old - 0.6) / 3, "not clearly better"),  # surer, and no wiser
        (lambda old, surprise: 0.95 if surprise > 0 else 0.05, "strayed too far"),
        (lambda old, surprise: np.nan, "strayed too far"),
    ],
)
def test_other_moves_are_refused(move, objection):
    assert objection in Findings.of(results(move)).objection


def test_a_move_that_starts_uphill_but_is_mostly_noise_is_refused():
    noise = iter(np.random.default_rng(1).uniform(-0.15, 0.15, 2000))
    moved = results(lambda old, surprise: old + surprise / 5 + next(noise), count=2000)
    changes = [np.exp(new[0, 0]) - np.exp(entry.frozen[0, 0]) for entry, new in moved]
    assert np.corrcoef(changes, [entry.reward for entry, _ in moved])[0, 1] * 2000**0.5 > 5
    assert "not clearly better" in Findings.of(moved).objection


@pytest.mark.parametrize(
    ("olds", "sampled", "adopted"),
    [
        ((0.2, 0.3), False, False),  # words of an earlier model, which the one in use has given up already
        ((0.2, 0.3), True, False),  # samples that no suggestion would have held
        ((0.7, 0.8), True, False),  # samples that both models would suggest
        ((0.4, 0.6), True, True),
    ],
)
def test_following_the_ratings_counts_only_if_it_bears_on_suggestions(olds, sampled, adopted):
    findings = Findings.of(results(lambda old, surprise: old + surprise, olds, sampled))
    assert (not findings.objection, findings.too_far) == (adopted, False)


def test_many_ratings_of_one_source_count_as_one():
    alike = [(entry._replace(source=np.array([1])), new) for entry, new in results(lambda old, s: old + s)]
    assert "not clearly better" in Findings.of(alike).objection


def test_losing_what_was_confirmed_is_refused():
    findings = Findings.of([*results(lambda old, surprise: old + surprise), judged(0, np.nan, 0.9, 0.8)])
    assert findings.confirmed_loss == pytest.approx(np.log(0.9 / 0.8))
    assert "confirmed segments" in findings.objection


def test_drift_counts_from_the_logging_model_when_the_start_has_left_it():
    def kl(p, q):
        return p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))

    assert drift([judged(0, 0.5, 0.6, 0.5)]) == pytest.approx(kl(0.6, 0.5), abs=1e-4)
    assert drift([judged(0, 0.5, 0.6, 0.5, logged=0.9)]) == pytest.approx(
        kl(0.9, 0.5) - kl(0.9, 0.6), abs=1e-4
    )
