"""Networks for tests and benchmarks: the real t5-small in this process, and Marian models with random weights."""

import json
import shutil
from functools import cache

import sentencepiece
import torch
from transformers import MarianConfig, MarianMTModel

from bipcat import Content
from bipcat_server.decoding.policy import Frozen
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.models import download
from bipcat_server.models.model import Model
from tests.support import MODEL

SENTENCES = [
    "Press Save.",
    "The pump must be switched off before the filter is changed.",
    "If the warning light stays on for more than ten seconds, call the service centre.",
    "We look forward to your reply.",
    "The committee will meet again in the spring to discuss the budget and the new rules for members.",
    "Keep this medicine out of the reach of children.",
    "Select the cells that you want to copy, and then choose a destination.",
    "Prices rose faster than wages last year, but the gap is closing.",
]


@cache
def t5():
    return Model(download.fetch(MODEL, "", lambda _: None), threads=1)


def open_segment(text, direction=None, policy=None):
    direction = direction or t5().direction("en", "fr")
    return Segment(direction, Source(direction, Content(text)), policy or Frozen())


def complete(segment, prefix=""):
    """The text that follows the prefix."""
    return segment.render(Content(prefix), list(segment.words(Content(prefix)))).content.text


def own_tokeniser(folder, size=0):
    """A small Marian tokeniser, trained on the sentences above. Unused pieces fill it up to a size."""
    for side in ("source", "target"):
        with (folder / f"{side}.spm").open("wb") as file:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(SENTENCES), model_writer=file, vocab_size=90, minloglevel=2
            )
    processor = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
    pieces = sorted({*processor.id_to_piece(list(range(len(processor))))} - {"<s>"})
    pieces += [f"unused{number}" for number in range(size - len(pieces) - 1)]
    vocabulary = {piece: index for index, piece in enumerate([*pieces, "<pad>"])}
    (folder / "vocab.json").write_text(json.dumps(vocabulary))


def random_marian(folder, tokeniser=None, vocabulary=0, **sizes):
    """Writes the configuration and tokeniser, and returns transformers' model, whose weights the caller stores.

    Biases and norms are random too, since at their usual zero and one a forgotten term would go unseen.
    """
    folder.mkdir(exist_ok=True)
    if tokeniser:
        for path in tokeniser.iterdir():
            shutil.copyfile(path, folder / path.name)
        settings = json.loads((folder / "config.json").read_text())
    else:
        own_tokeniser(folder, vocabulary)
        ids = json.loads((folder / "vocab.json").read_text())
        settings = {"vocab_size": len(ids), "pad_token_id": ids["<pad>"], "eos_token_id": ids["</s>"]}
        settings |= {
            "decoder_start_token_id": ids["<pad>"],
            "activation_function": "swish",
            "scale_embedding": True,
        }
    small = {"d_model": 64, "init_std": 0.15}
    for stack in ("encoder", "decoder"):
        small |= {f"{stack}_layers": 2, f"{stack}_attention_heads": 4, f"{stack}_ffn_dim": 96}
    torch.manual_seed(0)
    model = MarianMTModel(MarianConfig.from_dict(settings | (sizes or small))).eval()
    with torch.no_grad():
        for name, parameter in [*model.named_parameters(), ("bias", model.final_logits_bias)]:
            if "bias" in name or "layer_norm" in name:
                parameter += 0.2 * torch.randn_like(parameter)
        model.model.shared.weight[model.config.pad_token_id] = 0
    model.config.to_json_file(folder / "config.json", use_diff=False)
    return model


def stored_marian(folder, tokeniser=None, **sizes):
    """A folder that `--model` can name."""
    torch.save(random_marian(folder, tokeniser, **sizes).state_dict(), folder / "pytorch_model.bin")
    return folder
