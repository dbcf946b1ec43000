"""The network of BIP-NMT: a one-layer LSTM encoder-decoder with Luong's global attention.

Pre-training, decoding, learning and the critic all run these layers, each with weights of its own. The attentional
state is not fed back into the decoder, so a whole target takes one fused call.
Shapes: B segments, S source positions, n target positions, width w.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from bipcat_server.models.shape import Shape
from bipcat_server.models.transformer import Decoded

Carry = tuple[Tensor, Tensor]
"""An LSTM's output and its cell, [B, w] each."""


class Encoded(NamedTuple):
    values: Tensor
    """[B, S, w]"""
    keys: Tensor
    padding: Tensor
    """[B, 1, S], added to the attention scores."""


class Lstm:
    def __init__(self, shape: Shape, weights: Mapping[str, Tensor], dropout: float = 0.0) -> None:
        """`weights` has the arrays of the shape's `lstm_layout`."""
        self._shape = shape
        self._weights = weights
        self._dropout = dropout

    def __call__(self, source: Tensor, padding: Tensor, target: Tensor) -> Decoded[Tensor]:
        """Reads the embeddings of sources [B, S, w] and of whole decoder inputs [B, n, w]."""
        encoded, carry = self.encode(source, padding)
        return self.attend(self.recur("decoder", target, carry)[0], encoded)

    def encode(self, source: Tensor, padding: Tensor) -> tuple[Encoded, Carry]:
        """The decoder starts from the encoder's output at each source's last token."""
        zeros = source.new_zeros(len(source), source.shape[2])
        outputs, _ = self.recur("encoder", source, (zeros, zeros))
        last = outputs[torch.arange(len(source)), (padding[:, 0] == 0).sum(dim=1) - 1]
        values = outputs + source if self._shape.shortcut else outputs
        keys = functional.linear(values, self._weights["attention.weight"])
        if self._shape.shortcut:  # embeddings are far larger than an LSTM's outputs
            keys = keys * self._shape.width**-0.5
        return Encoded(values, keys, padding), (last, last)

    def recur(self, stack: str, x: Tensor, carry: Carry) -> tuple[Tensor, Carry]:
        """The encoder's or the decoder's outputs [B, n, w], and what it carries on from the last."""
        maps = [
            self._weights[f"{stack}.{name}.{role}"] for role in ("weight", "bias") for name in ("in", "carry")
        ]
        x = functional.dropout(x, self._dropout)
        if x.shape[1] == 1:  # the fused kernel first repacks the weights, which takes longer than one step
            output, cell = torch.lstm_cell(x[:, 0], carry, *maps)
            return output[:, None], (output, cell)
        outputs, output, cell = torch.lstm(
            x, [part[None] for part in carry], maps, True, 1, 0.0, torch.is_grad_enabled(), False, True
        )
        return outputs, (output[0], cell[0])

    def attend(self, outputs: Tensor, encoded: Encoded) -> Decoded[Tensor]:
        """The attentional states of Luong, Pham and Manning (2015), with their "general" score."""
        weights = torch.softmax(outputs @ encoded.keys.mT + encoded.padding, dim=-1)  # [B, n, S]
        read = weights @ encoded.values
        states = functional.linear(torch.cat([read, outputs], dim=-1), self._weights["combine.weight"]).tanh()
        return Decoded(functional.dropout(states, self._dropout), [weights[:, None]], [read])
