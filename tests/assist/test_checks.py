import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bipcat import Code, CodeKind, Content, Term
from bipcat.pairs import read_pairs
from bipcat_desktop.assist import Checker, Consistency, Glossary, Kind, Speller, dictionary_folder
from bipcat_desktop.documents import Segment, State
from tests.support import shared

OPEN, CLOSE = Code(CodeKind.OPEN, "1"), Code(CodeKind.CLOSE, "1")
TERMS = [Term("spreadsheet", "feuille de calcul"), Term("cell", "cellule"), Term("cell", "case")]


def kinds(source, target):
    checker = Checker("en", "fr", Glossary("en", "fr", TERMS))
    return [finding.kind for finding in checker.check(Content(source), Content(target))]


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("Pay 1,234.50 or .5%.", "Payez 1\u202f234,5 ou 0,5\xa0%."),
        ("On 03/04/2020 at 10:30", "Le 4.3.2020 à 10 h 30"),
        ("Come at 3 pm", "Venez à 15 h"),
        ("Rows 1,2 and 3", "Lignes 1, 2 et 3"),
        ("Take 2 tablets for ten days", "Prenez deux comprimés pendant 10 jours"),
        ("Room 42", "Salle ٤٢"),
        ("%s has %d files", "%2$d fichiers chez %1$s"),
        ("Save 20% during {month}", "20 % d'économie en {month}"),
        ("See https://example.org/a.", "Voir https://example.org/a\xa0!"),
        ("Open spreadsheets", "Ouvrez les feuilles de calcul"),
        ("A cell", "Une case"),
        ("Visual Studio Code", "Visual Studio Code"),
        ("=SUM(A1:A3)", "=SUM(A1:A3)"),
        ("Two  spaces ", "Deux  espaces "),
        ("Not begun: 5", ""),
        (Content(OPEN, "Red", CLOSE, " car"), Content("Voiture ", OPEN, "rouge", CLOSE)),
    ],
)
def test_a_sound_translation_passes(source, target):
    assert kinds(source, target) == []


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [
        ("Take 1.5 mg", "Prenez 15 mg", Kind.NUMBERS),
        ("Take 0.05 mg", "Prenez 0,5 mg", Kind.NUMBERS),
        ("Take 1.5 mg", "Prenez 5,1 mg", Kind.NUMBERS),
        ("Pay 10,000", "Payez 1 000", Kind.NUMBERS),
        ("Take 2 tablets", "Prenez des comprimés", Kind.NUMBERS),
        ("Take 1 tablet a day", "Prenez 7 comprimés en un jour", Kind.NUMBERS),
        ("Take 1 tablet", "Prenez uniquement des comprimés", Kind.NUMBERS),
        ("Store at -20 °C", "Conservez à 20 °C", Kind.NUMBERS),
        ("Hello {name}", "Bonjour {nom}", Kind.PLACEHOLDERS),
        ("%d files", "Des fichiers", Kind.PLACEHOLDERS),
        ("Write to a@example.org", "Écrivez à b@example.org", Kind.PLACEHOLDERS),
        ("Open the spreadsheet", "Ouvrez le tableur", Kind.GLOSSARY),
        ("Go on", "Allez  y", Kind.SPACING),
        ("Go on", "Allez ", Kind.SPACING),
        ("Go on ", "Allez", Kind.SPACING),
        ("Yes, go", "Oui , allez", Kind.SPACING),
        ("Open the file.", "Open the file.", Kind.UNTRANSLATED),
        (Content(OPEN, "Red", CLOSE), Content(OPEN, "Rouge"), Kind.TAGS),
        (Content(OPEN, "Red", CLOSE), Content(OPEN, CLOSE), Kind.UNTRANSLATED),
    ],
)
def test_a_fault_is_found(source, target, kind):
    assert set(kinds(source, target)) == {kind}


