"""The networks alone, on random weights and forced lengths: with an adapter, but no drafts, memory or gRPC."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import ctranslate2
import numpy as np
import onnx
import pytest
import torch

from bipcat_server.learning.state import State, adapter_layout, unflatten
from bipcat_server.models import download
from bipcat_server.models.int8 import GRAPH_FORMAT, open_graph
from bipcat_server.models.model import Device, Model
from bipcat_server.models.pooled import PooledNetwork, captured
from tests.benchmarks.speed.peer import convert, thread_counts
from tests.benchmarks.speed.tables import SETTLE_SECONDS, ms, row, table, timed, versus
from tests.networks import random_marian
from tests.support import MODEL

SHAPES = {"base": (512, 2048, 8, 65001, "swish"), "big": (1024, 4096, 16, 54776, "relu")}
THREADS = int(os.environ.get("BIPCAT_THREADS", "0"))
SOURCE, PREFIX, TARGET, BATCH = 30, 20, 40, 16
DEVIATION, COLD = f"2 tokens after a prefix of {PREFIX}", f"{TARGET} tokens, cold"
BATCHED = f"{BATCH} segments of {TARGET} tokens"


@contextmanager
def marian(name):
    """A folder with such a model, and transformers' version of it."""
    width, inner, heads, vocabulary, activation = SHAPES[name]
    sizes = {"d_model": width, "activation_function": activation, "max_position_embeddings": 512}
    for stack in ("encoder", "decoder"):
        sizes |= {f"{stack}_layers": 6, f"{stack}_attention_heads": heads, f"{stack}_ffn_dim": inner}
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIPCAT_MODELS", scratch)
        oracle = random_marian(folder := Path(scratch) / "marian", vocabulary=vocabulary, **sizes)
        torch.save(oracle.state_dict(), folder / "pytorch_model.bin")
        yield folder, oracle


def usually(work, times):
    time.sleep(SETTLE_SECONDS)
    work()
    return median(timed(work) for _ in range(times))


def some_ids(*size):
    return np.random.default_rng(0).integers(2, 80, size)


class Ours:
    def __init__(self, network):
        self._network = network
        self._adapter = unflatten(State(network.shape).vector("adapter"), adapter_layout(network.shape))
        self._open = network.encode(some_ids(1, SOURCE).tolist(), self._adapter)
        self._open.read(some_ids(1, PREFIX), np.zeros(1, np.int64))

    def step(self):
        self._decode(self._open, some_ids(1, 1), PREFIX, 1)

    def deviate(self):
        """The prefix's last two tokens are new."""
        self._decode(self._open, some_ids(1, 2), PREFIX - 1, 2)

    def translate(self, batch):
        context = self._network.encode(some_ids(batch, SOURCE).tolist(), self._adapter)
        self._decode(context, some_ids(batch, 1), 0, TARGET)

    def _decode(self, context, ids, start, count):
        for _ in range(count):
            states = context.read(ids, np.full(len(ids), start)).states[:, -1]
            start, ids = start + ids.shape[1], self._network.predict(states)[0].argmax(axis=1)[:, None]


def products_alone(model):
    """A graph of a step's frozen products and nothing else."""
    folder, helper = model.derived(f"decoding-{GRAPH_FORMAT}"), onnx.helper
    nodes, constants, inputs = [], [], {}
    for name in ("decoder", "predictor"):
        whole = onnx.compose.add_prefix(onnx.load(folder / f"{name}.onnx"), name)
        stored = {constant.name: constant for constant in whole.graph.initializer}
        for node in whole.graph.node:
            if node.op_type == "MatMulIntegerToFloat":
                nodes.append(node)
                constants += [stored[each] for each in node.input[1:]]
                inputs[node.input[0]] = np.ones((1, stored[node.input[1]].dims[0]), np.uint8)
    ends = [
        [helper.make_tensor_value_info(name, kind, None) for name in names]
        for kind, names in (
            (onnx.TensorProto.UINT8, inputs),
            (onnx.TensorProto.FLOAT, [n.output[0] for n in nodes]),
        )
    ]
    whole.graph.CopyFrom(helper.make_graph(nodes, "products", *ends, constants))
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(whole, path := Path(scratch) / "products.onnx")
        return partial(open_graph(path, THREADS).run, None, inputs)


