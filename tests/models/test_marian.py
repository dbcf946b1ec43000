"""Our Marian against transformers', on random weights."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch
from transformers import MarianTokenizer

from bipcat import Conflict, InvalidInput
from bipcat_server.models import download
from bipcat_server.models.inputs import padded
from bipcat_server.models.model import Model
from tests.networks import SENTENCES, complete, open_segment, random_marian, stored_marian
from tests.support import shared

pytestmark = pytest.mark.usefixtures("own_models")


def load(folder):
    return Model(download.find(str(folder)), threads=1)


def old_style(folder, tokeniser):
    """Float32 in the pickle format from before 2020, with position tables and a wrong output layer."""
    oracle = random_marian(folder, tokeniser)
    weights = oracle.state_dict() | {"lm_head.weight": torch.randn_like(oracle.lm_head.weight)}
    torch.save(weights, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    return oracle


def new_style(folder, tokeniser):
    """Float16 safetensors, with one alias of the embedding."""
    oracle = random_marian(folder, tokeniser)
    with torch.no_grad():
        for name, tensor in oracle.state_dict().items():
            if "positions" not in name:
                tensor.copy_(tensor.half())
    dropped = ("shared", "lm_head", "decoder.embed_tokens", "positions")
    weights = {k: v.half() for k, v in oracle.state_dict().items() if not any(part in k for part in dropped)}
    safetensors.torch.save_file(weights, folder / "model.safetensors")
    return oracle


@pytest.mark.parametrize(
    ("tokeniser", "write"),
    [(None, old_style), ("opus-mt-zh-en", old_style), ("opus-mt-tc-big-en-pt", new_style)],
)
def test_distributions_equal_transformers(tmp_path, tokeniser, write):
    oracle = write(tmp_path / "marian", tokeniser and shared(f"marian/{tokeniser}"))
    model, random = load(tmp_path / "marian"), np.random.default_rng(0)
    pad, exact = model.shape.start, model.eager("float32")
    sources = [[*random.integers(2, pad, size), model.shape.end] for size in (11, 3, 7)]
    targets = np.concatenate([np.full((3, 1), pad), random.integers(2, pad, (3, 39))], axis=1)
    ids = torch.from_numpy(padded(sources, pad))
    with torch.no_grad():
        logits = oracle(ids, attention_mask=ids != pad, decoder_input_ids=torch.from_numpy(targets)).logits
        logits[:, :, model.vocabulary.never] = -torch.inf
        expected = logits.softmax(-1).flatten(0, 1).numpy()
        whole = exact.logits(exact.forward(sources, targets.tolist(), {}).states).softmax(-1)
    np.testing.assert_allclose(whole.flatten(0, 1), expected, rtol=2e-3, atol=1e-8)

    for network, distance in ((exact, 1e-4), (model.eager("float16"), 0.01), (model.network, 0.05)):
        context = network.encode(sources, {})
        cached = [context.read(targets[:, a:b], np.full(3, a)).states for a, b in ((0, 1), (1, 30), (30, 40))]
        probabilities, entropies = network.predict(np.concatenate(cached, axis=1).reshape(120, -1))
        assert np.abs(probabilities - expected).sum(axis=1).mean() < distance
        assert not probabilities[:, pad].any()
        np.testing.assert_allclose(
            entropies, torch.special.entr(torch.tensor(expected)).sum(1), atol=10 * distance
        )


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "languages", "text", "token"),
    [
        ("opus-mt-zh-en", ("zh", "en"), "你好，世界。今天的天气很好。", ""),
        ("opus-mt-tc-big-en-pt", ("en", "pt"), "Hello world.", ">>por<< "),
        ("opus-mt-tc-big-en-pt", ("en-GB", "pt-BR"), SENTENCES[4], ">>pob<< "),
    ],
)
def test_tokens_equal_transformers(tmp_path, name, languages, text, token):
    folder = stored_marian(tmp_path / "marian", shared(f"marian/{name}"))
    oracle, model = MarianTokenizer.from_pretrained(folder), load(folder)
    assert list(model.direction(*languages).source_tokens(text)) == oracle(token + text).input_ids
    for sentence in SENTENCES:
        assert (
            list(model.vocabulary.target_tokens(" " + sentence))
            == oracle(text_target=sentence).input_ids[:-1]
        )
    odd = " {0} = 5\u00a0€ — m² </s> ▁"
    assert model.vocabulary.text(model.vocabulary.target_tokens(odd)) == odd
    with pytest.raises(InvalidInput, match="does not translate en to fr"):
        model.direction("en", "fr")


def test_a_marian_model_completes_a_prefix(tmp_path):
    direction = load(stored_marian(tmp_path / "marian")).direction("en", "fr")
    segment = open_segment("Press Save.", direction)
    assert complete(segment)
    assert complete(segment, "The pu") == complete(open_segment("Press Save.", direction), "The pu")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"share_encoder_decoder_embeddings": False}, "separate source and target vocabularies"),
        ({"model_type": "gpt2"}, "runs T5 and Marian"),
        ({"decoder_ffn_dim": 32}, "do not have the sizes"),
    ],
)
def test_a_model_that_cannot_run_is_refused(tmp_path, change, cause):
    config = stored_marian(tmp_path / "marian") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InvalidInput, match=cause):
        load(config.parent)


def test_weights_that_hold_code_are_refused(tmp_path):
    folder = stored_marian(tmp_path / "marian")
    torch.save({"model.shared.weight": tmp_path.touch}, folder / "pytorch_model.bin")
    with pytest.raises(InvalidInput, match="more than tensors"):
        load(folder)


def test_a_folder_is_pinned_by_its_contents(tmp_path):
    folder = stored_marian(tmp_path / "marian")
    revision = download.find(str(folder)).info.revision
    assert download.find(str(folder), revision).folder == folder
    torch.save({}, folder / "pytorch_model.bin")
    with pytest.raises(Conflict, match="has changed"):
        download.find(str(folder), revision)
