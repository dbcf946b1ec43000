"""Runs the int8 graphs on the CPU. A step is one call that leaves Python, and needs no PyTorch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from bipcat_server.models.inputs import TABLES, Floats, Ids, Inputs
from bipcat_server.models.network import Adapter, Steps, cache_size
from bipcat_server.models.shape import Shape

onnxruntime.disable_telemetry_events()

GRAPH_FORMAT = 1
"""Raised whenever `graph.py` writes something else, so that stored graphs are made anew."""


def open_graph(path: Path, threads: int, arena: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_cpu_mem_arena = arena
    options.enable_mem_pattern = False  # shapes change at every call
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the next graph needs the cores
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Int8Network:
    def __init__(self, shape: Shape, folder: Path, threads: int = 0) -> None:
        """Opens what `write_graphs` wrote. With 0 threads there is one for each core."""
        self.shape = shape
        self.inputs = Inputs(
            {name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in TABLES}
        )
        self._encoder, self.decoder, self._predictor = (
            open_graph(folder / f"{name}.onnx", threads) for name in ("encoder", "decoder", "predictor")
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
        x, bias, padding = self.inputs.source(sources)
        source = self._encoder.run(None, {"x": x, "bias": bias} | {n: adapter[n] for n in self._encoder_maps})
        return _Context(self, source, padding, {name: adapter[name] for name in self._decoder_maps})

    def predict(self, states: Floats) -> tuple[Floats, Floats]:
        logits, probabilities = self._predictor.run(None, {"states": states})
        rows, best = np.arange(len(states)), logits.argmax(axis=1)
        log_sum = logits[rows, best] - np.log(probabilities[rows, best])
        return probabilities, np.maximum(log_sum - np.vecdot(probabilities, logits), 0)


class _Context:
    def __init__(self, network: Int8Network, source: list[Floats], padding: Floats, adapter: Adapter) -> None:
        self._network = network
        self._source = source
        self._padding = padding
        self._adapter = adapter  # the binding only points at these arrays
        self._past = [part[:, :, :0] for part in source]
        self._binding = network.decoder.io_binding()
        for name, value in adapter.items():
            self._binding.bind_cpu_input(name, value)
        for name in Steps._fields:  # first, so that they are the first outputs
            self._binding.bind_output(name)

    def read(self, ids: Ids, start: Ids) -> Steps:
        size, held = cache_size(self._network.shape, ids, start), self._past[0].shape[2]
        if size > held:
            batch, heads, _, width = self._past[0].shape
            grown = np.zeros((len(self._past), batch, heads, size, width), np.float32)
            grown[:, :, :, :held] = self._past
            self._past = list(grown)
            self._bind()
        x, bias = self._network.inputs.target(ids, start, max(size, held))
        for name, value in (("x", x), ("bias", bias), ("start", start)):
            self._binding.bind_cpu_input(name, value)
        for name in Steps._fields:
            self._binding.bind_output(name)
        self._network.decoder.run_with_iobinding(self._binding)
        outputs = self._binding.get_outputs_as_ortvaluevector()
        states, read, attention = (outputs[index].numpy().copy() for index in range(3))
        return Steps(states, read, attention.mean(axis=1))

    def keep(self, rows: Ids) -> None:
        self._padding = self._padding[rows]
        self._source, self._past = ([part[rows] for part in parts] for parts in (self._source, self._past))
        self._bind()

    def _bind(self) -> None:
        self._binding.bind_cpu_input("padding", self._padding)
        for index, (source, past) in enumerate(zip(self._source, self._past, strict=True)):
            self._binding.bind_cpu_input(f"source.{index}", source)
            self._binding.bind_cpu_input(f"past.{index}", past)
            self._binding.bind_output(
                f"past.{index}.written", "cpu", 0, np.float32, past.shape, past.ctypes.data
            )
