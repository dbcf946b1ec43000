"""The LSTM against the equations written out in NumPy, its tokeniser, and its critic."""

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from bipcat_server.learning import critic
from bipcat_server.learning.state import State, adapter_layout
from bipcat_server.learning.vectors import Vector
from bipcat_server.models import download
from bipcat_server.models.model import Model
from bipcat_server.pretraining import corpus, run
from bipcat_server.pretraining.folder import Folder
from bipcat_server.pretraining.recipe import Recipe
from tests.pretraining import toy

SOURCES, INPUTS = [[9, 30, 41, 7, 1], [12, 1]], [[0, 20, 33, 8], [0, 50, 6, 6]]


@pytest.fixture(scope="module", params=[False, True], ids=["paper", "shortcut"])
def model(request, tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("lstm"))
    recipe = Recipe(24, 500, 50, 32, 0.02, 1, 0.0, annealed=False, shortcut=request.param)
    run.pretrain(folder, *corpus.hold_out(toy.TRAINING[:300]), ("en", "fr"), recipe, "cpu")
    return Model(download.find(str(folder.path)))


def random_adapter(shape):
    random = np.random.default_rng(0)
    return {
        name: random.standard_normal(size, np.float32) / 8 for name, size in adapter_layout(shape).items()
    }


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum()


def by_the_equations(model, source, inputs, adapter):
    """The next-token distribution after each input."""
    stored, width = safetensors.numpy.load_file(model.folder / "model.safetensors"), model.shape.width

    def linear(name, x):
        low = x @ adapter[f"{name}.down"] @ adapter[f"{name}.up"] if adapter else 0
        return stored[f"{name}.weight"] @ x + stored.get(f"{name}.bias", 0) + low

    def step(stack, x, h, c):
        gates = linear(f"{stack}.in", x) + linear(f"{stack}.carry", h)
        i, f, _, o = np.split(1 / (1 + np.exp(-gates)), 4)
        c = f * c + i * np.tanh(np.split(gates, 4)[2])
        return o * np.tanh(c), c

    embedding = stored["output.weight"].astype(np.float64) * width**0.5
    h = c = np.zeros(width)
    values = []
    for token in source:
        h, c = step("encoder", embedding[token], h, c)
        values.append(h + model.shape.shortcut * embedding[token])
    c, scale = h, width**-0.5 if model.shape.shortcut else 1
    for token in inputs:
        h, c = step("decoder", embedding[token], h, c)
        weights = softmax(np.array([scale * h @ linear("attention", value) for value in values]))
        state = np.tanh(linear("combine", np.concatenate([weights @ values, h])))
        logits = stored["output.weight"] @ state + stored["output.bias"]
        logits[model.vocabulary.never] = -np.inf
        yield softmax(logits)


@pytest.mark.parametrize("adapted", [False, True])
def test_decoding_and_learning_follow_the_equations_in_a_padded_batch(model, adapted):
    network, adapter = model.network, random_adapter(model.shape) if adapted else {}
    decoded = network.encode(SOURCES, adapter).read(np.array(INPUTS), np.zeros(2, np.int64)).states
    learned = model.trainable.forward(
        SOURCES, INPUTS, {n: torch.tensor(v) for n, v in adapter.items()}
    ).states
    for row in range(2):
        expected = list(by_the_equations(model, SOURCES[row], INPUTS[row], adapter))
        for states in (decoded[row], learned[row].numpy()):
            np.testing.assert_allclose(network.predict(states)[0], expected, atol=1e-5)


def test_a_context_rewinds_and_narrows(model):
    whole = model.network.encode(SOURCES, {}).read(np.array(INPUTS), np.zeros(2, np.int64)).states
    context = model.network.encode(SOURCES, {})
    context.read(np.array([[0, 20, 5] * 9, [0, 5, 5] * 9]), np.zeros(2, np.int64))
    again = context.read(np.array([[33], [50]]), np.array([2, 1])).states
    np.testing.assert_allclose(again[:, 0], whole[[0, 1], [2, 1]], atol=1e-5)
    context.keep(np.array([1]))
    np.testing.assert_allclose(
        context.read(np.array([[6, 6]]), np.array([2])).states[0], whole[1, 2:], atol=1e-5
    )


def test_frequent_moses_words_are_whole_tokens(model):
    vocabulary = model.vocabulary
    pieces = map(vocabulary.piece, vocabulary.target_tokens(" L'enfant lave un tapis, aujourd'hui."))
    assert list(pieces) == [" L'", "enfant", " lave", " un", " tapis", ",", " aujourd'", "hui", "."]
    assert vocabulary.source_tokens("BASKET  Bicycle") == vocabulary.source_tokens("basket bicycle")


@settings(derandomize=True, deadline=None, max_examples=150)
@given(text=st.text(st.sampled_from("l'a.É ,\u00a0\u202f\t\x07▁&<9") | st.characters(codec="utf-8")))
def test_target_tokens_spell_any_text_exactly(model, text):
    tokens = model.vocabulary.target_tokens(text)
    assert model.vocabulary.text(tokens) == text
    assert model.vocabulary.unknown not in tokens


def test_the_critic_learns_from_the_tokens_without_the_actor(model):
    shape, state = model.shape, State(model.shape)

    def values(judge):
        return [critic.values(shape, judge.parts, source, INPUTS[0], None) for source in SOURCES]

    for number in range(60):
        judge = Vector(state, "critic", critic.layout(shape), torch.device("cpu"))
        good, bad = values(judge)
        assert number or not (good.any() or bad.any())
        ((good - 0.3).square() + (bad + 0.3).square()).sum().backward()
        state = State(shape, number, state.arrays | judge.stepped(2e-3))
    assert good.min() > 0.2
    assert bad.max() < -0.2
