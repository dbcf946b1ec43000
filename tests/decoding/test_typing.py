"""Completing typed prefixes with the real model."""

import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from bipcat import Content
from bipcat_server.decoding import batch
from bipcat_server.decoding.policy import Distribution, Frozen
from bipcat_server.decoding.sampling import Sampling
from bipcat_server.decoding.source import Source
from tests.decoding import text_support
from tests.networks import SENTENCES, complete, open_segment, t5

REFERENCES = {
    SENTENCES[1]: "Il faut arrêter la pompe avant de remplacer le filtre.",
    SENTENCES[2]: "Si le témoin reste allumé plus de 10\u00a0secondes, contactez le centre d’assistance.",
    SENTENCES[6]: "Sélectionnez les cellules à copier, puis choisissez leur cœur de cible.",
}


def passes(segment):
    return sum(decoder.passes for decoder in segment.decoders)


def test_typing_what_was_suggested_changes_nothing_and_costs_no_pass():
    segment = open_segment(SENTENCES[1])
    whole, before = complete(segment), passes(segment)
    assert all(whole[:size] + complete(segment, whole[:size]) == whole for size in range(len(whole) + 1))
    assert passes(segment) == before


@pytest.mark.parametrize(
    ("prefix", "start"), [("Appu", "yez sur"), ("Cli", "quez sur"), ("Cliquez sur Enregi", "strer")]
)
def test_a_prefix_may_end_inside_a_word(prefix, start):
    assert complete(open_segment("Press Save to keep your work."), prefix).startswith(start)


def test_a_character_that_the_model_lacks_may_be_typed():
    assert complete(open_segment("The heart of the city."), "Le cœ").startswith("ur de la ville")


@pytest.mark.parametrize(("source", "reference"), REFERENCES.items())
def test_a_suggestion_depends_on_neither_drafts_nor_the_route_to_its_prefix(source, reference):
    sizes = random.Random(0).sample(range(len(reference)), 12)
    travelled, drafted, plain = open_segment(source), 0, 0
    for size in sizes:
        fresh = open_segment(source)
        fresh.decoders[0].drafts.enabled = False
        before = passes(travelled)
        assert complete(travelled, reference[:size]) == complete(fresh, reference[:size])
        drafted, plain = drafted + passes(travelled) - before, plain + passes(fresh)
    assert drafted < 0.75 * plain


@pytest.mark.parametrize(("source", "reference"), REFERENCES.items())
def test_pieces_start_the_first_word_a_pass_sooner_and_change_nothing(source, reference):
    eager, plain, sooner = open_segment(source), open_segment(source), 0
    for size in random.Random(1).sample(range(len(reference)), 8):
        prefix = Content(reference[:size])
        timed = [(word, passes(eager)) for word in eager.words(prefix, pieces=True)]
        assert [word for word, _ in timed if word.whole] == list(plain.words(prefix))
        first, when = next((word, when) for word, when in timed if word.whole and (word.text or word.last))
        begun = [(word.text, at) for word, at in timed if not word.whole]
        assert all(first.text.startswith(text) and at < when for text, at in begun)
        sooner += first.text in dict(begun)
    assert sooner >= 3


def test_a_letter_that_leaves_the_suggestion_finds_its_piece_without_a_pass():
    segment, prefix = open_segment(SENTENCES[1]), Content("La pompe doit être mi")
    assert complete(segment).startswith("La pompe doit être ")
    assert not complete(segment).startswith(prefix.text)
    before = passes(segment)
    assert next(segment.words(prefix, pieces=True)).text
    assert passes(segment) == before


@pytest.mark.parametrize(("source", "reference"), REFERENCES.items())
def test_foreseeing_changes_no_suggestion_even_if_it_is_cut_short(source, reference):
    ready, plain, chance = open_segment(source), open_segment(source), random.Random(2)
    for size in sorted(chance.sample(range(len(reference)), 3)):
        assert list(ready.words(Content(reference[:size]))) == list(plain.words(Content(reference[:size])))
        list(islice(ready.foresee(), chance.randrange(1, 40)))


def test_a_likely_deviation_is_foreseen():
    segment = open_segment(SENTENCES[4])
    prefix = Content(open_segment(SENTENCES[4]).alternatives(Content("Le "), 2)[1] + " ")
    complete(segment, "Le ")
    list(segment.foresee())
    before = passes(segment)
    assert next(segment.words(Content("Le ") + prefix)).text
    assert passes(segment) == before


def test_no_piece_shows_a_stand_in_a_rejected_word_or_a_word_without_its_codes():
    def pieces(opened, prefix=""):
        return [word.text for word in opened.words(Content(prefix), pieces=True) if not word.whole]

    assert "X" not in pieces(text_support.segment("Go to https://example.org/a now."), "Allez sur ")
    assert not pieces(text_support.segment("<1>The pump</1> is off."))
    segment = open_segment(SENTENCES[1])
    segment.reject(next(segment.words(Content())))
    segment.use(Frozen())
    assert not pieces(segment)


