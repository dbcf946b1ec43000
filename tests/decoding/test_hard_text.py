import random
from pathlib import Path

import numpy as np
import pytest

from bipcat import Content
from bipcat_server.decoding.sampling import Sampling
from tests.decoding.text_support import lost, parse, rows, segment, suggest, translate
from tests.support import shared


@pytest.mark.parametrize("language", ["fr", "de"])
@pytest.mark.parametrize(
    "path",
    [lambda: shared("hard-segments.tsv"), lambda: Path(__file__).with_name("hard.tsv")],
    ids=["shared", "own"],
)
def test_what_must_survive_does(path, language):
    cases = rows(path())
    targets = translate([source for source, _ in cases], language)
    missing = {text for case, target in zip(cases, targets, strict=True) for text in lost(*case, target)}
    assert missing <= {"Kraków"}  # the model gives the city its French and German names


@pytest.mark.parametrize(
    "text", ["", " \n", "3.5 kg", "<1>42</1><2/>", "{0}: %s", "USB", "A1", "(b)", "👍👍"]
)
def test_text_with_nothing_to_translate_is_copied(text):
    assert translate([text]) == [text]
    assert not segment(text).source.parts


def test_a_copy_gives_way_to_the_translator():
    opened = segment("<1>666.67</1>")
    assert [suggest(opened, prefix) for prefix in ("<1>666", "<1>666,67")] == [".67</1>", "</1>"]


@pytest.mark.parametrize("language", ["fr", "de"])
def test_long_numbers_and_units_are_not_spoiled(language):
    price, share = translate(
        ["The price is 1,234,567.89 dollars.", "100% of users pay $5.99 or 1,250.50 euros."], language
    )
    assert "".join(filter(str.isdigit, price)) == "123456789"
    assert "%" in share and "$" in share


def test_capitals_are_translated_and_stay_capitals():
    assert translate(["CLOSE THE DOOR"]) == [translate(["Close the door"])[0].upper()]
    assert suggest(segment("CLOSE THE DOOR", "de"), "BITTE DIE T").startswith("ÜR")


def test_white_space_is_kept_round_and_between_sentences():
    assert translate(["\t Yes.  No.\r\nYes. \n"], "de") == ["\t Ja.  Nein.\r\nJa. \n"]


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        ("Are you sure?", "fr", "\u00a0?"),
        ("Are you sure?", "fr-CA", "sûr?"),
        ("Are you sure ?", "de", "sicher?"),
        ('The "green" light is on.', "de", "„grüne“"),
        ('Open the "File" menu.', "fr", "«\u00a0"),
        ('Enter =SUM(A1; "x") here.', "fr", '(A1; "x")'),
        ("Ok", "fr", "Ok"),
        ("Please wait…", "de", "…"),
        ("Change the settings.", "de", "Ändern"),
        ("Open the file.", "de", "Öffnen"),
        ("Doctors and oil.", "de", "Ärzte und Öl"),
        ("From 2010, the office is closed.", "fr", "À partir de"),
        ("She is naïve about it.", "fr", "naïve"),
        ("Christmas in Israel.", "fr", "Noël en Israël"),
        ("The heart of the city.", "fr", "cœur"),
    ],
)
def test_punctuation_and_letters_are_the_target_languages(source, language, expected):
    assert expected in translate([source], language)[0]


WORDS = 'the|File|OPEN|X1|X|7|1,5|%|%s|{a}|"|(|)|.|!|:|…|é|Ł|😀|東京|。|a@b.co|<1>|</1>|<2/>|ß|İ'
PIECES = [*WORDS.split("|"), *"\n\u00a0\u0301\u200b\0", *" " * 12]


@pytest.mark.parametrize("seed", range(60))
def test_any_source_and_prefix_give_a_sound_suggestion(seed):
    chance = random.Random(seed)
    source, typed = ("".join(chance.choices(PIECES, k=chance.randint(0, size))) for size in (14, 8))
    opened = segment(source, chance.choice(["fr", "de"]))
    for prefix in (Content(), parse(typed)):
        for words in (opened.words(prefix), opened.words(prefix, Sampling(np.random.default_rng(seed)))):
            content, spans, origins = opened.render(prefix, list(words))
            assert len(spans) == len(origins) and all(
                0 <= start < end <= len(content) for start, end, _ in spans
            )
            assert set(opened.source.content.codes) <= set((prefix + content).codes)
            assert max(content.text, default="") < "\U0010f000" and "<unk>" not in content.text
        opened.alternatives(prefix, 2)
        opened.lessons(prefix)
