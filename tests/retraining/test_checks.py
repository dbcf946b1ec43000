"""Each check refuses a result by itself."""

import numpy as np
import pytest

from bipcat_server.retraining.checks import Findings, drift
from bipcat_server.retraining.entries import Entry


def two_ways(probability):
    return np.log(np.array([[probability, 1 - probability]], np.float32))


def judged(number, reward, old, new, logged=np.nan):
    one = np.array([number])
    entry = Entry(
        one, one, one, one, np.log(np.array([logged], np.float32)), reward, False, 0, frozen=two_ways(old)
    )
    return entry, two_ways(new)


def results(move, count=200):
    """`move` gives the new probability, from the old one and from what the rating has beyond that."""
    chance = np.random.default_rng(0)
    olds, surprises = chance.uniform(0.4, 0.8, count), chance.uniform(-0.15, 0.15, count)
    return [
        judged(number, old + surprise, old, move(old, surprise) + chance.normal(0, 0.005))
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
