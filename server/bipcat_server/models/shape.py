"""The sizes and variants of a network, read from the `config.json` of T5, Marian or our own LSTM."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from bipcat import InvalidInput, NotFound

LSTM_TYPE, LSTM_FORMAT = "bipcat-lstm", 1
"""What `config.json` calls a folder that `pretrain` wrote, and that folder's version."""


@dataclass(frozen=True)
class Shape:
    family: Literal["t5", "marian", "lstm"]
    width: int
    heads: int
    head_width: int
    inner_width: int
    encoder_layers: int
    decoder_layers: int
    vocabulary: int
    positions: int
    activation: Literal["relu", "silu"]
    norm_epsilon: float
    start: int
    """The decoder's first input. It is the padding token, and is never predicted."""
    end: int
    shortcut: bool = False
    """Whether an LSTM's attention reads each source embedding added to the encoder's output."""

    @property
    def norm_first(self) -> bool:
        """T5 has an RMS norm before each sublayer; Marian has a layer norm after it."""
        return self.family == "t5"

    def linears(self) -> dict[str, tuple[int, int]]:
        """The input and output width of each linear map in the layers, by name."""
        width, attention = self.width, self.heads * self.head_width
        if self.family == "lstm":
            gates = ("encoder.in", "encoder.carry", "decoder.in", "decoder.carry")
            attending = {"attention": (width, width), "combine": (2 * width, width)}
            return dict.fromkeys(gates, (width, self.inner_width)) | attending
        common = {
            "self.qkv": (width, 3 * attention),
            "self.out": (attention, width),
            "feed.in": (width, self.inner_width),
            "feed.out": (self.inner_width, width),
        }
        cross = {
            "cross.q": (width, attention),
            "cross.kv": (width, 2 * attention),
            "cross.out": (attention, width),
        }
        stacks = (("encoder", self.encoder_layers, common), ("decoder", self.decoder_layers, common | cross))
        return {
            f"{stack}.{layer}.{name}": sizes
            for stack, layers, maps in stacks
            for layer in range(layers)
            for name, sizes in maps.items()
        }

    def lstm_layout(self) -> dict[str, tuple[int, ...]]:
        """The size of each array in an LSTM's layers. Only the gates have biases."""
        maps = self.linears().items()
        biases = {f"{name}.bias": (out,) for name, (_, out) in maps if out == self.inner_width}
        return {**{f"{name}.weight": (out, into) for name, (into, out) in maps}, **biases}


def read_json(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except FileNotFoundError:
        raise NotFound(f"{folder} is not a whole model: it has no {name}") from None
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"{folder / name} is malformed: {error}") from None


def read_shape(folder: Path) -> Shape:
    config = read_json(folder, "config.json")
    reader = {"t5": _t5, "marian": _marian, LSTM_TYPE: _lstm}.get(config.get("model_type", ""))
    if reader is None:
        raise InvalidInput(
            f"the model is of type {config.get('model_type')!r}; BipCAT runs T5 and Marian models, "
            "and those that it has pre-trained"
        )
    try:
        return reader(config)
    except KeyError as error:
        raise InvalidInput(f"{folder / 'config.json'} lacks the setting {error}") from None


def _activation(name: str) -> Literal["relu", "silu"]:
    if name not in ("relu", "silu", "swish"):
        raise InvalidInput(f"models with the activation {name!r} are not supported")
    return "relu" if name == "relu" else "silu"


def _t5(config: dict[str, Any]) -> Shape:
    return Shape(
        family="t5",
        width=config["d_model"],
        heads=config["num_heads"],
        head_width=config["d_kv"],
        inner_width=config["d_ff"],
        encoder_layers=config["num_layers"],
        decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
        vocabulary=config["vocab_size"],
        positions=config.get("n_positions", 512),
        activation=_activation(config.get("feed_forward_proj", "relu")),
        norm_epsilon=config.get("layer_norm_epsilon", 1e-6),
        start=config["pad_token_id"],
        end=config["eos_token_id"],
    )


def _marian(config: dict[str, Any]) -> Shape:
    if not config.get("share_encoder_decoder_embeddings", True):
        raise InvalidInput("Marian models with separate source and target vocabularies are not supported")
    return Shape(
        family="marian",
        width=config["d_model"],
        heads=config["decoder_attention_heads"],
        head_width=config["d_model"] // config["decoder_attention_heads"],
        inner_width=config["decoder_ffn_dim"],
        encoder_layers=config["encoder_layers"],
        decoder_layers=config["decoder_layers"],
        vocabulary=config["vocab_size"],
        positions=config["max_position_embeddings"],
        activation=_activation(config["activation_function"]),
        norm_epsilon=1e-5,
        start=config["pad_token_id"],
        end=config["eos_token_id"],
    )


def _lstm(config: dict[str, Any]) -> Shape:
    if config["format"] != LSTM_FORMAT:
        raise InvalidInput("the model was pre-trained by a newer BipCAT; upgrade to use it")
    return Shape(
        family="lstm",
        width=config["width"],
        heads=1,
        head_width=config["width"],
        inner_width=4 * config["width"],  # the four gates
        encoder_layers=1,
        decoder_layers=1,
        vocabulary=config["vocab_size"],
        positions=512,
        activation="relu",
        norm_epsilon=0.0,
        start=config["pad_token_id"],
        end=config["eos_token_id"],
        shortcut=config["shortcut"],
    )
