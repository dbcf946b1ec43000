"""Suggestions and ratings through the client, a real socket and the real model."""

import math
from functools import partial
from queue import SimpleQueue

import pytest

import bipcat
from bipcat import Code, CodeKind, Content, Mode, Settings, limits
from bipcat_server.learning.learner import Learner
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.session import Session
from bipcat_server.service.sessions import Sessions
from bipcat_server.store.journal import Journal
from bipcat_server.store.log import Identity
from tests.networks import SENTENCES, t5
from tests.support import MODEL

SOURCE = SENTENCES[2]


def test_the_example_of_the_manual(server):
    profile = server.profile("example", "en", "fr", model=MODEL)
    with profile.segment("Press Save.") as segment:
        suggestion = segment.suggest("Appu")
        assert suggestion.text.startswith("yez")
        segment.rate(suggestion, 0.8)
        segment.confirm("Appuyez sur Enregistrer.")
    profile.wait_until_learned()
    assert profile.translate(["Press Save.", ""]) == ["Appuyez sur Enregistrer.", ""]
    info = profile.info()
    assert (info.confirmations, info.ratings, info.pending, info.model.licence) == (1, 1, 0, "apache-2.0")


def test_a_stream_starts_with_one_word_and_grows_by_whole_words(profile):
    with profile.segment(SOURCE) as segment:
        first, *longer = segment.stream("Lorsq")
        last = longer[-1]
        assert (first.text, first.final, last.final, last.finished) == ("ue", False, True, True)
        assert all(last.words[: len(each.words)] == each.words for each in [first, *longer])
        assert [last.text[start:end] for start, end, _ in last.words] == last.text.split(" ")
        assert all(0 <= word.entropy < math.log(32128) for word in last.words)
        assert segment.suggest("Lorsq").text == last.text


def test_pieces_come_before_the_first_word_and_have_no_words(profile):
    with profile.segment(SOURCE) as segment:
        stream = list(segment.stream("Si le ", pieces=True))
        *begun, first = stream[: 1 + sum(not each.words for each in stream)]
        assert (begun[-1].text, len(first.words), first.final) == (first.text, 1, False)
        assert not any(each.words or each.final for each in begun)
        assert stream[-1].text == segment.suggest("Si le ").text


def test_a_newer_request_ends_an_older_one(profile):
    with profile.segment(" ".join(SENTENCES * 4)) as segment:
        older = segment.stream("Appuyez")
        next(older)
        newer = segment.stream("Cliquez")
        assert next(newer).text
        assert not any(suggestion.final for suggestion in older)
        newer.close()


def test_empty_source_gives_empty_output(profile):
    for mode in Mode:
        with profile.segment("") as segment:
            suggestion = segment.suggest("", mode)
            assert (suggestion.text, suggestion.finished, suggestion.request) == ("", True, None)


def test_a_source_longer_than_the_model_takes_is_translated_to_its_end(profile):
    (target,) = profile.translate([" ".join(f"Room {number} is on the left." for number in range(100, 190))])
    assert all(str(number) in target for number in range(100, 190))


def test_a_confirmed_source_comes_back_exactly_with_its_codes(profile):
    bold, end = Code(CodeKind.OPEN, "1"), Code(CodeKind.CLOSE, "1")
    source, target = (
        Content("Open the ", bold, "work", end, "!"),
        Content("À l’", bold, "œuvre", end, "\u00a0!"),
    )
    with profile.segment(source) as segment:
        segment.confirm(target)
    with profile.segment(source) as segment:
        assert segment.suggest().content == target
        assert segment.suggest(target[:7]).content == target[7:]
    assert profile.translate([source]) == [target]


def test_a_low_rating_brings_another_continuation_until_it_is_taken_back(profile):
    with profile.segment(SOURCE) as segment:
        first = segment.suggest("Si ")
        rating = segment.rate(first, 0.0)
        assert segment.suggest("Si ").text != first.text
        profile.wait_until_learned()
        segment.retract(rating)
        segment.retract(rating)
        assert segment.suggest("Si ").text == first.text
    assert profile.info().ratings == 0


