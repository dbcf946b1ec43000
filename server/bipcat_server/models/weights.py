"""Reading a checkpoint into the names that our networks use."""

import math
import pickle
from collections.abc import Iterator
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from bipcat import InvalidInput, NotFound
from bipcat_server.models.inputs import MASKED
from bipcat_server.models.shape import Shape, read_json

Weights = dict[str, Tensor]
"""`NAME.weight` and perhaps `NAME.bias` for each linear map and norm, and the tables of `Inputs`."""


def read_weights(folder: Path, shape: Shape, never: list[int]) -> Weights:
    """Float32 weights, with the tokens of `never` masked out of the output for good."""
    stored = _read_checkpoint(folder)
    convert = {"t5": _t5, "marian": _marian, "lstm": _lstm}[shape.family]
    try:
        weights = {name: value.float() for name, value in convert(stored, shape, folder)}
    except KeyError as error:
        raise InvalidInput(f"the weights in {folder} lack {error}") from None
    sizes = shape.linears() | {"output": (shape.width, shape.vocabulary)}
    if any(weights[f"{name}.weight"].shape != (out, into) for name, (into, out) in sizes.items()):
        raise InvalidInput(f"the weights in {folder} do not have the sizes that config.json gives")
    weights["output.bias"] = weights["output.bias"].index_fill(0, torch.tensor(never), MASKED)
    return weights


def _read_checkpoint(folder: Path) -> Weights:
    try:
        if (folder / "model.safetensors").exists():
            return safetensors.torch.load_file(folder / "model.safetensors")
        return dict(torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True))
    except FileNotFoundError:
        raise NotFound(f"{folder} has neither model.safetensors nor pytorch_model.bin") from None
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError):
        raise InvalidInput(f"the weights in {folder} are damaged, or hold more than tensors") from None


def _sublayers(shape: Shape) -> Iterator[tuple[str, int, int, str]]:
    """The stack, the layer, the place in the layer and the kind of each sublayer."""
    for stack, layers, kinds in (
        ("encoder", shape.encoder_layers, ("self", "feed")),
        ("decoder", shape.decoder_layers, ("self", "cross", "feed")),
    ):
        for layer in range(layers):
            for place, kind in enumerate(kinds):
                yield stack, layer, place, kind


# Each of our maps joins one or more of the checkpoint's, so that they take one product.
_JOINED = {
    "self": {"qkv": "qkv", "out": "o"},
    "cross": {"q": "q", "kv": "kv", "out": "o"},
    "feed": {"in": "1", "out": "2"},
}


def _t5(stored: Weights, shape: Shape, folder: Path) -> Iterator[tuple[str, Tensor]]:
    config = read_json(folder, "config.json")
    blocks = {"self": "SelfAttention", "cross": "EncDecAttention", "feed": "DenseReluDense"}
    names = {"1": "wi", "2": "wo"}
    for stack, layer, place, kind in _sublayers(shape):
        ours, theirs = f"{stack}.{layer}.{kind}", f"{stack}.block.{layer}.layer.{place}"
        yield f"{ours}.norm.weight", stored[f"{theirs}.layer_norm.weight"]
        for name, parts in _JOINED[kind].items():
            maps = [stored[f"{theirs}.{blocks[kind]}.{names.get(part, part)}.weight"] for part in parts]
            yield f"{ours}.{name}.weight", torch.cat(maps) if len(maps) > 1 else maps[0]
    for stack in ("encoder", "decoder"):
        table = stored[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        reach = config.get("relative_attention_max_distance", 128)
        yield (
            f"{stack}.norm.weight",
            stored[f"{stack}.final_layer_norm.weight"] * _scale(stack, shape, config),
        )
        yield (
            f"{stack}.distances",
            table[_buckets(shape, len(table), reach, stack == "encoder")].T.contiguous(),
        )
    yield "embedding", stored["shared.weight"]
    yield "positions", torch.zeros(shape.positions, shape.width)
    yield (
        "output.weight",
        stored["shared.weight" if config.get("tie_word_embeddings", True) else "lm_head.weight"],
    )
    yield "output.bias", torch.zeros(shape.vocabulary)


def _scale(stack: str, shape: Shape, config: dict[str, object]) -> float:
    """T5 shrinks the decoder's output before a tied output layer."""
    tied = config.get("scale_decoder_outputs", config.get("tie_word_embeddings", True))
    return float(shape.width**-0.5) if stack == "decoder" and tied else 1.0


def _buckets(shape: Shape, count: int, reach: int, both_ways: bool) -> Tensor:
    """T5's bucket for each distance from query to key: exact when near, logarithmic up to `reach`."""
    distance = torch.arange(1 - shape.positions, shape.positions)
    count //= 2 if both_ways else 1
    size, exact = distance.abs(), count // 2
    far = exact + (torch.log(size.clamp(min=1) / exact) / math.log(reach / exact) * (count - exact)).long()
    return torch.where(size < exact, size, far.clamp(max=count - 1)) + (distance > 0) * count * both_ways


def _marian(stored: Weights, shape: Shape, folder: Path) -> Iterator[tuple[str, Tensor]]:
    for stack, layer, _, kind in _sublayers(shape):
        block = {"self": "self_attn", "cross": "encoder_attn", "feed": "final"}[kind]
        names = {part: f"{block}.{part}_proj" for part in "qkv"} | {
            "o": f"{block}.out_proj",
            "1": "fc1",
            "2": "fc2",
        }
        ours, theirs = f"{stack}.{layer}.{kind}", f"model.{stack}.layers.{layer}"
        for role in ("weight", "bias"):
            yield f"{ours}.norm.{role}", stored[f"{theirs}.{block}_layer_norm.{role}"]
            for name, parts in _JOINED[kind].items():
                maps = [stored[f"{theirs}.{names[part]}.{role}"].float() for part in parts]
                if parts[0] == "q":  # the scale of the attention scores, folded in
                    maps[0] = maps[0] * shape.head_width**-0.5
                yield f"{ours}.{name}.{role}", torch.cat(maps)
    # Some checkpoints hold a wrong lm_head.weight, and some keep only one alias of the tied embedding.
    aliases = (
        "model.shared.weight",
        "model.encoder.embed_tokens.weight",
        "model.decoder.embed_tokens.weight",
    )
    embedding = stored[next((alias for alias in aliases if alias in stored), aliases[0])].float()
    scaled = read_json(folder, "config.json").get("scale_embedding", False)
    yield "embedding", embedding * (math.sqrt(shape.width) if scaled else 1)
    yield "output.weight", embedding
    yield "output.bias", stored["final_logits_bias"][0]
    rates = 10000 ** -(torch.arange(0, shape.width, 2, dtype=torch.float64) / shape.width)
    angles = torch.arange(shape.positions, dtype=torch.float64)[:, None] * rates
    yield "positions", torch.cat([angles.sin(), angles.cos()], dim=1)
    for stack in ("encoder", "decoder"):
        yield f"{stack}.distances", torch.zeros(1, 2 * shape.positions - 1)


def _lstm(stored: Weights, shape: Shape, folder: Path) -> Iterator[tuple[str, Tensor]]:
    for name in (*shape.lstm_layout(), "output.weight", "output.bias"):
        yield name, stored[name]
    yield "embedding", stored["output.weight"] * math.sqrt(shape.width)
    # Recurrence carries the order.
    yield "positions", torch.zeros(shape.positions, shape.width)
    for stack in ("encoder", "decoder"):
        yield f"{stack}.distances", torch.zeros(1, 2 * shape.positions - 1)
