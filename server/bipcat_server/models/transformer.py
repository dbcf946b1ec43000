"""The encoder-decoder, written once for T5 and Marian over a small set of operators.

`eager.py` supplies the operators in PyTorch, for learning and for the GPU. `graph.py` records them as an int8
graph for the CPU. Shapes: B segments, n new positions, S source and T target positions, H heads of width k.
"""

from typing import Generic, NamedTuple, Protocol, TypeVar

from bipcat_server.models.shape import Shape

X = TypeVar("X")


class Operators(Protocol[X]):
    def linear(self, x: X, name: str) -> X:
        """The frozen map with its bias, plus the adapter's low-rank term."""

    def norm(self, x: X, name: str) -> X: ...

    def activate(self, x: X) -> X: ...

    def add(self, x: X, y: X) -> X: ...

    def split_heads(self, x: X, count: int) -> list[X]:
        """[B, n, count·H·k] to `count` of [B, H, n, k]."""

    def write(self, cache: X, new: X, start: X) -> X:
        """Puts [B, H, n, k] into [B, H, T, k], in place, from each row's start."""

    def attend(self, queries: X, keys: X, values: X, bias: X) -> tuple[X, X]:
        """The joined heads [B, n, H·k] and their weights [B, H, n, T]."""


class Decoded(NamedTuple, Generic[X]):
    states: X
    """[B, n, width], from which the next tokens are predicted."""
    attention: list[X]
    """Each layer's weights on the source, [B, H, n, S]."""
    read: list[X]
    """What each layer read from the source, [B, n, H·k]."""


class Transformer(Generic[X]):
    def __init__(self, shape: Shape, operators: Operators[X]) -> None:
        self._shape = shape
        self._op = operators

    def encode(self, x: X, bias: X) -> list[X]:
        """From source embeddings to the keys and values, by turns, that each decoder layer attends to."""
        op = self._op
        for layer in range(self._shape.encoder_layers):
            x = self._self_attention(x, f"encoder.{layer}.self", bias, None)
            x = self._feed_forward(x, f"encoder.{layer}.feed")
        x = self._before(x, "encoder")
        layers = range(self._shape.decoder_layers)
        return [
            part for layer in layers for part in op.split_heads(op.linear(x, f"decoder.{layer}.cross.kv"), 2)
        ]

    def decode(
        self, x: X, bias: X, source: list[X], source_bias: X, past: tuple[list[X], X] | None = None
    ) -> Decoded[X]:
        """Reads target embeddings. `past` holds the cached keys and values, and where each row goes on."""
        op = self._op
        attention, read = [], []
        for layer in range(self._shape.decoder_layers):
            cache = past and (past[0][2 * layer], past[0][2 * layer + 1], past[1])
            x = self._self_attention(x, f"decoder.{layer}.self", bias, cache)
            name = f"decoder.{layer}.cross"
            (queries,) = op.split_heads(op.linear(self._before(x, name), f"{name}.q"), 1)
            context, weights = op.attend(queries, source[2 * layer], source[2 * layer + 1], source_bias)
            x = self._after(x, context, name)
            x = self._feed_forward(x, f"decoder.{layer}.feed")
            attention.append(weights)
            read.append(context)
        return Decoded(self._before(x, "decoder"), attention, read)

    def _self_attention(self, x: X, name: str, bias: X, cache: tuple[X, X, X] | None) -> X:
        op = self._op
        queries, keys, values = op.split_heads(op.linear(self._before(x, name), f"{name}.qkv"), 3)
        if cache:
            keys, values = op.write(cache[0], keys, cache[2]), op.write(cache[1], values, cache[2])
        return self._after(x, op.attend(queries, keys, values, bias)[0], name)

    def _feed_forward(self, x: X, name: str) -> X:
        return self._after(x, self._op.activate(self._op.linear(self._before(x, name), f"{name}.in")), name)

    def _before(self, x: X, name: str) -> X:
        return self._op.norm(x, f"{name}.norm") if self._shape.norm_first else x

    def _after(self, x: X, inner: X, name: str) -> X:
        x = self._op.add(x, self._op.linear(inner, f"{name}.out"))
        return x if self._shape.norm_first else self._op.norm(x, f"{name}.norm")
