"""Brackets that were never opened, and runs of marks that the source has nothing like."""

import pytest

from bipcat_server.decoding.marks import runs_on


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