def test_an_open_segment_keeps_its_adapter_and_a_new_one_takes_the_latest(profile):
    with profile.segment(SOURCE) as pinned, profile.segment(SENTENCES[3]) as prepared:
        first = pinned.suggest()
        pinned.rate(first, 1.0)
        profile.wait_until_learned()
        assert (pinned.suggest().version, pinned.suggest().words) == (0, first.words)
        assert prepared.suggest().version == 1


@pytest.mark.parametrize("reward", [0.0, 1.0])
def test_a_rating_moves_the_model_its_way(profile, reward):
    def doubt():
        with profile.segment(SOURCE) as segment:
            suggestion = segment.suggest()
            segment.rate(suggestion, reward)
        profile.wait_until_learned()
        return sum(word.entropy for word in suggestion.words[:3])

    profile.configure(prompts_per_segment=0)
    before = doubt()
    assert (doubt() < before) == (reward == 1.0)


def test_a_translation_that_is_read_over_is_known_before_it_is_confirmed(monkeypatch):
    journal = Journal(None, Identity("", "en", "fr", t5().info, Settings()))
    learner = Learner(t5().direction("en", "fr"), journal)
    session, expected = Session(Profile(journal), learner, bipcat.Pair(SOURCE, ""), []), []
    monkeypatch.setattr(learner.policy.memory, "expect", lambda *pair: expected.append(pair))
    *_, last = session.complete(Content("Lorsq"), cancelled=lambda: False)
    monkeypatch.setattr("bipcat_server.service.session._READING_OVER", math.inf)
    session.anticipate()
    assert not expected
    monkeypatch.setattr("bipcat_server.service.session._READING_OVER", -1)
    session.anticipate()
    session.anticipate()
    assert expected == [(Content(SOURCE), Content("Lorsq" + last.text))]

    monkeypatch.setattr("bipcat_server.service.session._READING_OVER", 0.05)
    sessions, heard = Sessions(Priority()), SimpleQueue()
    monkeypatch.setattr(learner.policy.memory, "expect", lambda _, target: heard.put(target))
    *_, last = sessions.get(learner, "one", lambda: session).complete(Content("Si "), lambda: False)
    sessions.wake()
    assert heard.get(timeout=60) == Content("Si " + last.text)
    sessions.stop()
    journal.log.close()


def test_a_pause_is_used_once_and_only_until_there_is_better_work(monkeypatch):
    monkeypatch.setattr("bipcat_server.service.session._PAUSE", 0)
    monkeypatch.setattr("bipcat_server.service.session._READING_OVER", math.inf)
    journal = Journal(None, Identity("", "en", "fr", t5().info, Settings()))
    session = Session(
        Profile(journal), Learner(t5().direction("en", "fr"), journal), bipcat.Pair(SOURCE, ""), []
    )
    for interrupted in (True, False):
        list(session.complete(Content("Si "), lambda: False))
        before = session._passes()
        assert session.due < math.inf
        session.foresee(partial(bool, interrupted))
        assert (session._passes() == before, session.due) == (interrupted, math.inf)
    journal.log.close()


def test_a_retry_counts_once(profile):
    with profile.segment(SOURCE, document_id="job", segment_id="7") as segment:
        suggestion = segment.suggest()
        for _ in range(2):
            segment.rate(suggestion, 0.6, feedback_id="rating")
            segment.confirm("Un.", feedback_id="first")
        segment.confirm("Deux.", feedback_id="second")
        segment.confirm("Un.", feedback_id="first")
    confirmation, rating = profile.feedback()
    assert (confirmation.target.text, confirmation.document_id, confirmation.segment_id) == (
        "Deux.",
        "job",
        "7",
    )
    assert (rating.reward, confirmation.reward) == (0.6, None)


def test_prompts_cover_whole_words_and_come_more_rarely_when_ignored(server):
    def prompts(answer):
        profile = server.profile(None, "en", "fr", model=MODEL)
        profile.configure(rating_rate=0, prompts_per_segment=0.5)
        asked = 0
        for source in SENTENCES[1:6] * 10:
            with profile.segment(source) as segment:
                suggestion = segment.suggest()
                if request := suggestion.request:
                    assert request.start in [word.start for word in suggestion.words]
                    assert request.end in [word.end for word in suggestion.words]
                    asked += 1
                    if answer:
                        segment.rate(suggestion, 0.8)
        return asked

    answered = prompts(True)
    assert 15 <= answered <= 35
    assert prompts(False) < 0.7 * answered


