"""V_φ(s_t), the reward expected from each state.

For a transformer it is a small head on the actor's decoder. For the LSTM it is, as in BIP-NMT, a second
encoder-decoder that shares nothing with the actor and is not pre-trained.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bipcat_server.models.shape import Shape

if TYPE_CHECKING:
    from torch import Tensor

_WIDTH = 64
_MOST_EMBEDDINGS = 8192
"""Every rating steps the whole critic, so in a large vocabulary the rarer tokens share rows."""

RANDOM = ("hidden", "weight", "embedding")
"""The endings of the names that start at random. The rest start at zero, and so does the value."""


def layout(shape: Shape) -> Mapping[str, tuple[int, ...]]:
    if shape.family == "lstm":
        embedding = min(shape.vocabulary, _MOST_EMBEDDINGS), shape.width
        return {"embedding": embedding, **shape.lstm_layout(), "value": (shape.width,), "bias": (1,)}
    return {"hidden": (shape.width, _WIDTH), "hidden_bias": (_WIDTH,), "value": (_WIDTH,), "bias": (1,)}


def values(
    shape: Shape,
    parts: Mapping[str, "Tensor"],
    source: Sequence[int],
    inputs: Sequence[int],
    states: "Tensor",
) -> "Tensor":
    """How far above the usual reward each position is. `states` [T, width] are the actor's after the inputs."""
    from torch.nn import functional

    if shape.family == "lstm":
        features = _own_states(shape, parts, source, inputs)
    else:
        states = functional.layer_norm(states.detach(), states.shape[-1:])
        features = (states @ parts["hidden"] + parts["hidden_bias"]).tanh()
    return features @ parts["value"] + parts["bias"]


def _own_states(
    shape: Shape, parts: Mapping[str, "Tensor"], source: Sequence[int], inputs: Sequence[int]
) -> "Tensor":
    import torch

    from bipcat_server.models.lstm import Lstm

    table = parts["embedding"]
    ids = torch.tensor([[*source, *inputs]], device=table.device) % len(table)
    embedded = torch.embedding(table, ids) * len(table) ** 0.5  # the rows start at a spread of rows^-½
    read, written = embedded[:, : len(source)], embedded[:, len(source) :]
    return Lstm(shape, parts)(read, table.new_zeros(1, 1, len(source)), written).states[0]
