import json

import pytest
import sacrebleu

from bipcat_desktop.headless.rater import reward
from bipcat_desktop.headless.typist import Typing, score_words, type_segment
from tests.headless.commands import FRENCH, PAIRS, confirmed, failure, new_name, run, write_pairs
from tests.support import MODEL


class Counting:
    def __init__(self, segment):
        self.segment, self.prefixes = segment, []

    def suggest(self, prefix):
        self.prefixes.append(prefix)
        return self.segment.suggest(prefix)


@pytest.fixture
def simulate(tmp_path):
    def simulate(*options, pairs=PAIRS):
        run(
            "simulate",
            write_pairs(tmp_path / "a.tsv", pairs),
            "--json",
            tmp_path / "a.json",
            *FRENCH,
            *options,
        )
        report = json.loads((tmp_path / "a.json").read_text())
        del report["seconds"]
        return report

    return simulate


def test_a_right_suggestion_costs_one_request_and_one_key(profile):
    with profile.segment("The house is red.") as segment:
        counting = Counting(segment)
        assert type_segment(counting, "La maison est rouge.") == Typing(4, 4, 20, 1)
        assert counting.prefixes == [""]


def test_the_server_is_asked_again_only_after_a_wrong_word(profile):
    with profile.segment("The house is red.") as segment:
        counting = Counting(segment)
        assert score_words(counting, "La bicoque est rouge.") == [True, False, True, True]
        assert counting.prefixes == ["", "La bicoque "]
        # Tab for "La", at most " bicoque" by hand, and one key for the rest.
        assert 4 <= type_segment(segment, "La bicoque est rouge.").keystrokes <= 10


def test_cheap_scores_equal_asking_before_every_word(profile):
    for source, reference in PAIRS.items():
        words = reference.split()
        with profile.segment(source) as segment:
            offered = [segment.suggest("".join(f"{w} " for w in words[:n])).text for n in range(len(words))]
            expected = [text.split()[:1] == [word] for text, word in zip(offered, words, strict=True)]
            assert score_words(segment, reference) == expected


def test_the_typist_scores_before_it_teaches_and_repeats_exactly(simulate, server):
    frozen, learning = simulate("--user", "typist", "--no-learn"), simulate("--user", "typist")
    assert learning["by_segment"][0] == frozen["by_segment"][0]
    assert 0 < frozen["keystrokes_saved"] < learning["keystrokes_saved"] < 100
    name = new_name()
    assert simulate("--user", "typist", "--profile", name) == learning | {"profile": name}
    assert confirmed(server, name) == sorted(PAIRS.items())
    assert simulate("--user", "typist", "--profile", name, "--limit", "2")["next_word_accuracy"] == 100


def test_a_partial_translation_is_held_against_as_much_of_the_reference():
    assert reward("Le chat", "Le chat dort ici.", finished=False) == 1
    expected = sacrebleu.sentence_chrf("Le chat", ["Le chat dort ici."]).score / 100
    assert reward("Le chat", "Le chat dort ici.", finished=True) == expected < 0.6
    assert reward("", "Le chat", finished=True) == 0


def test_the_guided_rater_answers_every_request_and_measures_the_plain_model_first(simulate, server, profile):
    name = new_name()
    report = simulate("--user", "rater", "--profile", name)
    info = server.stored_profile(name).info()
    assert (info.ratings, info.confirmations) == (report["requests"], 0)
    assert (
        report["requests_per_segment"] == report["requests"] / 3 >= 2
    )  # the first word and the end always ask
    assert simulate("--user", "rater") == report | {"profile": None}
    plain, references = profile.translate(list(PAIRS)), list(PAIRS.values())
    scores = [
        sacrebleu.sentence_chrf(ours, [theirs]).score for ours, theirs in zip(plain, references, strict=True)
    ]
    assert report["before"]["chrf"] == pytest.approx(sum(scores) / 3)
    assert report["before"]["bleu"] == pytest.approx(sacrebleu.corpus_bleu(plain, [references]).score)


def test_the_rater_in_complete_mode_answers_only_where_asked(simulate, server, tmp_path):
    test = write_pairs(tmp_path / "test.tsv", {"The house is red.": "La maison est rouge."})
    for prompts in (0, 3):
        profile = server.profile(new_name(), "en", "fr", model=MODEL)
        profile.configure(prompts_per_segment=prompts)
        report = simulate("--user", "rater", "--mode", "complete", "--test", test, "--profile", profile.name)
        assert report["requests"] == profile.info().ratings
        assert (report["requests"] > 0) == (prompts > 0)
        assert (report["before"]["chrf"], report["after"]["segments"]) == (100, 1)


def test_a_corpus_name_gives_the_languages_and_bad_input_is_refused(tmp_path):
    pairs = write_pairs(tmp_path / "pump.en-fr.tsv")
    assert "1 segment, en to fr" in run("simulate", pairs, "--user", "typist", "--limit", 1, "--model", MODEL)
    assert "never overwritten" in failure("simulate", pairs, "--user", "typist", "--json", pairs)
    assert "for the rater" in failure("simulate", pairs, "--user", "typist", "--mode", "guided")
    assert "holds no pairs" in failure("simulate", write_pairs(pairs, {}), "--user", "typist")
