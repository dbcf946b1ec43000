"""All that a profile has learned by gradient steps, as of one event. A state is never changed, only succeeded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from bipcat_server.learning import critic, familiarity, gate
from bipcat_server.learning.habits import Habits
from bipcat_server.models.inputs import Floats
from bipcat_server.models.network import NO_ADAPTER, Adapter
from bipcat_server.models.shape import Shape
from bipcat_server.store.checkpoints import Arrays

Layout = Mapping[str, tuple[int, ...]]
"""The shape of each array in a flat vector, in order. One vector makes an optimiser's step a few operations."""

UNPROVEN = "adapter.unproven"
"""The part of the adapter that ratings have added since the rater was last fully trusted."""

RANK = 16
_MILD = np.float32(0.4)


def adapter_layout(shape: Shape) -> Layout:
    return {
        f"{name}.{half}": size
        for name, (into, out) in shape.linears().items()
        for half, size in (("down", (into, RANK)), ("up", (RANK, out)))
    }


def unflatten(vector: Floats, layout: Layout) -> dict[str, Floats]:
    parts = np.split(vector, np.cumsum([prod(size) for size in layout.values()])[:-1])
    return {name: part.reshape(size) for (name, size), part in zip(layout.items(), parts, strict=True)}


def weaken(adapter: Floats, shape: Shape, kept: float) -> None:
    """Scales what a new adapter does, in place."""
    for name, part in unflatten(adapter, adapter_layout(shape)).items():
        if name.endswith("up"):
            part *= kept


def _fresh(layout: Layout, random_names: tuple[str, ...]) -> Floats:
    """Input maps are random and the rest zero, so that at first the result is nothing."""
    random = np.random.default_rng(0)
    parts = [
        random.standard_normal(prod(size), np.float32) * size[0] ** -0.5
        if name.endswith(random_names)
        else np.zeros(prod(size), np.float32)
        for name, size in layout.items()
    ]
    return np.concatenate(parts)


@dataclass(frozen=True, eq=False)
class State:
    shape: Shape
    version: int = 0
    """The last event learned."""
    arrays: Arrays = field(default_factory=dict)
    """The vectors `adapter`, `critic` and `gate`, their optimisers' moments, and the guard's figures."""

    @staticmethod
    def restore(shape: Shape, arrays: Arrays) -> "State":
        return State(shape, int(arrays.pop("version")[0]), arrays)

    def stored(self) -> Arrays:
        return self.arrays | {"version": np.array([self.version])}

    def vector(self, name: str) -> Floats:
        """One of the three learned vectors, at its starting value if it has had no step."""
        if name in self.arrays:
            return self.arrays[name]
        if name == "gate":
            return gate.initial()
        if name == "critic":
            return _fresh(critic.layout(self.shape), critic.RANDOM)
        return _fresh(adapter_layout(self.shape), ("down",))

    @cached_property
    def adapter(self) -> Adapter:
        return (
            unflatten(self.arrays["adapter"], adapter_layout(self.shape))
            if "adapter" in self.arrays
            else NO_ADAPTER
        )

    @cached_property
    def mild_adapter(self) -> Adapter:
        """A fraction of the adapter, for text unlike that which it learned from."""
        mild = {name: _MILD * part if name.endswith("up") else part for name, part in self.adapter.items()}
        return mild or NO_ADAPTER

    def adapter_for(self, source: str) -> Adapter:
        return self.mild_adapter if familiarity.is_unfamiliar(self.arrays, source) else self.adapter

    @cached_property
    def gate(self) -> Mapping[str, Floats]:
        return unflatten(self.vector("gate"), gate.LAYOUT)

    @property
    def backed_off_at(self) -> int:
        """The event at which the guard last weakened the adapter, or 0."""
        return int(self.arrays["backed_off_at"][0]) if "backed_off_at" in self.arrays else 0

    @property
    def habits(self) -> Habits:
        return Habits(*self.arrays["habits"].tolist()) if "habits" in self.arrays else Habits()

    @property
    def trust(self) -> float:
        return self.habits.trust

    @property
    def critic_error(self) -> float:
        """Its recent mean squared error."""
        return self.habits.critic_error


def fits(shape: Shape, version: int, arrays: Arrays) -> bool:
    """A seal shows that a checkpoint is whole, but one that was imported may hold anything."""
    fresh = State(shape)
    vectors = {name: fresh.vector(name) for name in {"adapter", "critic", "gate"} & arrays.keys()}
    for name, array in arrays.items():
        like = (
            vectors[name.partition(".")[0]]
            if name in vectors or name.endswith((".squares", ".means", ".unproven"))
            else None
        )
        like = np.array(Habits()) if name == "habits" else like
        if like is not None and (array.shape, array.dtype) != (like.shape, like.dtype):
            return False
    if (seen := arrays.get("seen")) is not None and not (
        seen.dtype == np.uint8
        and seen.size
        and all(arrays[f"seen{end}"].ndim == 1 for end in ("", "_shares", "_last"))
    ):
        return False
    return arrays["version"][0] == version and all(np.isfinite(array).all() for array in arrays.values())
