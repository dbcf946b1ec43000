"""The processes that share a retraining's passes. Only the first reads the profile; the others need just the model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import distributed

from bipcat_server.models.inputs import Floats
from bipcat_server.retraining.entries import Entry
from bipcat_server.retraining.passes import Passes, Seen, Weighted

Order = tuple[str, Floats, Sequence[Any]]
"""A method of `Passes` and its arguments."""


class Crew:
    def __init__(self, passes: Passes, size: int = 1) -> None:
        self.passes, self.size = passes, size

    def see(self, adapter: Floats, entries: Sequence[Entry]) -> list[Seen]:
        return [seen for share in self._divide("see", adapter, entries) for seen in share]

    def climb(self, adapter: Floats, lessons: Sequence[Weighted]) -> tuple[Floats, Floats]:
        gradients, figures = zip(*self._divide("climb", adapter, lessons), strict=True)
        return sum(gradients[1:], gradients[0]), np.concatenate(figures)

    def follow(self) -> None:
        """What every process but the first does, until it is dismissed."""
        while self._exchange(None) is not None:
            pass

    def dismiss(self) -> None:
        self._exchange([None] * self.size)

    def _divide(self, method: str, adapter: Floats, items: Sequence[Any]) -> list[Any]:
        if self.size == 1:
            return [getattr(self.passes, method)(adapter, items)]
        ends = [len(items) * rank // self.size for rank in range(self.size + 1)]
        return (
            self._exchange([(method, adapter, items[ends[r] : ends[r + 1]]) for r in range(self.size)]) or []
        )

    def _exchange(self, orders: list[Order | None] | None) -> list[Any] | None:
        own: list[Any] = [None]
        distributed.scatter_object_list(own, orders, src=0)
        if own[0] is None:
            return None
        method, *arguments = own[0]
        results: list[Any] = [None] * self.size
        distributed.gather_object(
            getattr(self.passes, method)(*arguments), results if orders else None, dst=0
        )
        return results
