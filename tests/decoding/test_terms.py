from pathlib import Path

import pytest

from bipcat import Term
from bipcat_server.decoding.terms import TermIndex
from tests.decoding.text_support import rows, segment, suggest, translate

PUMP = [Term("pump", "surpresseur")]


def test_terms_match_whole_words_in_any_case_and_the_longest_wins():
    index = TermIndex(
        Term(source, "x") for source in ("cat", "hard", "Hard  Disk", "C++", "user's", "文件", "")
    )
    text = "The CAT scatters a hard disk, a hard C++ user’s 打开文件夹 hard"
    assert [text[a:b] for (a, b), _ in index.find(text)] == [
        "CAT",
        "hard disk",
        "hard",
        "C++",
        "user’s",
        "文件",
        "hard",
    ]


@pytest.mark.parametrize(("language", "column"), [("fr", 2), ("de", 3)])
def test_the_approved_translation_is_used(language, column):
    cases = rows(Path(__file__).with_name("terms.tsv"))
    targets = translate(
        [case[0] for case in cases], language, [Term(case[1], case[column]) for case in cases]
    )
    assert (
        sum(case[column].casefold() in target.casefold() for case, target in zip(cases, targets, strict=True))
        >= 27
    )


def test_typing_and_batches_agree_and_codes_enclose_the_term():
    source = "Stop the <1>pump</1> now."
    (target,) = translate([source], terms=PUMP)
    assert "<1>surpresseur</1>" in target
    assert suggest(segment(source, terms=PUMP)) == target


def test_a_term_alone_or_in_capitals_keeps_the_sources_case():
    assert translate(["Pump", "STOP THE PUMP"], terms=PUMP)[0] == "Surpresseur"
    assert translate(["STOP THE PUMP"], terms=PUMP)[0].endswith(" SURPRESSEUR")


def test_a_short_acronym_is_not_a_common_word():
    assert [span for span, _ in TermIndex([Term("WHO", "OMS")]).find("WHO knows who")] == [(0, 3)]


def test_long_translations_of_many_terms_still_fit_the_model():
    parts = segment("Stop the " + "pump " * 40, terms=[Term("pump", "xq " * 60)]).source.parts
    assert max(len(part.tokens) for part in parts) < 400


def test_a_term_within_a_literal_is_left_alone():
    assert "/opt/pump/log" in translate(["Open /opt/pump/log now."], terms=PUMP)[0]


def test_the_translator_may_overrule_a_term():
    assert "surpresseur" not in suggest(segment("The pump is too loud.", terms=PUMP), "La pompe ")
