"""The memory and the updates, in this process, with the real model."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from bipcat import Content, Settings
from bipcat_server.decoding import batch
from bipcat_server.decoding.source import Source
from bipcat_server.learning import familiarity
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.policy import Learned
from bipcat_server.learning.remembered import read_lessons
from bipcat_server.learning.retrieval import Index
from bipcat_server.learning.state import State
from bipcat_server.learning.updates import Updates
from bipcat_server.learning.vectors import NotFinite
from bipcat_server.store.events import Confirmation, Rating, Trace
from tests.networks import SENTENCES, complete, open_segment, t5


def confirmation(source, target):
    return Confirmation(Content(source), Content(target), "", "", 0, Settings(), True)


def suggest(source, *pairs, language="fr", prefix=""):
    """From the memory alone."""
    direction = t5().direction("en", language)
    memory = Memory(direction)
    for number, pair in enumerate(pairs, 1):
        memory.add(number, confirmation(*pair))
    return complete(open_segment(source, direction, Learned(State(t5().shape), memory, len(pairs))), prefix)


CAR = ("The car is parked outside.", "La guimbarde est garée dehors.")


def test_a_term_is_offered_in_another_sentence_but_not_for_another_word():
    assert "guimbarde" in suggest("They bought a car last year.", CAR)
    assert "guimbarde" not in suggest("The truck is parked outside.", CAR)


@pytest.mark.parametrize(
    ("pair", "source", "wanted", "language"),
    [
        (("The pump is old.", "La manœuvrette est vieille."), "The pump is new.", "manœuvrette", "fr"),
        (
            ("It weighs 5 kg today.", "Il pèse 5\u00a0kg aujourd'hui."),
            "It weighs 8 kg today.",
            "8\u00a0kg",
            "fr",
        ),
        (("The oil is hot.", "Das Ölchen ist heiß."), "The oil is cold.", "Ölchen", "de"),
    ],
)
def test_characters_that_the_model_lacks_are_learned(pair, source, wanted, language):
    assert wanted in suggest(source, pair, language=language)


def test_retrieval_covers_each_rare_word_and_answers_as_of_any_size():
    index = Index()
    texts = [f"Open the main valve {n}." for n in range(30)] + ["A gasket leaks.", "Unrelated words."]
    for text in texts:
        index.add(text)
    everything = np.ones(len(texts), bool)
    assert 30 in index.search("Open the main valve and check the gaskets.", everything, 3)
    assert index.search("gasket", everything[:30], 3) == []
    assert index.search("gasket", np.arange(len(texts)) != 30, 3) == []


def loss(state, source, target):
    network, direction = t5().network, t5().direction("en", "fr")
    (lesson,) = read_lessons(direction, Content(source), Content(target))
    labels = t5().vocabulary.readable(lesson.tokens)
    context = network.encode([lesson.part.tokens], state.adapter)
    probabilities, _ = network.predict(
        context.read(np.array([[0, *labels[:-1]]]), np.zeros(1, np.int64)).states[0]
    )
    return -np.log(probabilities[np.arange(len(labels)), labels]).sum()


def learn(state, event):
    direction = t5().direction("en", "fr")
    memory = Memory(direction)
    if isinstance(event, Confirmation):
        memory.add(1, event)
    return Updates(direction).learn(state, 1, event, memory)


def rating(target, reward):
    tokens, source = (
        t5().vocabulary.target_tokens(" " + target),
        t5().direction("en", "fr").source_tokens(CAR[0]),
    )
    trace = Trace(CAR[0], source, "", (), " " + target, tokens, False, (), ())
    about = vars(confirmation(CAR[0], target))
    return Rating(
        **about, reward=reward, prefix=Content(), model=t5().info.revision, traces=(trace,), temperature=1
    )


def test_a_confirmation_trains_the_adapter_and_leaves_the_old_state_as_it_was():
    first = learn(State(t5().shape), confirmation(*CAR))
    kept = {name: value.copy() for name, value in first.arrays.items()}
    second = learn(first, confirmation(*CAR))
    assert loss(second, *CAR) < loss(first, *CAR) < loss(State(t5().shape), *CAR)
    assert all(np.array_equal(first.arrays[name], value) for name, value in kept.items())


def test_a_rating_moves_actor_and_critic_its_way():
    start = State(t5().shape)
    good, bad = (learn(start, rating(CAR[1], reward)) for reward in (1.0, 0.0))
    assert loss(good, *CAR) < loss(start, *CAR) < loss(bad, *CAR)
    assert bad.arrays["critic"][-1] < 0 < good.arrays["critic"][-1]  # the critic's bias


def test_a_step_that_is_not_finite_is_refused():
    event = confirmation(SENTENCES[0], "Appuyez.")
    with pytest.raises(NotFinite):
        learn(State(t5().shape), replace(event, settings=Settings(confirmation_rate=float("inf"))))


def test_a_term_is_written_once_even_if_the_model_looks_at_its_source_again():
    taught = ("Enter your password to continue.", "Saisissez votre sésame pour continuer.")
    assert suggest("A strong password has at least twelve characters.", taught).count("sésame") == 1


def test_a_term_does_not_fill_in_for_a_word_that_the_model_is_unsure_of():
    taught = ("Press the red button.", "Enfoncez le bouton rouge.")
    assert "Enfoncez" not in suggest("Press Save.", taught, prefix="Appu")


def test_unfamiliar_text_gets_a_milder_adapter_alone_and_in_a_batch():
    direction = t5().direction("en", "fr")
    memory, state = Memory(direction), learn(State(t5().shape), confirmation(*CAR))
    for number in range(1, 6):
        memory.add(
            number, confirmation(f"The car is parked in bay {number}.", f"La voiture est en place {number}.")
        )
    sources = (f"The car is parked in bay {number}." for number in range(1, 6))
    state = replace(state, arrays=state.arrays | familiarity.having_seen(state.arrays, sources))
    policy, texts = Learned(state, memory, 5), ["The car is parked in bay 9.", SENTENCES[7]]
    familiar, other = (open_segment(text, direction, policy) for text in texts)
    assert familiar.decoders[0].adapter is state.adapter
    assert other.decoders[0].adapter is state.mild_adapter
    together = sorted(
        chain.from_iterable(batch.translate(direction, [familiar.source, other.source], policy))
    )
    assert [target.text for _, target in together] == [complete(familiar), complete(other)]


@pytest.mark.parametrize(
    "pairs", [[("Save.", "Garder.")], [CAR, *zip(SENTENCES[:5], SENTENCES[3:], strict=True)]]
)
def test_a_batch_mixes_in_each_segments_own_memory(pairs):
    direction, texts = t5().direction("en", "fr"), ["They bought a car last year.", *SENTENCES]
    memory = Memory(direction)
    for number, pair in enumerate([*pairs, ("The gap.", "L'écart."), ("Rules.", "Règles.")], 1):
        memory.add(number, confirmation(*pair))
    policy = Learned(State(t5().shape), memory, number)
    sources = [Source(direction, Content(text)) for text in texts]
    together = dict(item for done in batch.translate(direction, sources, policy) for item in done)
    alone = [complete(open_segment(text, direction, policy)) for text in texts]
    assert [together[index].text for index in range(len(texts))] == alone


def test_an_expected_confirmation_is_read_once_and_serves_only_when_it_comes(monkeypatch):
    direction, source = t5().direction("en", "fr"), "They bought a car last year."
    memory = Memory(direction)
    memory.add(1, confirmation("Rules.", "Règles."))
    memory.expect(*map(Content, CAR))
    assert "guimbarde" not in complete(open_segment(source, direction, Learned(State(t5().shape), memory, 1)))
    memory.add(2, confirmation(*CAR))
    monkeypatch.delattr("bipcat_server.learning.memory.read_lessons")
    assert "guimbarde" in complete(open_segment(source, direction, Learned(State(t5().shape), memory, 2)))
    assert len(memory.lessons(2)) == 1
