"""The optimiser: one of a state's flat vectors, opened to autograd for a step of Adam."""

from math import prod

import numpy as np
import torch
from torch import Tensor

from bipcat_server.learning.state import Layout, State, adapter_layout
from bipcat_server.models.eager import EagerNetwork
from bipcat_server.store.checkpoints import Arrays

_DOWN_RATE = 6


class NotFinite(ArithmeticError):
    """The step would have put an infinity or a NaN into the state."""


class Vector:
    def __init__(self, state: State, name: str, layout: Layout, device: torch.device) -> None:
        self._state, self._name = state, name
        self.flat = torch.tensor(state.vector(name), device=device, requires_grad=True)
        parts = self.flat.split([prod(size) for size in layout.values()])
        self.parts = {key: part.view(size) for (key, size), part in zip(layout.items(), parts, strict=True)}

    @torch.no_grad()
    def stepped(
        self,
        rate: float,
        scales: Tensor | None = None,
        purpose: str = "",
        betas: tuple[float, float] = (0, 0.99),
    ) -> Arrays:
        """The arrays that a step along the gradient changes. Each purpose has moments of its own.

        By default there is no momentum, so that a lesson acts at once.
        """
        move, key = self.flat.grad, self._name + purpose
        if move is None:
            return {}
        steps = self._state.arrays.get(f"{key}.steps", np.zeros(1, np.int64)) + 1
        squares = self._averaged(move.square(), f"{key}.squares", betas[1], int(steps[0])).add_(1e-20)
        changed = {f"{key}.squares": squares}
        if betas[0]:
            move = changed[f"{key}.means"] = self._averaged(move, f"{key}.means", betas[0], int(steps[0]))
        flat = torch.addcdiv(
            self.flat, move if scales is None else move * scales, squares.sqrt(), value=-rate
        )
        if not (flat.sum() + squares.sum()).isfinite():
            raise NotFinite
        changed[self._name] = flat
        return {name: value.numpy(force=True) for name, value in changed.items()} | {f"{key}.steps": steps}

    def _averaged(self, new: Tensor, name: str, beta: float, steps: int) -> Tensor:
        """A moment, kept with Adam's correction for its start already made."""
        if name not in self._state.arrays:
            return new
        old = torch.from_numpy(self._state.arrays[name]).to(new.device)
        return new.lerp_(old, 1 - (1 - beta) / (1 - beta**steps))


def adapter_scales(network: EagerNetwork) -> Tensor:
    """Each map moves in proportion to its own weights, whose sizes differ a hundredfold in T5."""
    scales, linears = [], network.shape.linears()
    for name, (rows, columns) in adapter_layout(network.shape).items():
        linear, _, half = name.rpartition(".")
        into = linears[linear][0]
        scale = _DOWN_RATE * into**-0.5 if half == "down" else network.spreads[linear] * into**0.5
        scales.append(torch.full((rows * columns,), scale, device=network.device))
    return torch.cat(scales)
