"""The rules against a memory that proposes what it should not, and one that proposes a client's style."""

import pytest

from bipcat_server.decoding.policy import Frozen, Reviser
from tests.decoding.text_support import direction, segment, suggest


class Proposing(Frozen, Reviser):
    """Gives one translation a share of the probability, as a profile's memory does."""

    def __init__(self, text, share):
        vocabulary = direction().model.vocabulary
        self._tokens, self._share = (*vocabulary.target_tokens(" " + text), vocabulary.end), share

    def revisers(self, part):
        return [self]

    def __call__(self, paths, steps, distributions):
        for path, distribution in zip(paths, distributions, strict=True):
            if self._tokens[: len(path)] == path:
                distribution.revise(1 - self._share, {self._tokens[len(path)]: self._share})


def proposed(source, text, share=0.9):
    return suggest(segment(source, policy=Proposing(text, share)))


@pytest.mark.parametrize(
    "text",
    ['Est-ce "juste"?', "Est-ce «\u202fjuste\u202f»\u202f?", "Est-ce l’idée juste ?", "Le coeur est juste!"],
)
def test_a_clients_punctuation_is_not_mended(text):
    assert proposed('Is it "right"?', text) == text


def test_another_segments_number_is_not_taken_over():
    assert proposed("Wait 20 minutes.", "Attendez 15 minutes.") == "Attendez 20 minutes."


def test_another_segments_stand_in_is_not_shown():
    assert "X" not in proposed("Open the folder.", "Ouvrez X1.")


@pytest.mark.parametrize(
    ("source", "kept"), [("Open the folder {name}.", "{name}"), ("Open folder number 4711.", "4711")]
)
def test_a_sentence_does_not_end_without_its_literals_and_numbers(source, kept):
    assert kept in proposed(source, "Ouvrez le dossier.")


def test_a_loop_is_broken():
    assert proposed("The standard is met.", "La norme " + "de la norme " * 9).count("de la norme") <= 2


def test_a_source_that_repeats_itself_may_be_followed():
    assert proposed("Yes, yes, yes, yes, yes.", "Oui, oui, oui, oui, oui.") == "Oui, oui, oui, oui, oui."