def step_row(label, model, ours):
    step, floor = usually(ours.step, 50), usually(products_alone(model), 50)
    return label, ms(step), ms(floor), f"{step / floor:.2f}"


def forced(peer, batch, length, prefix=0, at_once=False):
    peer.translate_batch(
        [["e"] * SOURCE] * batch,
        [["e"] * prefix] if prefix else None,
        beam_size=1,
        return_alternatives=at_once,
        min_decoding_length=prefix + length,
        max_decoding_length=prefix + length,
    )


def on_cpu(text, options):
    t5 = Model(download.fetch(MODEL, "", lambda _: None), threads=THREADS)
    steps = [step_row("t5-small", t5, Ours(t5.network))]
    table("Marian, on random weights", f"From a source of {SOURCE} tokens", "BipCAT", "Peer", "Ratio")
    for name in options.shapes:
        with marian(name) as (folder, _):
            ours = Ours((model := Model(download.find(str(folder)), threads=THREADS)).network)
            convert(folder, converted := folder.parent / "converted")
            peers = [ctranslate2.Translator(str(converted), intra_threads=count) for count in thread_counts()]
            for label, own, ways, times in (
                (DEVIATION, ours.deviate, [(1, 2, PREFIX, False), (1, 2, PREFIX, True)], 5),
                (COLD, partial(ours.translate, 1), [(1, TARGET)], 3),
                (BATCHED, partial(ours.translate, BATCH), [(BATCH, TARGET)], 1),
            ):
                theirs = min(usually(partial(forced, peer, *way), times) for peer in peers for way in ways)
                row(name, label, *versus(usually(own, times), theirs))
            steps.append(step_row(f"Marian {name}", model, ours))
    table("One step, with an adapter", "Whole", "Its int8 products alone", "Times as long")
    for cells in steps:
        row(*cells)


def on_gpu(text, options):
    """Beside plain PyTorch: transformers' `generate` in half precision."""
    device = Device(options.gpu_device)
    if device is Device.CUDA and not torch.cuda.is_available():
        print("\nThere is no GPU, so none was timed.")
        return
    table(
        f"Marian on the {device.name}", f"From a source of {SOURCE} tokens", "BipCAT", "transformers", "Ratio"
    )
    for name, capture in [(name, each) for name in options.shapes for each in (None, captured)]:
        if capture and device is Device.CPU:
            continue
        with marian(name) as (folder, oracle):
            network = PooledNetwork(Model(download.find(str(folder)), device).eager("float16"), capture)
            _gpu_rows(name + ", captured" * bool(capture), network, oracle.to(device.value, torch.float16))


def _gpu_rows(name, network, oracle):
    def generate(batch, length, prefix=0):
        source, target = (
            torch.from_numpy(some_ids(batch, n)).to(oracle.device) for n in (SOURCE, prefix + 1)
        )
        lengths = {"min_new_tokens": length, "max_new_tokens": length}
        oracle.generate(source, decoder_input_ids=target, num_beams=1, **lengths).tolist()

    team = [Ours(network) for _ in range(8)]
    with ThreadPoolExecutor(len(team)) as threads:
        for label, own, plain in (
            (DEVIATION, team[0].deviate, partial(generate, 1, 2, PREFIX)),
            (
                f"The same for {len(team)} translators at once",
                lambda: list(threads.map(Ours.deviate, team)),
                partial(generate, len(team), 2, PREFIX),
            ),
            (COLD, partial(team[0].translate, 1), partial(generate, 1, TARGET)),
            (BATCHED, partial(team[0].translate, BATCH), partial(generate, BATCH, TARGET)),
        ):
            row(name, label, *versus(usually(own, 3), usually(plain, 3)))
