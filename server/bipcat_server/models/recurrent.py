"""The LSTM as a frozen network with an adapter, for decoding and for learning alike."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from bipcat_server.models.eager import EagerNetwork, memory_explained
from bipcat_server.models.inputs import Ids, padded
from bipcat_server.models.lstm import Encoded, Lstm
from bipcat_server.models.network import Adapter, Steps
from bipcat_server.models.shape import Shape
from bipcat_server.models.transformer import Decoded
from bipcat_server.models.weights import Weights

_ADAPTERS_KEPT = 3
"""A profile decodes with its adapter and a milder one, and reads confirmations with none."""


class LstmNetwork(EagerNetwork):
    def __init__(self, shape: Shape, weights: Weights, device: str = "cpu") -> None:
        super().__init__(shape, weights, device)
        torch.set_num_threads(1)  # the results must not depend on whether learning has set this yet
        self._frozen = {name: weights[name].to(device) for name in shape.lstm_layout()}
        self._recent: list[tuple[Adapter, Lstm]] = []

    @memory_explained()
    @torch.inference_mode()
    def encode(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> "_Context":
        lstm = next((lstm for known, lstm in self._recent if known is adapter), None)
        if lstm is None:
            lstm = self._adapted({name: self.tensor(value) for name, value in adapter.items()})
            self._recent = [(adapter, lstm), *self._recent][:_ADAPTERS_KEPT]
        return _Context(self, lstm, sources)

    def forward(
        self, sources: Sequence[Sequence[int]], inputs: Sequence[Sequence[int]], adapter: Mapping[str, Tensor]
    ) -> Decoded[Tensor]:
        return self._adapted(adapter)(*self.source(sources), self.embed(padded(inputs)))

    def source(self, sources: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """Embeddings [B, S, width] and the padding's bias [B, 1, S]."""
        embedded, _, padding = self.inputs.source(sources)
        return self.tensor(embedded), self.tensor(padding[:, 0])

    def embed(self, ids: Ids) -> Tensor:
        return self.tensor(self.inputs.embedding[ids])

    def _adapted(self, adapter: Mapping[str, Tensor]) -> Lstm:
        """The fused kernel takes whole matrices, so the low-rank terms are added to them."""
        merged = {
            f"{name}.weight": torch.addmm(
                self._frozen[f"{name}.weight"], adapter[f"{name}.up"].T, adapter[f"{name}.down"].T
            )
            for name in self.shape.linears()
            if f"{name}.down" in adapter
        }
        return Lstm(self.shape, self._frozen | merged)


class _Context:
    """Keeps what the decoder carried into every position, so that it can go on from any."""

    def __init__(self, network: LstmNetwork, lstm: Lstm, sources: Sequence[Sequence[int]]) -> None:
        self._network = network
        self._lstm = lstm
        self._encoded, carry = lstm.encode(*network.source(sources))
        self._carries = torch.stack(carry)[:, :, None]  # [2, B, positions, width]

    @memory_explained()
    @torch.inference_mode()
    def read(self, ids: Ids, start: Ids) -> Steps:
        network, rows, count = self._network, torch.arange(len(ids)), ids.shape[1]
        if (more := int(np.max(start)) + count + 1 - self._carries.shape[2]) > 0:
            self._carries = torch.nn.functional.pad(self._carries, (0, 0, 0, more + 16))
        at, outputs = network.tensor(start), []
        output, cell = self._carries[:, rows, at]
        for offset, x in enumerate(network.embed(ids).split(1, dim=1), 1):
            _, (output, cell) = self._lstm.recur("decoder", x, (output, cell))
            self._carries[:, rows, at + offset] = torch.stack([output, cell])
            outputs.append(output)
        return network.steps(self._lstm.attend(torch.stack(outputs, dim=1), self._encoded))

    @memory_explained()
    @torch.inference_mode()
    def keep(self, rows: Ids) -> None:
        kept = self._network.tensor(rows)
        self._encoded = Encoded(*(part[kept] for part in self._encoded))
        self._carries = self._carries[:, kept]
