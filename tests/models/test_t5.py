"""Our T5 against transformers', on the real weights."""

from dataclasses import replace
from functools import cache
from itertools import pairwise, takewhile

import numpy as np
import pytest
import sacrebleu
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, T5ForConditionalGeneration

from bipcat.pairs import read_pairs
from bipcat_server.learning.state import State, adapter_layout, unflatten
from bipcat_server.models.graph import quantised, write_products
from bipcat_server.models.inputs import padded
from bipcat_server.models.int8 import open_graph
from tests.networks import SENTENCES, t5
from tests.support import shared

LONGEST = 160


@cache
def float32():
    return t5().eager("float32")


def greedy(network, sources):
    """Plain greedy decoding, in batches of like length."""
    results = [None] * len(sources)
    order = sorted(range(len(sources)), key=lambda index: len(sources[index]))
    for first in range(0, len(order), 25):
        rows = order[first : first + 25]
        context, paths = network.encode([sources[row] for row in rows], {}), [[0] for _ in rows]
        while rows:
            states = context.read(
                np.array([p[-1:] for p in paths]), np.full(len(rows), len(paths[0]) - 1)
            ).states
            for row, path, token in zip(rows, paths, network.predict(states[:, 0])[0].argmax(1), strict=True):
                path.append(int(token))
                results[row] = path[1:]
            going = [i for i, path in enumerate(paths) if path[-1] != 1 and len(path) <= LONGEST]
            if going and len(going) < len(rows):
                context.keep(np.array(going))
            rows, paths = [rows[i] for i in going], [paths[i] for i in going]
    return results


def greedy_in_transformers(sources):
    oracle = T5ForConditionalGeneration.from_pretrained(t5().folder).eval()
    results = []
    for first in range(0, len(sources), 20):
        ids = torch.from_numpy(padded(sources[first : first + 20]))
        options = {"max_new_tokens": LONGEST, "suppress_tokens": t5().vocabulary.never}
        outputs = oracle.generate(ids, attention_mask=ids != 0, num_beams=1, do_sample=False, **options)
        results += [list(takewhile(bool, row[1:])) for row in outputs.tolist()]
    return results


@cache
def tico19():
    pairs = sorted(read_pairs(shared("corpora/tico19.en-fr.tsv"))[:200], key=lambda pair: len(pair.source))
    sources = [t5().direction("en", "fr").source_tokens(pair.source) for pair in pairs]
    return sources, [pair.target for pair in pairs], greedy(float32(), sources)


def test_float32_equals_transformers_on_our_own_sentences():
    sources = [t5().direction("en", "de").source_tokens(sentence) for sentence in SENTENCES]
    tokeniser = AutoTokenizer.from_pretrained(t5().folder)
    assert [list(s) for s in sources] == tokeniser(
        [f"translate English to German: {s}" for s in SENTENCES]
    ).input_ids
    assert greedy(float32(), sources) == greedy_in_transformers(sources)


def test_float32_equals_transformers_on_tico19():
    sources, _, ours = tico19()
    assert ours == greedy_in_transformers(sources)


def test_int8_is_within_a_third_of_a_chrf_point_on_tico19():
    sources, references, exact = tico19()
    exact, int8 = (
        sacrebleu.corpus_chrf([t5().vocabulary.text(path).strip() for path in paths], [references]).score
        for paths in (exact, greedy(t5().network, sources))
    )
    print(f"chrF: float32 {exact:.2f}, int8 {int8:.2f}")
    assert abs(int8 - exact) <= 0.3


def some_adapter():
    vector = State(t5().shape).vector("adapter")
    vector = vector + np.random.default_rng(1).standard_normal(len(vector), np.float32) * 0.08
    return unflatten(vector, adapter_layout(t5().shape))


def distributions(network, adapter):
    source = t5().direction("en", "fr").source_tokens(SENTENCES[1])
    ids = np.array(
        [[0, *t5().vocabulary.target_tokens(" La pompe doit être arrêtée avant de changer le filtre.")]]
    )
    return network.predict(network.encode([source], adapter).read(ids, np.zeros(1, np.int64)).states[0])[0]


@pytest.mark.parametrize("network", ["int8", "bfloat16"])
def test_the_fast_networks_apply_an_adapter_as_float32_does(network):
    """bfloat16 is what a GPU runs, through the same code."""
    adapter, network = some_adapter(), t5().network if network == "int8" else t5().eager(network)
    expected = distributions(float32(), adapter)
    error, effect = (np.abs(distributions(network, each) - expected).sum() for each in (adapter, {}))
    assert error < effect / 4


