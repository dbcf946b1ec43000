"""Runs the int8 graphs on the CPU. A step is one call that leaves Python, and needs no PyTorch."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime

from bipcat_server.models.inputs import TABLES, Floats, Ids, Inputs
from bipcat_server.models.network import Adapter, Steps, cache_size
from bipcat_server.models.shape import Shape

onnxruntime.disable_telemetry_events()

GRAPH_FORMAT = 3
"""Raised whenever `graph.py` writes something else, so that stored graphs are made anew."""

_ENCODED_TOGETHER = 256
"""Source tokens. With more in a pass, its values no longer fit in a core's cache."""

_VECTOR = 4
"""Sources are padded to a multiple of this, since on Arm a softmax sums a shorter tail in another order."""


def open_graph(path: Path, threads: int, arena: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = arena
    options.enable_mem_pattern = False  # shapes change at every call
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the next graph needs the cores
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _rows(x: Floats, *head: int) -> dict[str, Floats | Ids]:
    """Embeddings [B, n, width] as a graph takes them, given the shape of one head of one row."""
    return {"x": x.reshape(-1, x.shape[2]), "heads": np.array([*x.shape[:2], -1, *head])}


class Int8Network:
    def __init__(self, shape: Shape, folder: Path, threads: int = 0, arena: bool = True) -> None:
        """Opens what `write_graphs` wrote. With 0 threads there is one for each core."""
        self.shape = shape
        self._folder, self._cores = folder, threads or os.cpu_count() or 1
        self.inputs = Inputs(
            {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in TABLES}
        )
        self._encoder, self.decoder, self._predictor = (
            open_graph(folder / f"{name}.onnx", threads, arena)
            for name in ("encoder", "decoder", "predictor")
        )
        self._no_adapter = {
            f"{name}.{half}": np.zeros(size, np.float32)
            for name, (into, out) in shape.linears().items()
            for half, size in (("down", (into, 0)), ("up", (0, out)))
        }
        self._encoder_maps, self._decoder_maps = (
            [value.name for value in session.get_inputs() if value.name in self._no_adapter]
            for session in (self._encoder, self.decoder)
        )

    def encode(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> "_Context":
        adapter = adapter or self._no_adapter
        x, bias, padding = self.inputs.source(sources, _VECTOR)
        maps, step = {name: adapter[name] for name in self._encoder_maps}, -(-_ENCODED_TOGETHER // x.shape[1])
        shape = self.shape
        size = len(x), shape.heads, x.shape[1], shape.head_width
        source = [np.empty(size, np.float32) for _ in range(2 * shape.decoder_layers)]
        for rows in (slice(at, at + step) for at in range(0, len(x), step)):
            parts = self._encoder.run(None, _rows(x[rows], shape.head_width) | {"bias": bias[rows]} | maps)
            for whole, part in zip(source, parts, strict=True):
                whole[rows] = part
        maps = {name: adapter[name] for name in self._decoder_maps}
        return _Context(self, source, padding, max(map(len, sources)), maps)

    def predict(self, states: Floats) -> tuple[Floats, Floats]:
        logits, probabilities = self._predictor.run(None, {"states": states})
        rows, best = np.arange(len(states)), logits.argmax(axis=1)
        log_sum = logits[rows, best] - np.log(probabilities[rows, best])
        return probabilities, np.maximum(log_sum - np.vecdot(probabilities, logits), 0)

    def lanes(self) -> tuple["Int8Network", int]:
        """Two batches at a time, so that one's products run while the other is in Python."""
        # On few cores, a graph's own threads would only take turns with the two callers.
        return (self._unthreaded if self._cores in (2, 3) else self), min(self._cores, 2)

    @cached_property
    def _unthreaded(self) -> "Int8Network":
        """An arena would keep the most that its batches ever needed."""
        return Int8Network(self.shape, self._folder, threads=1, arena=False)


class _Context:
    def __init__(
        self, network: Int8Network, source: list[Floats], padding: Floats, longest: int, adapter: Adapter
    ) -> None:
        self._network = network
        self._source = source
        self._padding = padding
        self._longest = longest
        self._adapter = adapter  # the binding only points at these arrays
        self._past = [part[:, :, :0] for part in source]
        self._binding = network.decoder.io_binding()
        for name, value in adapter.items():
            self._binding.bind_cpu_input(name, value)

    def read(self, ids: Ids, start: Ids) -> Steps:
        network, (batch, heads, held, width) = self._network, self._past[0].shape
        if (size := cache_size(network.shape, ids, start)) > held:
            for index, old in enumerate(self._past):  # one by one, so that each reuses another's memory
                self._past[index] = new = np.empty((batch, heads, size, width), np.float32)
                new[:, :, :held], new[:, :, held:] = old, 0
            self._bind()
        x, bias = network.inputs.target(ids, start, max(size, held))
        inputs = _rows(x, 1, width) | {"bias": bias.swapaxes(1, 2)[:, :, :, None].copy(), "start": start}
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        states, read, attention = (
            np.empty((*ids.shape, columns), np.float32)
            for columns in (x.shape[2], heads * width, self._padding.shape[3])
        )
        self._bind_output("states", states.reshape(ids.size, -1))
        self._bind_output("read", read.reshape(ids.size, -1))
        self._bind_output("attention", attention)
        network.decoder.run_with_iobinding(self._binding)
        return Steps(states, read, attention[:, :, : self._longest])

    def keep(self, rows: Ids) -> None:
        moved = np.flatnonzero(rows != np.arange(len(rows)))
        for part in (self._padding, *self._source, *self._past):
            part[moved] = part[rows[moved]]
        self._padding = self._padding[: len(rows)]
        self._source, self._past = (
            [part[: len(rows)] for part in parts] for parts in (self._source, self._past)
        )
        self._bind()

    def _bind(self) -> None:
        self._binding.bind_cpu_input("padding", self._padding[:, None])
        for index, (source, past) in enumerate(zip(self._source, self._past, strict=True)):
            self._binding.bind_cpu_input(f"source.{index}", source[:, None])
            self._binding.bind_cpu_input(f"past.{index}", past[:, None])
            self._bind_output(f"past.{index}.written", past[:, None])

    def _bind_output(self, name: str, array: Floats) -> None:
        self._binding.bind_ortvalue_output(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
