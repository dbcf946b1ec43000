"""Records the transformer as int8 graphs for ONNX Runtime.

A position's result must not depend on how many others share its pass, or a suggestion would depend on drafts
and batch neighbours. So each row is quantised by itself, the frozen products are exact sums of integers, and each
float product takes the same kernel whatever its size. Between the layers, values are rows [B·n, width].
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from bipcat_server.models.inputs import TABLES, Floats
from bipcat_server.models.network import aligning_layer
from bipcat_server.models.shape import Shape
from bipcat_server.models.transformer import Transformer

_BLOCK = 64
_RUNTIME = "com.microsoft"


def quantised(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """The levels [in, out] of a matrix [out, in], and each output's scale.

    Without VNNI, x86 adds the products of neighbouring inputs in 16 bits. No two such levels sum past 128, so that
    cannot saturate, and every processor gets the same integers.
    """
    pairs = np.add.reduceat(weight, np.arange(0, weight.shape[1], 2), axis=1)
    scales = np.maximum(np.abs(pairs).max(axis=1), np.abs(weight).max(axis=1)).clip(1e-12) / 127
    return np.ascontiguousarray(np.rint(weight / scales[:, None]).T, np.int8), scales


class _Recorder:
    """The transformer's operators, on the names of a graph's values.

    A decoder is stepwise: its queries each have a product of their own, as their number varies from pass to pass.
    So they are [B, n, H, 1, k], and its keys and values [B, 1, H, T, k]. That also spares the runtime from
    repacking the caches, which would cost more than the sums.
    """

    def __init__(self, shape: Shape, weights: Mapping[str, Floats], stepwise: bool = False) -> None:
        self._shape = shape
        self._stepwise = stepwise
        self._weights = weights
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, rank: int, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def rows(self) -> str:
        """The embeddings. With them comes the shape that splits rows into heads."""
        self.input("heads", 1, TensorProto.INT64)
        return self.input("x", 2)

    def output(self, value: str, name: str) -> str:
        for node in self._nodes:  # renamed, since an operator that only names a value would copy it
            for names in (node.input, node.output):
                names[:] = [name if each == value else each for each in names]
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        return name

    def constant(self, value: ArrayLike) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def save(self, path: Path) -> None:
        graph = helper.make_graph(self._nodes, path.stem, self._inputs, self._outputs, self._constants)
        sets = [helper.make_opsetid("", 24), helper.make_opsetid(_RUNTIME, 1)]
        path.write_bytes(helper.make_model(graph, ir_version=12, opset_imports=sets).SerializeToString())

    def logits(self, states: str) -> str:
        """Without their bias, and up to a term that all tokens share.

        A few of a state's dimensions are a hundred times the rest, and their weights are nearly the same for all
        tokens. Centred and brought to one scale, they no longer coarsen the others.
        """
        weight = self._weights["output.weight"] - self._weights["output.weight"].mean(axis=0)
        spreads = np.maximum(weight.std(axis=0), 1e-12)
        return self.product(self.node("Mul", states, self.constant(spreads)), weight / spreads)

    def product(self, x: str, weight: Floats, signed: bool = True) -> str:
        """Rows that are not signed have twice the levels."""
        largest = self.node("ReduceMax", self.node("Abs", x) if signed else x, self.constant([1]))
        step, zero = (
            self.constant(np.float32(1 / (127 if signed else 255))),
            self.constant(np.uint8(128 * signed)),
        )
        rows = self.node("QuantizeLinear", self.node("Div", x, largest), step, zero)
        levels, scales = quantised(weight)
        inputs = rows, self.constant(levels), step, self.constant(scales), zero
        return self.node("Mul", self.node("MatMulIntegerToFloat", *inputs, domain=_RUNTIME), largest)

    def fine_product(self, x: str, weight: Floats) -> str:
        """Slower, with a scale for each block of a row: gradients range too widely for one."""
        out, into = weight.shape
        blocks = np.pad(np.ascontiguousarray(weight), ((0, 0), (0, -into % _BLOCK))).reshape(out, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        levels = (np.rint(blocks / scales[:, :, None]) + 128).astype(np.uint8)
        inputs = [x, self.constant(levels), self.constant(scales)]
        sizes = {"K": into, "N": out, "bits": 8, "block_size": _BLOCK}
        return self.node("MatMulNBits", *inputs, domain=_RUNTIME, accuracy_level=4, **sizes)

    def frozen(self, x: str, name: str) -> str:
        """The named matrix's product alone."""
        if name == "output":
            return self.logits(x)
        rectified = name.endswith("feed.out") and self._shape.activation == "relu"
        return self.product(x, self._weights[f"{name}.weight"], signed=not rectified)

    def biased(self, x: str, name: str) -> str:
        bias = self._weights.get(f"{name}.bias")
        return self.frozen(x, name) if bias is None else self.add(self.frozen(x, name), self.constant(bias))

    def linear(self, x: str, name: str) -> str:
        # With a factor of 1, the runtime gives a single row a kernel of its own, which sums in another order.
        low = self.node("Gemm", x, self.input(f"{name}.down", 2), alpha=-1.0)
        return self.node("Gemm", low, self.input(f"{name}.up", 2), self.biased(x, name), alpha=-1.0)

    def norm(self, x: str, name: str) -> str:
        weight, epsilon = self.constant(self._weights[f"{name}.weight"]), self._shape.norm_epsilon
        if self._shape.norm_first:
            return self.node("RMSNormalization", x, weight, epsilon=epsilon)
        bias = self.constant(self._weights[f"{name}.bias"])
        return self.node("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def activate(self, x: str) -> str:
        if self._shape.activation == "relu":
            return self.node("Relu", x)
        return self.node("QuickGelu", x, domain=_RUNTIME, alpha=1.0)  # x·sigmoid(αx)

    def add(self, x: str, y: str) -> str:
        return self.node("Add", x, y)

    def split_heads(self, x: str, count: int) -> list[str]:
        x = self._swapped(self.node("Reshape", x, "heads"))
        if count == 1:
            return [x]
        parts = [f"{x}.{index}" for index in range(count)]
        self._nodes.append(
            helper.make_node("Split", [x], parts, axis=2 if self._stepwise else 1, num_outputs=count)
        )
        return parts

    def write(self, cache: str, new: str, start: str) -> str:
        new = self.node("Transpose", new, perm=[0, 3, 2, 1, 4])
        # The caller binds the cache and this output to one buffer, so that nothing is copied.
        return self.output(self.node("TensorScatter", cache, new, start), f"{cache}.written")

    def attend(self, queries: str, keys: str, values: str, bias: str) -> tuple[str, str]:
        scores = self.node("FusedMatMul", queries, keys, domain=_RUNTIME, transB=True)
        weights = self.node("Softmax", self.add(scores, bias))
        heads = self._swapped(self.node("MatMul", weights, values))
        return self.node(
            "Reshape", heads, self.constant([-1, self._shape.heads * self._shape.head_width])
        ), weights

    def _swapped(self, x: str) -> str:
        """Between [B, n, H, k] and an encoder's [B, H, n, k]."""
        return x if self._stepwise else self.node("Transpose", x, perm=[0, 2, 1, 3])


def _encoder(graph: _Recorder, shape: Shape) -> None:
    source = Transformer(shape, graph).encode(graph.rows(), graph.input("bias", 4))
    for index, part in enumerate(source):
        graph.output(part, f"source.{index}")


def _decoder(graph: _Recorder, shape: Shape) -> None:
    source, past = (
        [graph.input(f"{kind}.{index}", 5) for index in range(2 * shape.decoder_layers)]
        for kind in ("source", "past")
    )
    x, bias, padding = graph.rows(), graph.input("bias", 5), graph.input("padding", 5)
    start = graph.input("start", 1, TensorProto.INT64)
    decoded = Transformer(shape, graph).decode(x, bias, source, padding, (past, start))
    graph.output(decoded.states, "states")
    graph.output(decoded.read[aligning_layer(shape)], "read")
    attention = decoded.attention[aligning_layer(shape)]
    graph.output(graph.node("ReduceMean", attention, graph.constant([2, 3]), keepdims=0), "attention")


def _predictor(graph: _Recorder, shape: Shape) -> None:
    logits = graph.output(graph.biased(graph.input("states", 2), "output"), "logits")
    graph.output(graph.node("Softmax", logits), "probabilities")


def write_graphs(shape: Shape, weights: Mapping[str, Floats], folder: Path) -> None:
    """Writes all that `Int8Network` reads."""
    for name, record in (("encoder", _encoder), ("decoder", _decoder), ("predictor", _predictor)):
        graph = _Recorder(shape, weights, stepwise=name == "decoder")
        record(graph, shape)
        graph.save(folder / f"{name}.onnx")
    for name in TABLES:
        np.save(folder / f"{name}.npy", weights[name])


def write_products(shape: Shape, weights: Mapping[str, Floats], folder: Path) -> None:
    """Writes all that `Int8Products` reads: each frozen matrix as a graph of its own, and its transpose."""
    for name in (*shape.linears(), "output"):
        forwards, backwards = _Recorder(shape, weights), _Recorder(shape, weights)
        forwards.output(forwards.frozen(forwards.input("x", 2), name), "y")
        forwards.save(folder / f"{name}.onnx")
        backwards.output(backwards.fine_product(backwards.input("x", 2), weights[f"{name}.weight"].T), "y")
        backwards.save(folder / f"{name}.transposed.onnx")
