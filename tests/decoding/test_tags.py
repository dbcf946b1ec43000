import random
from itertools import pairwise

import pytest

from bipcat import Code, CodeKind, Content
from tests.decoding.text_support import nesting, parse, segment, show, suggest, translate

SENTENCES = [
    "Press the red button to stop the motor.",
    "Open the file, then copy {name} to the new folder. It takes 15 minutes!",
    " DO NOT TOUCH THE GLASS\n",
    "42 - 7",
]


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        ("Click <1>Save</1> to keep the file.", "fr", "sur <1>Enregistrer</1> pour"),
        ("The <1>employment</1> rate is high.", "fr", "d'<1>emploi</1> est"),
        ("He has a <1>red</1> car.", "fr", "voiture <1>rouge</1>."),
        ("We have closed the <1>window</1>.", "de", "das <1>Fenster</1> geschlossen."),
        ("See the <1>user <2>manual</2> for beginners</1> first.", "fr", "<1><2>manuel</2> d'"),
        ("<1>Warning:</1> the motor is hot.", "de", "<1>Warnung:</1> "),
        (
            "Stop. <1>The motor is hot. Wait ten minutes.</1>",
            "fr",
            ". <1>Le moteur est chaud. Attendez dix minutes.</1>",
        ),
        ("First line.<1/>Second line.", "de", "Erste Zeile.<1/>Zweite Zeile."),
        ("Monday<1/>Tuesday", "fr", "Lundi<1/>Mardi"),
        ("The law<1/> applies to all citizens.", "fr", "La loi<1/> s'applique"),
        ("Text 1<1/>.", "fr", "Texte 1<1/>."),
        ("A link to <1>https://a.org</1> is here.", "fr", " <1>https://a.org</1> "),
        ("<1>Monday\n\x01\n</1>\nTuesday", "fr", "<1>Lundi\n\x01\n</1>\nMardi"),
        ("Yes. <1/> No.", "de", "Ja. <1/> Nein."),
        ("<1>It is cold</1><2>.</2>", "de", "<1>Es ist kalt</1><2>.</2>"),
        ("Page <1/> of <2/>", "de", "Seite <1/> von <2/>"),
        ("  <1> Hello </1>\n", "fr", "  <1> Bonjour </1>\n"),
    ],
)
def test_codes_follow_their_words(source, language, expected):
    assert expected.casefold() in translate([source], language)[0].casefold()


@pytest.mark.parametrize(
    ("prefix", "start"),
    [
        ("Cliquez sur ", "<1>Enregistrer</1> pour"),
        ("Cliquez sur <1>", "Enregistrer</1> pour"),
        ("Cliquez sur <1>Enreg", "istrer</1> pour"),
        ("Cliquez sur <1>Enregistrer", "</1> pour"),
        ("Cliquez sur <1>Enregistrer</1>", " pour"),
        ("<1>Cliquez</1> sur ", "Enregistrer pour"),
    ],
)
def test_typed_codes_stay_put(prefix, start):
    assert suggest(segment("Click <1>Save</1> to keep the file."), prefix).startswith(start)


def test_a_word_takes_the_codes_that_hug_it():
    opened = segment("Click <1>Save</1> to keep the file.")
    content, words, _ = opened.render(Content(), list(opened.words(Content())))
    assert [show(content[word.start : word.end]) for word in words[:3]] == [
        "Cliquez",
        "sur",
        "<1>Enregistrer</1>",
    ]


def with_codes(text, chance):
    units = list(text)
    for number in range(chance.randint(1, 5)):
        start = chance.randint(0, len(units))
        if chance.random() < 0.4:
            units.insert(start, Code(CodeKind.STANDALONE, str(number)))
            continue
        ends = [
            end for end in range(start, len(units) + 1) if nesting(Content(*units[start:end])) is not None
        ]
        units.insert(chance.choice(ends), Code(CodeKind.CLOSE, str(number)))
        units.insert(start, Code(CodeKind.OPEN, str(number)))
    return Content(*units)


@pytest.mark.parametrize("seed", range(40))
def test_each_code_comes_once_and_pairs_nest_as_in_the_source(seed):
    chance = random.Random(seed)
    source = with_codes(chance.choice(SENTENCES), chance)
    opened = segment(show(source))
    whole = parse(suggest(opened))
    assert show(whole) == translate([show(source)])[0]
    for prefix in [
        Content(),
        *(whole[: chance.randint(0, len(whole))] + extra for extra in ("", "", " la ")),
    ]:
        words = list(opened.words(prefix))
        steps = [opened.render(prefix, words[:count]).content for count in range(len(words) + 1)]
        assert all(longer.startswith(shorter) for shorter, longer in pairwise(steps))
        assert nesting(prefix + steps[-1]) == nesting(source), show(prefix + steps[-1])


@pytest.mark.parametrize("seed", range(15))
def test_codes_in_any_disorder_come_once(seed):
    chance = random.Random(seed)
    codes = [Code(kind, name) for kind in CodeKind for name in "123"]
    units = list(SENTENCES[seed % 2])
    for code in (used := chance.sample(codes, 6)):
        units.insert(chance.randint(0, len(units)), code)
    prefix = show(Content("Le ", *chance.sample(used, seed % 4)))
    target = parse(prefix + suggest(segment(show(Content(*units))), prefix))
    assert sorted(target.codes, key=codes.index) == sorted(used, key=codes.index)
