"""What decoding needs of a frozen network, whichever processor runs it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from bipcat_server.models.inputs import Floats, Ids, Inputs
from bipcat_server.models.shape import Shape

Adapter = Mapping[str, Floats]
"""For each linear map, `NAME.down` [in, rank] and `NAME.up` [rank, out]. Empty means the frozen model."""

NO_ADAPTER: Adapter = {}


class Steps(NamedTuple):
    states: Floats
    """[B, n, width]"""
    read: Floats
    """[B, n, H·k]: what the aligning layer read from the source."""
    attention: Floats
    """[B, n, S]: that layer's weights on the source, averaged over its heads."""

    def at(self, index: Any) -> "Steps":
        """Indexes all three alike."""
        return Steps(self.states[index], self.read[index], self.attention[index])


class Context(Protocol):
    """A batch of encoded sources, with the keys and values of the targets read so far."""

    def read(self, ids: Ids, start: Ids) -> Steps:
        """Feeds [B, n] tokens from each row's start, replacing whatever was read from there on."""

    def keep(self, rows: Ids) -> None:
        """Narrows the batch to these rows. It costs least if most of them stay in their places."""


class Network(Protocol):
    shape: Shape
    inputs: Inputs

    def encode(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> Context: ...

    def predict(self, states: Floats) -> tuple[Floats, Floats]:
        """Next-token probabilities [m, vocabulary] and their entropies [m]."""

    def lanes(self) -> tuple["Network", int]:
        """The network for a document's batches, and how many threads should give it one at a time."""


def aligning_layer(shape: Shape) -> int:
    """Attention follows the source word being translated most closely about two thirds of the way up."""
    return shape.decoder_layers * 2 // 3


def cache_size(shape: Shape, ids: Ids, start: Ids) -> int:
    """Room for these tokens. Caches grow in steps, as attention costs time in proportion to their size."""
    return min(-(-(int(np.max(start)) + ids.shape[1]) // 16) * 16, shape.positions)