def test_guided_mode_keeps_what_was_rated_well_and_learns_between_requests(profile):
    with profile.segment(SOURCE) as segment:
        first = segment.suggest(mode=Mode.GUIDED)
        assert (len(first.words), first.kept, first.request) == (1, 0, (0, len(first.text)))
        assert segment.suggest(mode=Mode.GUIDED) == first
        segment.rate(first, 1.0)
        for version in range(1, 80):
            later = segment.suggest(mode=Mode.GUIDED)
            assert (later.text[: later.kept], later.version) == (first.text, version)
            assert later.request.start >= later.kept
            segment.rate(later, 0.4)
            if later.finished:
                break
        assert later.finished


def test_pausing_stops_logging_and_learning(profile):
    profile.configure(paused=True)
    with profile.segment(SOURCE) as segment:
        segment.retract(segment.rate(segment.suggest(), 1.0))
        segment.confirm("Secret.")
    with pytest.raises(bipcat.Conflict, match="paused"):
        profile.learn([bipcat.Pair("One.", "Un.")])
    assert profile.feedback() == []
    assert profile.translate([SOURCE]) != ["Secret."]


@pytest.mark.parametrize("reward", [-0.1, 1.01, math.nan, math.inf])
def test_a_reward_outside_the_range_is_refused(profile, reward):
    with profile.segment(SOURCE) as segment, pytest.raises(bipcat.InvalidInput, match="from 0 to 1"):
        segment.rate(segment.suggest(), reward)
    assert profile.feedback() == []


def test_a_prefix_is_taken_up_to_the_limit_and_refused_past_it(profile):
    with profile.segment(SOURCE) as segment:
        assert segment.suggest("mot " * (limits.SEGMENT_CHARACTERS // 4)).text == ""
        with pytest.raises(
            bipcat.InvalidInput, match="the prefix has 20,001 characters; the limit is 20,000"
        ):
            segment.suggest("x" * (limits.SEGMENT_CHARACTERS + 1))
        assert segment.suggest("Si").text


@pytest.mark.parametrize(
    ("arguments", "model", "error", "cause"),
    [
        (("new", "xx", "yy"), None, bipcat.NotFound, "no model is known for xx to yy"),
        (("new", "en", "ko"), MODEL, bipcat.InvalidInput, "does not translate en to ko"),
        (("new", "English", "fr"), MODEL, bipcat.InvalidInput, "not a language code"),
        (("new", "en", "fr"), "/no/such/folder", bipcat.NotFound, "no model in /no/such/folder"),
        (("new", "en", "fr"), "../../up", bipcat.NotFound, "neither a folder nor a name"),
        (("new",), None, bipcat.NotFound, "no profile named 'new'"),
        (("two\nlines", "en", "fr"), MODEL, bipcat.InvalidInput, "cannot name a profile"),
        ((None, "en"), MODEL, bipcat.InvalidInput, "both languages"),
    ],
)
def test_a_profile_that_cannot_be_made_is_one_clear_line(server, arguments, model, error, cause):
    with pytest.raises(error, match=cause) as caught:
        server.profile(*arguments, model=model)
    assert "\n" not in str(caught.value)
    assert "new" not in [info.name for info in server.profiles()]


def test_a_profile_keeps_its_languages_and_model_and_any_printable_name(server, home):
    name = "../Müller & <b>Söhne</b>'; --"
    server.profile(name, "en-US", "de", model=MODEL)
    assert server.profile(name.upper(), "EN", "de_DE").name == name
    assert not list(home.glob("*ller*"))
    with pytest.raises(bipcat.Conflict, match="translates en-US to de, not en to fr"):
        server.profile(name, "en", "fr")
    with pytest.raises(bipcat.Conflict, match="uses the model google-t5/t5-small"):
        server.profile(name, model="other/model")
    with pytest.raises(bipcat.InvalidInput, match="mu must be from 0 to 1"):
        server.profile(name).configure(mu=2)
