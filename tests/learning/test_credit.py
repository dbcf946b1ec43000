"""Who gets the credit for a rating, and which raters are believed."""

import random
from statistics import fmean

import numpy as np
import pytest

from bipcat import Content, Settings
from bipcat_server.learning.credit import Earlier, Rated, new_tokens, preference, taken_instead
from bipcat_server.learning.habits import Habits
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.ratings import on_trial
from bipcat_server.learning.state import UNPROVEN, State
from bipcat_server.learning.updates import Updates
from bipcat_server.store.events import Confirmation
from tests.networks import t5

SOURCE = (1, 2)


def credit(given, judged, reward, kept=(0, 0.0), earlier=None):
    earlier = earlier and Earlier([Rated(SOURCE, *earlier[:2])], earlier[2])
    (places,), worth = new_tokens([Rated(SOURCE, given, judged)], reward, *kept, earlier)
    return places, pytest.approx(worth)


def test_a_first_rating_goes_to_all_that_was_judged():
    assert credit((), (5, 6, 7), 0.6) == ([0, 1, 2], 0.6)
    assert credit((4,), (5, 6), 0.6) == ([1, 2], 0.6)


def test_tokens_past_the_buffer_get_what_they_added():
    assert credit((5, 6), (7, 8), 0.6, kept=(2, 0.9), earlier=((), (5, 6), 0.9)) == ([2, 3], 0.3)
    assert credit((5,) * 9, (7,), 0.0, kept=(9, 1.0)) == ([9], -0.2)


def test_the_difference_of_two_ratings_goes_to_the_difference_of_their_texts():
    assert credit((), (5, 9, 7, 8), 0.7, earlier=((), (5, 6, 7, 8), 0.6)) == ([1], 4 * 0.7 - 3 * 0.6)
    # Past a buffer worth 1, the rejected tokens were worth 0.4 each, and one of them comes again.
    again = credit((5, 6), (9, 8), 0.8, kept=(2, 1.0), earlier=((5, 6), (7, 8), 0.7))
    assert again == ([2], 4 * 0.8 - 2 - 0.4)


def test_a_second_opinion_on_the_same_text_counts():
    assert credit((), (5, 6), 0.2, earlier=((), (5, 6), 0.9)) == ([0, 1], 0.2)


def test_of_two_texts_that_differ_by_a_word_the_better_is_preferred():
    old, new = Rated(SOURCE, (4,), (5, 6, 7)), Rated(SOURCE, (4,), (5, 8, 9, 7))
    assert preference(new, 0.7, 1, Earlier([old], 0.5)) == (new, [2, 3], pytest.approx(0.4))
    assert preference(new, 0.3, 1, Earlier([old], 0.5)) == (old, [2], pytest.approx(0.4))
    assert preference(new, 1.0, 30, Earlier([old], 0.0)).margin == 1


@pytest.mark.parametrize(
    ("given", "judged"),
    [((4,), (5, 6, 7, 8)), ((4,), (8, 9)), ((3,), (5, 8, 7)), ((4,), (5, *range(10, 20)))],
    ids=["longer", "unrelated", "after another prefix", "far apart"],
)
def test_other_pairs_of_texts_give_no_preference(given, judged):
    earlier = Earlier([Rated(SOURCE, (4,), (5, 6, 7))], 0.5)
    assert preference(Rated(SOURCE, given, judged), 0.9, 1, earlier) is None


@pytest.mark.parametrize(
    ("given", "taken"),
    [
        ((5, 6, 20, 21, 22, 23), [2, 3, 4]),
        ((5, 6, 20), [2]),
        ((5, 6, 7, 8, 9), []),
        ((20, 21), []),
        ((5,), []),
    ],
)
def test_the_translators_own_words_are_taught_only_where_they_replace_rejected_ones(given, taken):
    rejected = Earlier([Rated(SOURCE, (5,), (6, 7, 8))], 0.0)
    assert list(taken_instead(Rated(SOURCE, given, (30,)), rejected)) == taken


def trust_over(ratings, rate, seed, habits=None):
    """Quality follows the model's confidence loosely, with a correlation of about 0.4."""
    chance, habits, trusts = random.Random(seed), habits or Habits(), []
    for _ in range(ratings):
        confidence = chance.uniform(0.3, 1)
        reward = rate(min(max(0.6 * confidence + chance.gauss(0.2, 0.28), 0), 1), chance)
        habits = habits.after(confidence, reward, reward)
        trusts.append(habits.trust)
    return fmean(trusts[ratings // 2 :]), habits


CAREFUL = {
    "exact": lambda quality, _: quality,
    "harsh": lambda quality, _: 0.3 * quality,
    "generous": lambda quality, _: 0.8 + 0.2 * quality,
    "thumbs": lambda quality, _: float(quality > 0.7),
}
CARELESS = {
    "random": lambda _, chance: chance.random(),
    "low": lambda *_: 0.0,
    "high": lambda *_: 1.0,
    "contrary": lambda quality, _: 1 - quality,
}


@pytest.mark.parametrize("seed", range(5))
def test_careful_raters_are_believed_on_any_scale_and_careless_ones_are_not(seed):
    assert {name for name, rate in CAREFUL.items() if trust_over(1000, rate, seed)[0] < 0.9} == set()
    assert {name for name, rate in CARELESS.items() if trust_over(1000, rate, seed)[0] > 0.15} == set()


def test_trust_follows_a_change_of_habit_either_way():
    careful, careless = CAREFUL["exact"], CARELESS["random"]
    assert trust_over(1000, careless, 1, trust_over(3000, careful, 0)[1])[0] < 0.15
    assert trust_over(600, careful, 1, trust_over(3000, careless, 0)[1])[0] > 0.9


def test_only_the_steps_since_trust_was_last_full_are_undone_when_it_is_lost():
    state = State(None, 0, {"adapter": np.zeros(1)})
    adapters = []
    for log_odds, step in [(0, 1), (5, 2), (4, 4), (1, 8), (-4, 0), (-2, 16), (-5, 0), (-6, 0)]:
        changed = {"habits": np.array(Habits(log_odds=log_odds))}
        if step:
            changed["adapter"] = state.vector("adapter") + step
        state = State(None, 0, state.arrays | on_trial(state, changed))
        adapters.append(state.vector("adapter").item())
    assert adapters == [1, 3, 7, 15, 3, 19, 3, 3]


def test_unproven_steps_fade_with_the_adapter_as_segments_are_confirmed():
    direction, pair = (
        t5().direction("en", "fr"),
        (Content("The pump is new."), Content("La pompe est neuve.")),
    )
    event, memory = Confirmation(*pair, "", "", 0, Settings(confirmation_rate=0.0), True), Memory(direction)
    memory.add(1, event)
    fresh = State(t5().shape).vector("adapter")
    steps = np.full_like(fresh, 1e-3)
    state = State(t5().shape, 0, {"adapter": fresh + steps, UNPROVEN: steps})
    arrays = Updates(direction).learn(state, 1, event, memory).arrays
    assert arrays[UNPROVEN].sum() < steps.sum()
    np.testing.assert_allclose(arrays["adapter"] - arrays[UNPROVEN], fresh, atol=1e-7)


def test_the_usual_credit_is_the_raters_own():
    assert trust_over(400, CAREFUL["harsh"], 0)[1].credit == pytest.approx(0.18, abs=0.03)