def test_int8_products_give_the_gradient_that_float32_does():
    def gradient(network):
        adapter = {name: torch.tensor(value, requires_grad=True) for name, value in some_adapter().items()}
        target = t5().vocabulary.target_tokens(" Il faut couper la pompe avant de remplacer le filtre.")
        source = t5().direction("en", "fr").source_tokens(SENTENCES[1])
        logits = network.logits(network.forward([source], [[0, *target]], adapter).states[0])
        torch.nn.functional.cross_entropy(logits, torch.tensor([*target, 1])).backward()
        return torch.cat([value.grad.flatten() for value in adapter.values()])

    assert torch.cosine_similarity(gradient(t5().trainable), gradient(float32()), dim=0) > 0.97


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_agrees_with_the_cpu():
    from bipcat_server.models.download import Files
    from bipcat_server.models.model import Device, Model

    on_gpu, adapter = Model(Files(t5().info, t5().folder), Device.CUDA), some_adapter()
    for network in (on_gpu.network, on_gpu.trainable):
        assert (
            np.abs(distributions(network, adapter) - distributions(float32(), adapter)).sum(axis=1).mean()
            < 0.05
        )


def test_a_position_is_the_same_to_the_bit_whatever_shares_its_pass():
    network, adapter, direction = t5().network, some_adapter(), t5().direction("en", "fr")
    sources = [direction.source_tokens(sentence) for sentence in SENTENCES[:3]]
    ids = np.random.default_rng(0).integers(3, 32000, (3, 41))
    together = (
        network.encode(sources * 5, adapter).read(np.tile(ids, (5, 1)), np.zeros(15, np.int64)).states[12]
    )
    context = network.encode(sources[:1], adapter)
    context.read(ids[1:2, :9], np.zeros(1, np.int64))  # read, and then written over
    cuts = [0, 1, 2, 5, 7, 20, 33, 34, 41]
    alone = [context.read(ids[:1, a:b], np.array([a])).states[0] for a, b in pairwise(cuts)]
    np.testing.assert_array_equal(np.concatenate(alone), together)
    for among, by_itself in zip(network.predict(together), network.predict(together[6:7]), strict=True):
        np.testing.assert_array_equal(among[6], by_itself[0])


@pytest.mark.parametrize("seed", range(5))
def test_no_product_can_saturate_without_vnni(seed):
    weight = np.random.default_rng(seed).standard_t(3, (200, 64)).astype(np.float32)
    weight[0], weight[1] = 1, 0
    levels, scales = quantised(weight)
    pairs = levels.astype(int).reshape(32, 2, 200)
    assert 255 * max(pairs.clip(0).sum(axis=1).max(), -pairs.clip(None, 0).sum(axis=1).min()) < 2**15
    assert (np.abs(levels.T * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()


def test_the_largest_products_are_exact(tmp_path):
    """Inputs and weights all at their limit, where a processor without VNNI would saturate."""
    shape = replace(t5().shape, encoder_layers=0, decoder_layers=0)
    weights = np.repeat(np.float32([[1], [-1]]), 512, axis=1)
    write_products(shape, {"output.weight": weights}, tmp_path)
    for rows in (1, 7):
        (result,) = open_graph(tmp_path / "output.onnx", 1).run(None, {"x": np.ones((rows, 512), np.float32)})
        np.testing.assert_allclose(result, [[512, -512]] * rows, rtol=0.01)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.text(st.characters(codec="utf-8") | st.sampled_from(" \u00a0\u202f▁œÀe\u0301²…<>/s\n\t"), max_size=30)
)
def test_target_tokens_spell_any_text_exactly(text):
    vocabulary = t5().vocabulary
    tokens = vocabulary.target_tokens(text)
    assert vocabulary.text(tokens) == text
    assert not {vocabulary.unknown, vocabulary.end, vocabulary.start} & set(tokens)
    assert all(token < vocabulary.size for token in vocabulary.readable(tokens))


def test_the_model_reads_a_no_break_space_as_a_space():
    vocabulary = t5().vocabulary
    bound, plain = (vocabulary.target_tokens(f" «{space}Oui{space}»") for space in "\u00a0 ")
    assert vocabulary.readable(bound) == list(plain)
