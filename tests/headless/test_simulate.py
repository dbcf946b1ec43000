import json

import pytest
import sacrebleu
from lxml import etree, html

from bipcat import InvalidInput
from bipcat_desktop.headless.plots import moving_ratio, plot
from bipcat_desktop.headless.rater import reward
from bipcat_desktop.headless.typist import Typing, score_words, type_segment
from tests.headless.commands import (
    FRENCH,
    PAIRS,
    confirmed,
    failure,
    new_name,
    run,
    running,
    wait_until,
    write_pairs,
)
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
        simulate.times = report.pop("times", None)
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
    assert list(simulate.times) == ["acknowledged", "learned", "next"]
    assert all(0 < times["median"] <= times["p95"] for times in simulate.times.values())
    assert report["by_segment"][-1]["critic_error"] == info.critic_error > 0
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
    assert "leave out --mode" in failure(
        "simulate", pairs, "--user", "rater", "--log-only", "--mode", "guided"
    )
    assert "from 0 to 1" in failure("simulate", pairs, "--user", "rater", "--noise", "nan")


def test_logging_only_teaches_nothing_and_the_page_holds_text_as_text(simulate, server, tmp_path):
    profile = server.profile(new_name(), "en", "fr", model=MODEL)
    own = profile.configure(mu=0.6).settings
    test = write_pairs(tmp_path / "&lt;b&gt; &amp;.tsv")
    options = "--user", "rater", "--log-only", "--noise", 0.2, "--mu", 0.9, "--test", test, "--seed", 3
    report = simulate(*options, "--profile", profile.name, "--report", tmp_path / "a.html")
    assert report["before"] == report["after"]
    assert (report["settings"]["mu"], profile.info().settings, profile.info().ratings) == (0.9, own, 3)
    assert all(segment["rewards"] != segment["chrf"] for segment in report["by_segment"][:1])
    assert simulate(*options)["by_segment"] == report["by_segment"]
    page = html.parse(tmp_path / "a.html").getroot()
    assert str(test) in page.text_content()
    assert len(page.xpath("//svg[polyline]")) == 5
    assert not page.xpath("//script | //@src | //@href")


def test_a_run_never_touches_the_profiles_settings_even_if_it_is_killed(server, tmp_path):
    profile = server.profile(new_name(), "en", "fr", model=MODEL)
    own = profile.info().settings
    pairs = write_pairs(tmp_path / "a.tsv", {f"Valve {n}.": f"Clapet {n}." for n in range(2000)})
    test = write_pairs(tmp_path / "test.tsv")
    options = "--user", "rater", "--log-only", "--test", test, "--profile", profile.name
    with running("simulate", pairs, *options) as process:
        wait_until(lambda: profile.info().ratings)
        assert profile.info().settings == own  # for an editor that is open meanwhile
        process.kill()
        process.wait(120)
    assert profile.info().settings == own
    with profile.segment("Thank you.") as segment:
        before = segment.suggest()
        segment.rate(before, 1)
    profile.wait_until_learned()
    with profile.segment("Thank you.") as segment:
        assert segment.suggest().version > before.version


def test_a_segments_own_settings_are_checked(profile):
    for settings, cause in (
        ({"mu": 2}, "from 0 to 1"),
        ({"paused": False}, "whole profile"),
        ({"x": 1}, "sent"),
    ):
        with pytest.raises(InvalidInput, match=cause):
            profile.segment("Thank you.", settings=settings)


def test_a_moving_ratio_skips_windows_with_nothing_counted():
    assert moving_ratio([0, 3, 1, 0, 0], [0, 2, 2, 0, 0], 2) == [(2, 1.5), (3, 1), (4, 0.5)]


@pytest.mark.parametrize("values", [[0], [-2, -2], [1e-7, 3e-7], [5, float("nan"), 7], range(10_000)])
def test_a_plot_keeps_any_curve_inside_its_frame(values):
    svg = etree.fromstring(plot("<a>", {"ε < 1": list(enumerate(values)), "none": []}, "x", "y"))
    assert {"<a>", "ε < 1"} <= set(svg.itertext())
    [line] = svg.findall("{*}polyline")
    points = [map(float, point.split(",")) for point in line.get("points").split()]
    assert len(points) <= 501
    assert all(0 < x < int(svg.get("width")) and 0 < y < int(svg.get("height")) for x, y in points)
