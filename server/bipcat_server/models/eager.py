"""The transformer in PyTorch: for learning, for decoding on a GPU, and in float32 as the reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bipcat import BipcatError
from bipcat_server.models.inputs import TABLES, Floats, Ids, Inputs, padded
from bipcat_server.models.network import Adapter, Context, Steps, aligning_layer, cache_size
from bipcat_server.models.shape import Shape
from bipcat_server.models.transformer import Decoded, Transformer
from bipcat_server.models.weights import Weights

Products = Callable[[Tensor, str], Tensor]
"""Multiplies rows by the named frozen matrix."""


class GpuMemoryError(BipcatError):
    """The call can be made again once there is room."""


@contextmanager
def memory_explained() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise GpuMemoryError(
            "the GPU is out of memory; no feedback is lost. Close other programs that use it, "
            "or start the server with --device cpu"
        ) from None


class _Operators:
    """Products run in the weights' precision. Sums, norms and softmax stay in float32, where T5 needs them."""

    def __init__(
        self, shape: Shape, weights: Weights, products: Products, adapter: Mapping[str, Tensor]
    ) -> None:
        self._shape = shape
        self._weights = weights
        self._products = products
        self._adapter = adapter

    def linear(self, x: Tensor, name: str) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        y = self._products(rows, name)
        if (bias := self._weights.get(f"{name}.bias")) is not None:
            y = y + bias
        if (down := self._adapter.get(f"{name}.down")) is not None:
            up = self._adapter[f"{name}.up"]
            if down.ndim == 3:  # each segment of the batch has an adapter of its own
                return torch.baddbmm(y.view(*x.shape[:-1], -1), x @ down, up)
            y = torch.addmm(y, rows @ down, up)
        return y.view(*x.shape[:-1], -1)

    def norm(self, x: Tensor, name: str) -> Tensor:
        weight, epsilon = self._weights[f"{name}.weight"], self._shape.norm_epsilon
        if self._shape.norm_first:
            return functional.rms_norm(x, weight.shape, weight, epsilon)
        return functional.layer_norm(x, weight.shape, weight, self._weights[f"{name}.bias"], epsilon)

    def activate(self, x: Tensor) -> Tensor:
        return functional.relu(x) if self._shape.activation == "relu" else functional.silu(x)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return x + y

    def split_heads(self, x: Tensor, count: int) -> list[Tensor]:
        return list(x.unflatten(-1, (count, self._shape.heads, -1)).permute(2, 0, 3, 1, 4))

    def write(self, cache: Tensor, new: Tensor, start: Tensor) -> Tensor:
        positions = start[:, None] + torch.arange(new.shape[2], device=start.device)
        return cache.scatter_(2, positions[:, None, :, None].expand_as(new), new)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        weights = torch.softmax(queries @ keys.mT + bias, dim=-1)
        return (weights @ values).transpose(1, 2).flatten(2), weights


class EagerNetwork:
    @memory_explained()
    def __init__(
        self,
        shape: Shape,
        weights: Weights,
        device: str = "cpu",
        precision: torch.dtype = torch.float32,
        products: Products | None = None,
        inputs: Inputs | None = None,
    ) -> None:
        """With `products` and `inputs`, nothing large of the weights is kept."""
        self.shape = shape
        self.device = torch.device(device)
        self.inputs = inputs or Inputs({name: weights[name].numpy() for name in TABLES})
        self.spreads = {name: float(weights[f"{name}.weight"].std()) for name in shape.linears()}
        """How large each linear map's weights are."""
        self._products = products or self._product
        self._weights = {
            name: value.to(device, precision if value.ndim == 2 else torch.float32, copy=value.ndim == 1)
            for name, value in weights.items()
            if name not in TABLES and not (products and value.ndim == 2)
        }
        self._placed: tuple[Adapter, dict[str, Tensor]] = ({}, {})

    def encode(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> Context:
        return self.caches(sources, adapter)

    @memory_explained()
    def caches(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> "Caches":
        placed = self._placed
        if placed[0] is not adapter:
            placed = self._placed = adapter, {name: self.tensor(value) for name, value in adapter.items()}
        with torch.inference_mode():
            return Caches(self, placed[1], sources)

    @memory_explained()
    @torch.inference_mode()
    def predict(self, states: Floats) -> tuple[Floats, Floats]:
        probabilities = self.logits(self.tensor(states)).softmax(dim=-1)
        return probabilities.numpy(force=True), torch.special.entr(probabilities).sum(dim=-1).numpy(
            force=True
        )

    def lanes(self) -> tuple["EagerNetwork", int]:
        return self, 1

    def forward(
        self, sources: Sequence[Sequence[int]], inputs: Sequence[Sequence[int]], adapter: Mapping[str, Tensor]
    ) -> Decoded[Tensor]:
        """Reads each decoder input whole. The result is differentiable in the adapter."""
        transformer, ids = self.transformer(adapter), padded(inputs)
        embedded, bias, padding = map(self.tensor, self.inputs.source(sources))
        x, causal = map(self.tensor, self.inputs.target(ids, np.zeros(len(ids), np.int64), ids.shape[1]))
        return transformer.decode(x, causal, transformer.encode(embedded, bias), padding)

    def steps(self, decoded: Decoded[Tensor]) -> Steps:
        layer = aligning_layer(self.shape)
        parts = decoded.states, decoded.read[layer], decoded.attention[layer].mean(dim=1)
        return Steps(*(part.numpy(force=True) for part in parts))

    def logits(self, states: Tensor) -> Tensor:
        return _Operators(self.shape, self._weights, self._products, {}).linear(states, "output")

    def tensor(self, array: Floats | Ids) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _product(self, rows: Tensor, name: str) -> Tensor:
        weight = self._weights[f"{name}.weight"]
        return functional.linear(rows.to(weight.dtype), weight).float()

    def transformer(self, adapter: Mapping[str, Tensor]) -> Transformer[Tensor]:
        return Transformer(self.shape, _Operators(self.shape, self._weights, self._products, adapter))


class Caches:
    """A context in PyTorch. Its caches are made once, with room for any likely target, and written in place."""

    def __init__(
        self, network: EagerNetwork, adapter: Mapping[str, Tensor], sources: Sequence[Sequence[int]]
    ) -> None:
        self.adapter = adapter
        self._network = network
        self._transformer = network.transformer(adapter)
        embedded, bias, self.padding = map(network.tensor, network.inputs.source(sources))
        self.source = torch.stack(self._transformer.encode(embedded, bias))
        """[2·layers, B, H, S, k]"""
        *sizes, length, width = self.source.shape
        self.past = self.source.new_zeros(*sizes, min(2 * length + 16, network.shape.positions), width)

    @memory_explained()
    @torch.inference_mode()
    def read(self, ids: Ids, start: Ids) -> Steps:
        network, size = self._network, self.make_room(ids, start)
        x, bias = map(network.tensor, network.inputs.target(ids, start, size))
        past = list(self.past[:, :, :, :size]), network.tensor(start)
        return network.steps(self._transformer.decode(x, bias, list(self.source), self.padding, past))

    @memory_explained()
    @torch.inference_mode()
    def keep(self, rows: Ids) -> None:
        kept = self._network.tensor(rows)
        self.padding, self.source, self.past = self.padding[kept], self.source[:, kept], self.past[:, kept]

    def make_room(self, ids: Ids, start: Ids) -> int:
        """How much of the cache a pass over these tokens uses."""
        size = cache_size(self._network.shape, ids, start)
        if size > self.past.shape[3]:
            self.past = functional.pad(self.past, (0, 0, 0, 2 * size - self.past.shape[3]))
        return size
