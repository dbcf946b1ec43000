"""Brackets that were never opened, and runs of marks that the source has nothing like."""

import pytest

from bipcat_server.decoding.marks import last_closer, runs_on


@pytest.mark.parametrize(
    ("before", "piece", "source", "wrong"),
    [
        ("PRIX (taux [; base", "]", "PRICE(Rate [; Basis])", False),
        ("PRIX (taux [; base]", ")", "PRICE(Rate [; Basis])", False),
        ("PRIX (taux [; base]", "]", "PRICE(Rate [; Basis])", True),
        ("a", ")", "a) Open the lid.", False),
        ("a", ")", "a）打开", False),
        ("Il a dit « oui » !", " »", 'He said "yes"!', False),
        ('Fin.*"*', '"', "The end.", True),
        ("Fin . . . .", " Voir", "The end.", False),
        ("Nom " + "." * 12, ".", "Name " + "." * 20, False),
    ],
)
def test_marks_may_not_run_on(before, piece, source, wrong):
    assert runs_on(before + piece, piece, source) == wrong


@pytest.mark.parametrize(
    ("text", "closer"),
    [
        ("PRIX (taux", None),
        ("PRIX (taux [; base", "]"),
        ("PRIX (taux [; base]", ")"),
        ("PRIX (taux [; base])", ""),
    ],
)
def test_a_text_is_wound_up_only_after_the_last_bracket_of_a_source_that_ends_in_one(text, closer):
    assert last_closer(text, "PRICE(Rate [; Basis])") == closer
    assert last_closer(text, "PRICE(Rate [; Basis]) is a function.") is None
