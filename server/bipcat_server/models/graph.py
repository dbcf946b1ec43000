"""Records the transformer as int8 graphs for ONNX Runtime.

A position's result must not depend on how many others share its pass, or a suggestion would depend on drafts
and batch neighbours. So activations are quantised by blocks of each row, and all products take one kernel.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from bipcat_server.models.inputs import TABLES, Floats
from bipcat_server.models.network import aligning_layer
from bipcat_server.models.shape import Shape
from bipcat_server.models.transformer import Transformer

_BLOCK = 64  # with larger blocks, the runtime sums pairs of rows and odd rows in different orders
_RUNTIME = "com.microsoft"


class _Recorder:
    """The transformer's operators, on the names of a graph's values."""

    def __init__(self, shape: Shape, weights: Mapping[str, Floats]) -> None:
        self._shape = shape
        self._weights = weights
        self._nodes: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._constants: list[Any] = []

    def input(self, name: str, rank: int, kind: int = TensorProto.FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, value: str, name: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def constant(self, value: NDArray[Any] | list[int]) -> str:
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

    def logits(self, states: str, with_bias: bool) -> str:
        """A few of a state's dimensions are a hundred times the rest. Sorted, they coarsen only one block."""
        shape = self._shape
        last_norm = "decoder" if shape.norm_first else f"decoder.{shape.decoder_layers - 1}.feed"
        order = np.argsort(np.abs(self._weights[f"{last_norm}.norm.weight"]), kind="stable")
        sorted_states = self.node("Gather", states, self.constant(order), axis=1)
        return self.product(
            sorted_states,
            self._weights["output.weight"][:, order],
            self._weights["output.bias"] if with_bias else None,
        )

    def product(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        out, into = weight.shape
        blocks = np.pad(np.ascontiguousarray(weight), ((0, 0), (0, -into % _BLOCK))).reshape(out, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(axis=2), 1e-12) / 127
        levels = (np.rint(blocks / scales[:, :, None]) + 128).astype(np.uint8)
        inputs = [x, self.constant(levels), self.constant(scales)]
        inputs += [] if bias is None else ["", "", self.constant(bias)]
        sizes = {"K": into, "N": out, "bits": 8, "block_size": _BLOCK}
        return self.node("MatMulNBits", *inputs, domain=_RUNTIME, accuracy_level=4, **sizes)

    def _minus_product(self, x: str, y: str, transposed: bool = False) -> str:
        # With a factor of 1, the runtime gives a single row a kernel of its own, which sums in another order.
        return self.node("FusedMatMul", x, y, domain=_RUNTIME, alpha=-1.0, transB=transposed)

    def linear(self, x: str, name: str) -> str:
        frozen = self.product(x, self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias"))
        low = self._minus_product(x, self.input(f"{name}.down", 2))
        return self.add(frozen, self._minus_product(low, self.input(f"{name}.up", 2)))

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
        x = self.node("Reshape", x, self.constant([0, 0, -1, self._shape.head_width]))
        x = self.node("Transpose", x, perm=[0, 2, 1, 3])
        if count == 1:
            return [x]
        parts = [f"{x}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node("Split", [x], parts, axis=1, num_outputs=count))
        return parts

    def write(self, cache: str, new: str, start: str) -> str:
        # The caller binds the cache and this output to one buffer, so that nothing is copied.
        self._nodes.append(helper.make_node("TensorScatter", [cache, new, start], [f"{cache}.written"]))
        self._outputs.append(helper.make_tensor_value_info(f"{cache}.written", TensorProto.FLOAT, None))
        return f"{cache}.written"

    def attend(self, queries: str, keys: str, values: str, bias: str) -> tuple[str, str]:
        weights = self.node("Softmax", self.node("Sub", bias, self._minus_product(queries, keys, True)))
        heads = self.node(
            "Transpose", self.node("Neg", self._minus_product(weights, values)), perm=[0, 2, 1, 3]
        )
        return self.node("Reshape", heads, self.constant([0, 0, -1])), weights


def _encoder(graph: _Recorder, shape: Shape) -> None:
    source = Transformer(shape, graph).encode(graph.input("x", 3), graph.input("bias", 4))
    for index, part in enumerate(source):
        graph.output(part, f"source.{index}")


def _decoder(graph: _Recorder, shape: Shape) -> None:
    source, past = (
        [graph.input(f"{kind}.{index}", 4) for index in range(2 * shape.decoder_layers)]
        for kind in ("source", "past")
    )
    x, bias, padding = graph.input("x", 3), graph.input("bias", 4), graph.input("padding", 4)
    start = graph.input("start", 1, TensorProto.INT64)
    decoded = Transformer(shape, graph).decode(x, bias, source, padding, (past, start))
    graph.output(decoded.states, "states")
    graph.output(decoded.read[aligning_layer(shape)], "read")
    graph.output(decoded.attention[aligning_layer(shape)], "attention")


def _predictor(graph: _Recorder, shape: Shape) -> None:
    logits = graph.logits(graph.input("states", 2), with_bias=True)
    graph.output(logits, "logits")
    graph.output(graph.node("Softmax", logits), "probabilities")


def write_graphs(shape: Shape, weights: Mapping[str, Floats], folder: Path) -> None:
    """Writes all that `Int8Network` reads."""
    for name, record in (("encoder", _encoder), ("decoder", _decoder), ("predictor", _predictor)):
        graph = _Recorder(shape, weights)
        record(graph, shape)
        graph.save(folder / f"{name}.onnx")
    for name in TABLES:
        np.save(folder / f"{name}.npy", weights[name])


def write_products(shape: Shape, weights: Mapping[str, Floats], folder: Path) -> None:
    """Writes all that `Int8Products` reads: each frozen matrix as a graph of its own, and its transpose."""
    for name in (*shape.linears(), "output"):
        matrix = weights[f"{name}.weight"]
        for label, weight in ((name, matrix), (f"{name}.transposed", matrix.T)):
            graph = _Recorder(shape, weights)
            x = graph.input("x", 2)
            graph.output(
                graph.logits(x, with_bias=False) if label == "output" else graph.product(x, weight), "y"
            )
            graph.save(folder / f"{label}.onnx")