def test_a_batch_gives_each_segment_what_it_would_get_alone():
    direction, texts = t5().direction("en", "fr"), [*SENTENCES, "", " ".join(SENTENCES)]
    sources = [Source(direction, Content(text)) for text in texts]
    together = dict(item for done in batch.translate(direction, sources, Frozen()) for item in done)
    assert [together[index].text for index in range(len(texts))] == [
        complete(open_segment(text)) for text in texts
    ]


def test_batches_side_by_side_give_the_same_and_stop_when_abandoned(monkeypatch):
    direction, steps = t5().direction("en", "fr"), []
    sources = [Source(direction, Content(text)) for text in SENTENCES]
    expected = dict(item for done in batch.translate(direction, sources, Frozen()) for item in done)
    monkeypatch.setattr(batch, "_BATCH_SIZE", 1)
    monkeypatch.setattr(t5().network, "lanes", lambda: (t5().network, 2))
    batches = batch.translate(direction, sources, Frozen(), lambda: steps.append(0))
    assert dict(item for done in batches for item in done) == expected
    whole = len(steps)
    batches = batch.translate(direction, sources, Frozen(), lambda: steps.append(0))
    next(batches)
    batches.close()
    assert len(steps) - whole < 0.7 * whole


def test_alternatives_differ_and_start_with_the_suggestion():
    segment = open_segment(SENTENCES[1])
    words = segment.alternatives(Content("La pompe "), 4)
    assert len(set(words)) == 4
    assert complete(segment, "La pompe ").split()[0] == words[0]


def test_a_rejected_word_is_not_suggested_again():
    segment = open_segment(SENTENCES[1])
    words = list(segment.words(Content()))
    segment.reject(words[2])
    again = [word.text for word in segment.words(Content())]
    assert again[:2] == [word.text for word in words[:2]]
    assert again[2] != words[2].text


def test_a_sample_goes_on_from_kept_words_without_changing_them():
    segment = open_segment(SENTENCES[4])
    kept = list(segment.words(Content()))[:3]
    samples = [
        list(segment.words_after(kept[-1], Sampling(np.random.default_rng(seed)))) for seed in range(5)
    ]
    assert all(
        sample[0].before == kept[-1].path and sample[0].text[0] == " " and sample[-1].last
        for sample in samples
    )
    assert len({tuple(word.text for word in sample) for sample in samples}) > 1


@pytest.mark.parametrize("seed", range(10))
def test_a_revised_distribution_equals_the_dense_mixture(seed):
    generator = np.random.default_rng(seed)
    expected = np.append(generator.dirichlet(np.ones(8)), [0, 0])
    distribution = Distribution(expected[:8].astype(np.float32), -sum(expected[:8] * np.log(expected[:8])))
    for _ in range(3):
        scale, *masses = generator.dirichlet(np.ones(4))
        tokens = generator.choice(10, 3, replace=False).tolist()
        distribution.revise(scale, dict(zip(tokens, masses, strict=True)))
        expected *= scale
        expected[tokens] += masses
    assert [distribution.probability(token) for token in range(10)] == pytest.approx(expected, abs=1e-6)
    assert distribution.entropy == pytest.approx(-sum(p * np.log(p) for p in expected if p), abs=1e-5)
    assert distribution.best().token == expected.argmax()


@pytest.mark.parametrize("temperature", [0.7, 1.0])
def test_tokens_are_drawn_as_often_as_the_tempered_distribution_says(temperature):
    dense = np.zeros(1000, np.float32)
    dense[[3, 255, 256, 999]] = 0.4, 0.3, 0.2, 0.1
    distribution = Distribution(dense, 0.0)
    distribution.revise(0.6, {255: 0.1, 5000: 0.3})
    distribution.ban(3)
    sampling = Sampling(np.random.default_rng(0), temperature)
    drawn = Counter(sampling.token(distribution) for _ in range(4000))
    weights = {
        token: p ** (1 / temperature) for token, p in {255: 0.28, 256: 0.12, 999: 0.06, 5000: 0.3}.items()
    }
    expected = {token: weight / sum(weights.values()) for token, weight in weights.items()}
    assert {token: count / 4000 for token, count in drawn.items()} == pytest.approx(expected, abs=0.025)


def test_a_sample_does_not_depend_on_drafts():
    drafted, plain = open_segment(SENTENCES[4]), open_segment(SENTENCES[4])
    plain.decoders[0].drafts.enabled = False
    for seed in range(3):
        one, other = (
            list(segment.words(Content(), Sampling(np.random.default_rng(seed))))
            for segment in (drafted, plain)
        )
        assert one == other
    assert passes(drafted) < passes(plain)