def test_spelling_marks_the_word_and_spares_names_and_accepted_words(own_home):
    (dictionary_folder() / "xx_XX.aff").write_text("SET UTF-8\nTRY ceu\n")
    (dictionary_folder() / "xx_XX.dic").write_text("3\nouvrez\nl'écran\nchez\n", encoding="utf-8")
    words, speller = set(), Speller.find("xx")
    checker = Checker("en", "xx", speller=speller, words=words)
    source, target = (
        Content(OPEN, "Open", CLOSE, " foobar"),
        Content(OPEN, "Ou", CLOSE, "vrez l’écran foobar chz Dupont"),
    )
    [finding] = checker.check(source, target)
    assert target[slice(*finding.span)].text == "chz"
    assert speller.suggest("chz") == ["chez"]
    words.add("chz")
    assert checker.check(source, target) == []
    assert Speller.find("zz") is None


def test_one_source_translated_two_ways():
    targets = ["Ouvrir", "Ouvrez", "", "Ouvrir"]
    segments = [
        Segment(str(n), Content("Open"), Content(target), State.DRAFT, locked=n == 3)
        for n, target in enumerate(targets)
    ]
    assert [[each.message for each in found] for found in Checker("en", "fr").check_all(segments)] == [
        ["Segment 2 translates the same source as “Ouvrez”"],
        ["Segment 1 translates the same source as “Ouvrir”"],
        [],
        [],
    ]
    consistency = Consistency(segments)
    consistency.update(1, Content("Open"), Content("Ouvrir"))
    assert consistency.check(0) == consistency.check(1) == []


CONTENTS = st.lists(st.text("ab1 0.,-%{}'é٤²\n", max_size=8) | st.sampled_from([OPEN, CLOSE]), max_size=5)


@settings(derandomize=True, deadline=None)
@given(CONTENTS, CONTENTS)
def test_spans_lie_in_the_target_and_a_copy_has_all_its_numbers_and_placeholders(source, target):
    source, target = Content(*source), Content(*target)
    for finding in Checker("en", "fr").check(source, target):
        assert finding.span is None or 0 <= finding.span.start < finding.span.end <= len(target)
    assert not {Kind.NUMBERS, Kind.PLACEHOLDERS, Kind.SPACING} & set(kinds(source, source))


@pytest.mark.parametrize("name", ["calc.en-fr.test", "calc.en-de.test", "ntrex.en-fr", "ntrex.en-de"])
def test_published_translations_raise_few_alarms_and_a_changed_digit_does(name):
    pairs = read_pairs(shared(f"corpora/{name}.tsv"))
    checker, rng = Checker("en", name.partition("-")[2][:2]), random.Random(0)
    sound = [pair for pair in pairs if not checker.check(Content(pair.source), Content(pair.target))]
    assert len(sound) > 0.97 * len(pairs)
    caught = []
    for source, target, *_ in sound:
        if numbers := [n for n in re.finditer(r"\d+", target) if n[0] in re.findall(r"\d+", source)]:
            at = rng.choice(numbers).start()
            changed = f"{target[:at]}{(int(target[at]) + 3) % 10}{target[at + 1 :]}"
            caught.append(bool(checker.check(Content(source), Content(changed))))
    assert sum(caught) > 0.9 * len(caught)


@pytest.mark.parametrize(
    ("language", "text", "wrong"),
    [
        ("fr-CA", "Qu’est-ce qu'aujourd’hui on choisit dnas la fenêtre, c.-à-d. etc. ?", "dnas"),
        ("de", "Die Tilgungsanteile bzw. E-Mails stehen in der Tabele.", "Tabele"),
    ],
)
def test_the_systems_dictionaries(language, text, wrong):
    speller = Speller.find(language) or pytest.skip(f"no {language} dictionary")
    findings = Checker("en", language, speller=speller).check(Content("Text"), Content(text))
    assert [text[slice(*finding.span)] for finding in findings if finding.kind is Kind.SPELLING] == [wrong]
