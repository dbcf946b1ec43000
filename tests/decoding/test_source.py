"""Cutting a source into parts, and dividing a translation among them."""

import pytest

from bipcat import Content, limits
from bipcat_server.decoding.policy import Frozen
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.models import download
from bipcat_server.models.model import Model
from tests.decoding.text_support import direction, nesting, parse, segment, suggest, translate
from tests.networks import stored_marian
from tests.support import shared

TWO = "Close the window. Then switch off the computer."


def parts(text, way=None):
    return [part.text for part in Source(way or direction(), parse(text)).parts]


def lessons(opened, target):
    text = opened.source.direction.model.vocabulary.text
    return [(part, text(tokens).strip()) for part, tokens in opened.lessons(parse(target))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Dr. Lee, e.g. on Monday. She knows !", ["Ask Dr. Lee, e.g. on Monday.", "She knows!"]),
        ('He said: "Go. Now." Then he left.', ['He said: "Go.', 'Now."', "Then he left."]),
        ("1. Introduction", ["1. Introduction"]),
        ("Name\tAge\nCity", ["Name", "Age", "City"]),
        ("Copy the file\nto the folder.", ["Copy the file to the folder."]),
        ("It gives a #NUM! error.", ["It gives a X1 error."]),
        ("one<1/>two <2>thr</2>ee", ["one two three"]),
        ("DO NOT SEND THE XSLT", ["Do not send the XSLT"]),
    ],
)
def test_the_model_reads_tidy_single_sentences(text, expected):
    assert parts(text) == expected


@pytest.mark.parametrize("unit", ["word ", "so it goes, ", "One more. ", "x", "ab-", "go {a} ", "é😀 no "])
def test_the_longest_source_is_split_and_nothing_is_cut(unit):
    text = "Read " + unit * (limits.SEGMENT_CHARACTERS // len(unit) - 5)
    source = Source(direction(), Content(text))
    assert "".join(passage.text for passage in source.passages).replace(" ", "") == text.replace(" ", "")
    assert max(len(part.tokens) for part in source.parts) < 130


def test_no_sentence_of_a_long_source_is_dropped():
    (target,) = translate([" ".join(f"Room {number} is ready." for number in range(101, 161))], "de")
    assert all(str(number) in target for number in range(101, 161))


@pytest.mark.parametrize(
    "prefix",
    [
        "Fermez la fenêtre. ",
        "Refermez donc bien cette fenêtre. Puis ",
        "Fermez la fenêtre, puis éteignez ",
        "Fermez la fenêtre et éteignez ",
    ],
)
def test_typing_goes_on_into_the_next_sentence_even_if_it_is_joined(prefix):
    rest = suggest(segment(TWO), prefix)
    assert rest.count("ordinateur") == 1
    assert "fenêtre" not in rest and "." not in rest[:-1]


def test_words_added_to_a_sentence_do_not_start_the_next():
    assert suggest(segment(TWO), "Fermez la fenêtre de la ").count(".") == 2


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (
            "Fermez la fenêtre. Éteignez ensuite l’ordinateur.",
            ["Fermez la fenêtre.", "Éteignez ensuite l’ordinateur."],
        ),
        (
            "Fermez la fenêtre, puis éteignez l’ordinateur.",
            ["Fermez la fenêtre,", "puis éteignez l’ordinateur."],
        ),
        ("Fermez la fenêtre et éteignez l’ordinateur.", ["Fermez la fenêtre", "et éteignez l’ordinateur."]),
        ("Voir plus haut", []),
    ],
)
def test_a_translation_teaches_each_part_its_own_text(target, expected):
    assert lessons(segment(TWO), target) == list(enumerate(expected))


def test_lessons_hold_what_the_model_would_have_written():
    assert lessons(segment("Open <1>{name}</1> now."), " Ouvrez <1>{name}</1>\u00a0!") == [
        (0, "Ouvrez X1\u00a0!")
    ]
    assert lessons(segment("See www.a.org/en now."), "Voir www.a.org/fr.") == [(0, "Voir X1.")]
    assert lessons(segment("STOP THE MOTOR", "de"), "DEN MOTOR ANHALTEN") == [(0, "Den Motor anhalten")]


def marian(tmp_path, name, *languages):
    folder = stored_marian(tmp_path / name, shared(f"marian/{name}"))
    return Model(download.fetch(str(folder), "", lambda _: None), threads=1).direction(*languages)


def test_a_marian_vocabulary_gets_stand_ins_for_its_own_holes(tmp_path):
    way = marian(tmp_path, "opus-mt-tc-big-en-pt", "en", "pt")
    text = "Pay €5 to <1>a@b.org</1> if x = 2."
    assert parts(text, way) == ["Pay X1 5 to X2 if x X3 2."]
    opened = Segment(way, Source(way, parse(text)), Frozen())
    assert lessons(opened, "Pague €5 a a@b.org se x = 2.") == [(0, "Pague X1 5 a X2 se x X3 2.")]
    assert nesting(parse(suggest(opened))) == nesting(parse(text))


def test_scripts_without_spaces_are_split_and_divided(tmp_path):
    way = marian(tmp_path, "opus-mt-zh-en", "zh", "en")
    assert parts("打开{name}文件。然后保存！", way) == ["打开X1文件。", "然后保存！"]
    opened = segment(TWO)
    assert lessons(opened, "关闭窗口。然后关闭计算机。") == [(0, "关闭窗口。"), (1, "然后关闭计算机。")]
    assert next(opened.words(Content("关闭窗口。然后"))).part == 1
