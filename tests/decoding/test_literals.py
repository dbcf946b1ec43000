import pytest

from bipcat_server.decoding import literals
from tests.decoding.text_support import direction, segment, suggest, translate


def found(text):
    return [text[start:end] for start, end in literals.find(direction().model.vocabulary, text)]


@pytest.mark.parametrize(
    "literal",
    [
        *"https://a.org/b_(c)?d=1#e www.a.org/b jo.b+x@mail.a.org /etc/hosts ../a/b.txt notes.md src/main.py".split(),  # noqa: SIM905
        *"%s %5.2f %(n)d %2$@ %1 %PATH% {0} {} {a:>4} ${HOME} $name {{a.b}} &amp; <br/> max_size getName()".split(),  # noqa: SIM905
        *"--dry-run @anna 10.0.0.1 v2.1.0 2024-03-15 AB-12345-C 0xFF00 9f86d081 Dvořák 👩‍👩‍👧 🇫🇷 m³ ½ ____".split(),  # noqa: SIM905
        r"C:\Program Files\My App\a.exe",
        r"\\host\share",
        '<a href="/x y">',
        "{{ user name }}",
        "+1 (555) 010-9999",
    ],
)
def test_a_literal_is_found_whole_and_without_the_punctuation_round_it(literal):
    assert found(f"See {literal}, or ({literal}) and {literal}.") == [literal] * 3


@pytest.mark.parametrize(
    "text",
    [
        "It is 5% off, i.e. 1,250.50 or 1.000.000.",
        "Say yes/no at 9 a.m. in the U.S.",
        "A well-known café “costs” €5 – really…",
        "COVID-19 is 100% real",
    ],
)
def test_ordinary_text_has_none(text):
    assert found(text) == []


@pytest.mark.parametrize("language", ["fr", "de"])
def test_placeholders_that_are_filled_in_order_keep_it(language):
    for target in translate(
        ["%s's %d files were lost.", "The %s %d error is new.", "In %s, open the %d menu."], language
    ):
        assert target.count("%s") == target.count("%d") == 1
        assert target.index("%s") < target.index("%d")


def test_a_literal_that_is_half_typed_is_finished():
    opened = segment("Download it from https://example.org/get?v=2 today.")
    whole = suggest(opened)
    assert all(whole[:size] + suggest(opened, whole[:size]) == whole for size in range(len(whole)))
    rest = suggest(opened, "Sur https://exa")
    assert rest.startswith("mple.org/get?v=2") and "http" not in rest


def test_a_word_that_starts_like_a_literal_is_not_taken_for_it():
    assert suggest(segment("Contact us at contact@example.org."), "Veuillez nous cont").startswith("acter")


@pytest.mark.parametrize(
    ("source", "prefix", "replaced"),
    [
        ("Go to https://example.org/en for help.", "Allez sur https://example.org/fr ", "/en"),
        ("The total is 666.67 this month.", "Le total est de 666,67 ", "666"),
        ("Wait 150 days before you call.", "Attendez cinq mois ", "150"),
        ("Łukasz signed the contract.", "Lucas a ", "Łukasz"),
        ("See you 👍 tomorrow!", "À demain !", "👍"),
    ],
)
def test_what_the_translator_types_instead_wins(source, prefix, replaced):
    assert replaced not in suggest(segment(source), prefix)


def test_text_that_looks_like_a_stand_in_is_left_alone():
    (target,) = translate(["The X1 model replaces {old}."])
    assert target.count("X1") == target.count("{old}") == 1
