"""From token ids to what the layers read: embeddings, and the biases that carry order and padding."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]

MASKED = -1e9
"""Added to a score, this leaves it no probability; unlike minus infinity, it can be multiplied by zero."""

TABLES = ("embedding", "positions", "encoder.distances", "decoder.distances")


def padded(rows: Sequence[Sequence[int]], filler: int = 0, multiple: int = 1) -> Ids:
    ids = np.full((len(rows), -(-max(map(len, rows)) // multiple) * multiple), filler, np.int64)
    for index, row in enumerate(rows):
        ids[index, : len(row)] = row
    return ids


class Inputs:
    def __init__(self, tables: Mapping[str, Floats]) -> None:
        self.embedding, self._positions, encoder, decoder = (tables[name] for name in TABLES)
        size = len(self._positions)
        causal = np.where(np.arange(1 - size, size) > 0, np.float32(MASKED), decoder)
        # A bias depends only on the distance from query to key, so [query, head, key] is a view of one row.
        self._encoder_bias, self._decoder_bias = (
            sliding_window_view(row, size, axis=1)[:, ::-1].swapaxes(0, 1) for row in (encoder, causal)
        )

    def source(self, sources: Sequence[Sequence[int]], multiple: int = 1) -> tuple[Floats, Floats, Floats]:
        """Embeddings [B, S, width], the encoder's bias [B, H, S, S] and the padding's [B, 1, 1, S]."""
        ids = padded(sources, multiple=multiple)[:, : len(self._positions)]
        size = ids.shape[1]
        beyond = np.arange(size) >= np.array([len(source) for source in sources])[:, None, None, None]
        padding = beyond * np.float32(MASKED)
        bias = self._encoder_bias[:size, :, :size].swapaxes(0, 1) + padding
        return self.embedding[ids] + self._positions[:size], np.ascontiguousarray(bias), padding

    def target(self, ids: Ids, start: Ids, keys: int) -> tuple[Floats, Floats]:
        """Embeddings [B, n, width] from each row's start, and the decoder's bias [B, H, n, keys]."""
        positions = start[:, None] + np.arange(ids.shape[1])
        bias = self._decoder_bias[positions, :, :keys].swapaxes(1, 2)
        return self.embedding[ids] + self._positions[positions], np.ascontiguousarray(bias)
