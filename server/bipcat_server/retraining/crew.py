"""The processes that share a retraining's passes. Only the first reads the profile; the others need just the model.

Batches are cut, and their gradients summed, in the same way for any number of processes, so the result is the same.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import safetensors.numpy
import torch
from torch import distributed

from bipcat_server.models.inputs import Floats
from bipcat_server.retraining.entries import Entry, pack, unpack
from bipcat_server.retraining.passes import Passes
from bipcat_server.store.checkpoints import Arrays


def send(arrays: Arrays, rank: int) -> None:
    """PyTorch's calls for objects use pickle, by which one process could run code in another."""
    data = torch.frombuffer(bytearray(safetensors.numpy.save(arrays)), dtype=torch.uint8)
    distributed.send(torch.tensor([len(data)]), rank)
    distributed.send(data, rank)


def receive(rank: int) -> Arrays:
    distributed.recv(size := torch.tensor([0]), rank)
    distributed.recv(data := torch.empty(int(size), dtype=torch.uint8), rank)
    return safetensors.numpy.load(data.numpy().tobytes())


class Crew:
    """Has the methods of `Passes`, for any number of entries."""

    def __init__(self, passes: Passes, size: int = 1) -> None:
        self.passes, self._size = passes, size

    def see(self, adapter: Floats, entries: Sequence[Entry]) -> list[Entry]:
        orders = [pack(entries[cut]) | {"adapter": adapter} for cut in self.passes.batches(entries)]
        return [entry for answer in self._divide(orders) for entry in unpack(answer)]

    def climb(self, adapter: Floats, entries: Sequence[Entry], slopes: Floats) -> tuple[Floats, Floats]:
        cuts, gradient, figures = self.passes.batches(entries), np.zeros_like(adapter), []
        for answer in self._divide(
            [pack(entries[c]) | {"adapter": adapter, "slopes": slopes[c]} for c in cuts]
        ):
            gradient += answer["gradient"]
            figures.append(answer["figures"])
        return gradient, np.concatenate(figures)

    def follow(self) -> None:
        """What every process but the first does, until it is dismissed."""
        while order := receive(0):
            send(self._answer(order), 0)

    def dismiss(self) -> None:
        for rank in range(1, self._size):
            send({}, rank)

    def _divide(self, orders: Sequence[Arrays]) -> Iterator[Arrays]:
        for first in range(0, len(orders), self._size):
            own, *others = orders[first : first + self._size]
            for rank, order in enumerate(others, 1):
                send(order, rank)
            yield self._answer(own)
            yield from map(receive, range(1, len(others) + 1))

    def _answer(self, order: Arrays) -> Arrays:
        if "slopes" not in order:
            return pack(self.passes.see(order["adapter"], unpack(order)))
        gradient, figures = self.passes.climb(order["adapter"], unpack(order), order["slopes"])
        return {"gradient": gradient, "figures": figures}
