"""V_φ(s_t), the reward expected from each state: a small head on the actor's decoder."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from bipcat_server.models.shape import Shape

if TYPE_CHECKING:
    from torch import Tensor

_WIDTH = 64

RANDOM = ("hidden",)
"""The endings of the names that start at random. The rest start at zero, and so does the value."""


def layout(shape: Shape) -> Mapping[str, tuple[int, ...]]:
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

    states = functional.layer_norm(states.detach(), states.shape[-1:])
    return (states @ parts["hidden"] + parts["hidden_bias"]).tanh() @ parts["value"] + parts["bias"]
