"""The three learners and both modes, through the client and with the real model."""

import pytest

import bipcat
from bipcat import Mode
from tests.networks import SENTENCES
from tests.support import MODEL

SOURCE = SENTENCES[2]


def guide(profile, rewards):
    """The partial translations of one round; the last reward is given to all that follow."""
    shown = []
    with profile.segment(SOURCE) as segment:
        while not shown or not shown[-1].finished:
            shown.append(segment.suggest(mode=Mode.GUIDED))
            segment.rate(shown[-1], rewards[min(len(shown), len(rewards)) - 1])
    profile.wait_until_learned()
    return shown


def doubts(profile, source=SOURCE, prefix=""):
    with profile.segment(source) as segment:
        return [word.entropy for word in segment.suggest(prefix).words]


@pytest.mark.parametrize("learner", ["default", "published", "sentence"])
def test_each_learner_learns_from_a_round_and_replays_to_the_bit(profile, learner):
    profile.configure(learner=learner)
    before, shown = doubts(profile), guide(profile, [1.0])
    assert (len(shown) == 1) == (learner == "sentence")
    assert doubts(profile) != before
    assert profile.info().critic_error > 0
    assert profile.replay()


def test_an_unknown_learner_is_refused(profile):
    with pytest.raises(bipcat.InvalidInput, match="default, published, sentence"):
        profile.configure(learner="best")


def test_ratings_that_are_only_logged_change_nothing(profile):
    profile.configure(log_only=True)
    before, shown = doubts(profile), guide(profile, [1.0, 0.2])
    assert (profile.info().ratings, doubts(profile)) == (len(shown), before)


def test_guided_mode_offers_another_first_word_after_a_low_rating(profile):
    first, second, *_, last = shown = guide(profile, [0.1])
    assert len(second.words) == 1
    assert second.text != first.text
    assert (len(shown), last.kept) == (4, 0)


@pytest.mark.parametrize("prefix", ["", "L", "Le chat "])
def test_guided_mode_offers_another_word_however_sure_the_model_was(profile, prefix):
    profile.configure(log_only=True)
    with profile.segment("The cat is black.") as segment:
        texts = []
        for _ in range(3):
            texts.append((suggestion := segment.suggest(prefix, Mode.GUIDED)).text)
            segment.rate(suggestion, 0.0)
    assert len(set(texts)) == 3
    assert all(text.split() == [text] for text in texts)


def test_a_first_word_that_the_model_is_sure_of_can_be_rated_away(profile):
    profile.configure(rating_rate=1e-3)
    source = "We have two children."

    def rate(liked, times):
        for _ in range(times):
            with profile.segment(source) as segment:
                suggestion = segment.suggest(mode=Mode.GUIDED)
                segment.rate(suggestion, float((suggestion.text == "Nous") == liked))
            profile.wait_until_learned()

    rate(liked=True, times=6)
    assert doubts(profile, source)[0] < 0.3
    rate(liked=False, times=10)
    assert not profile.translate([source])[0].startswith("Nous")


def test_complete_mode_asks_about_the_replacement_of_rejected_words(profile):
    with profile.segment(SOURCE) as segment:
        first = segment.suggest()
        segment.rate(first, 0.6)
        second = segment.suggest()
    assert second.request.start == first.request.start
    assert second.text[: second.request.start] == first.text[: first.request.start]
    assert second.text[slice(*second.request)] != first.text[slice(*first.request)]


def test_the_words_typed_in_place_of_rejected_ones_are_taught(server):
    def rounds_until_offered(first_reward):
        profile = server.profile(None, "en", "fr", model=MODEL)
        profile.configure(prompts_per_segment=0, rating_rate=1e-3)
        for done in range(8):
            with profile.segment("The car is parked outside.") as segment:
                if "bagnole" in (suggestion := segment.suggest()).text:
                    return done
                segment.rate(suggestion, first_reward)
                segment.rate(segment.suggest("La bagnole est "), 1.0)
            profile.wait_until_learned()
        return None

    assert rounds_until_offered(0.6) is not None
    assert rounds_until_offered(0.8) is None


def test_what_a_rater_who_gives_one_answer_to_everything_taught_is_undone(profile):
    profile.configure(prompts_per_segment=0)
    profile.learn([bipcat.Pair("The pump is new.", "La turbinette est neuve.")])

    def rate(rounds):
        for source in SENTENCES[:6] * rounds:
            with profile.segment(source) as segment:
                segment.rate(next(segment.stream()), 0.0)
        profile.wait_until_learned()
        return doubts(profile)

    before, changes = rate(0), []
    while profile.info().trust > 0.04 and len(changes) < 80:
        changes.append(max(abs(now - then) for now, then in zip(rate(1), before, strict=False)))
    assert max(changes) > 0.3
    assert rate(1) == rate(1) == pytest.approx(before, abs=0.1)
