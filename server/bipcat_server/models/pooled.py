"""Decoding on a GPU, where a pass costs about the same for one translator as for eight.

So the passes that wait for the device run as one. Their inputs are copied into buffers of a few fixed sizes, which
is also what capturing a pass as a CUDA graph needs.
"""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import lru_cache, partial
from math import prod
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from bipcat_server.models.eager import Caches, EagerNetwork, memory_explained
from bipcat_server.models.inputs import MASKED, Floats, Ids
from bipcat_server.models.network import Adapter, Context, Steps
from bipcat_server.models.transformer import Decoded

_Question = TypeVar("_Question")
_Answer = TypeVar("_Answer")
Pass = Callable[[], Decoded[Tensor]]
_Layout = tuple[tuple[str, tuple[int, ...]], ...]

_MOST_TOGETHER = 8
_STAGES_KEPT = 24


def captured(run: Pass) -> Pass:
    """The same pass as one launch. Its result is written over by the next call."""
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # libraries allocate on first use, which a capture does not allow
        run()
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):  # learning goes on meanwhile
        decoded = run()

    def replay() -> Decoded[Tensor]:
        graph.replay()
        return decoded

    return replay


class _Queue(Generic[_Question, _Answer]):
    """Whoever finds the device free answers all who wait. Nobody waits for others to come."""

    def __init__(self, answer: Callable[[Sequence[_Question]], Sequence[_Answer]], device: Lock) -> None:
        self.waiting: deque[tuple[_Question, Future[_Answer]]] = deque()
        self._answer = answer
        self._device = device

    def ask(self, question: _Question) -> _Answer:
        own: Future[_Answer] = Future()
        self.waiting.append((question, own))
        with self._device:
            while not own.done():
                taken = [self.waiting.popleft() for _ in range(min(len(self.waiting), _MOST_TOGETHER))]
                questions, futures = zip(*taken, strict=True)
                try:
                    answers = self._answer(questions)
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
                else:
                    for future, answer in zip(futures, answers, strict=True):
                        future.set_result(answer)
        return own.result()


class _Segment:
    """One translator's context."""

    def __init__(self, caches: Caches, queue: "_Queue[_Read, Steps]") -> None:
        maps = {name: part for name, part in caches.adapter.items() if _is_stepped(name)}
        self.caches = caches
        self.layout: _Layout = tuple((name, tuple(part.shape)) for name, part in maps.items())
        self.adapter = torch.cat([part.flatten() for part in maps.values()]) if maps else None
        self.keep = caches.keep
        self._queue = queue

    def read(self, ids: Ids, start: Ids) -> Steps:
        return self._queue.ask(_Read(self, ids, start))


def _is_stepped(name: str) -> bool:
    """Whether a map is used in the decoder's passes. The others only serve to encode."""
    return name.startswith("decoder") and ".cross.kv." not in name


class _Read(NamedTuple):
    segment: _Segment
    ids: Ids
    start: Ids


class _Stage:
    """Buffers for a pass over up to B segments, each with its own adapter."""

    def __init__(
        self, network: EagerNetwork, capture: Callable[[Pass], Pass] | None, layout: _Layout, *sizes: int
    ) -> None:
        (batch, count, source, target), shape = sizes, network.shape
        zeros, parts = partial(torch.zeros, device=network.device), 2 * shape.decoder_layers
        self._network = network
        self._x, self._bias = zeros(batch, count, shape.width), zeros(batch, shape.heads, count, target)
        self._start, self._padding = zeros(batch, dtype=torch.int64), zeros(batch, 1, 1, source)
        self._source = zeros(parts, batch, shape.heads, source, shape.head_width)
        self._past = zeros(parts, batch, shape.heads, target, shape.head_width)
        lengths = [prod(size) for _, size in layout]
        self._adapters = zeros(batch, sum(lengths))
        maps = zip(layout, self._adapters.split(lengths, dim=1) if layout else (), strict=True)
        transformer = network.transformer({name: part.unflatten(1, size) for (name, size), part in maps})
        past = list(self._past), self._start
        run = partial(transformer.decode, self._x, self._bias, list(self._source), self._padding, past)
        self._run = capture(run) if capture else run

    def __call__(self, reads: Sequence[_Read]) -> list[Steps]:
        for buffer in (self._x, self._source, self._past, self._adapters):
            buffer.zero_()  # an overflow in one pass must not reach the next
        self._bias.fill_(MASKED)
        self._padding.fill_(MASKED)
        for row, read in enumerate(reads):
            self._load(row, *read)
        steps, answers = self._network.steps(self._run()), []
        for row, (segment, ids, start) in enumerate(reads):
            new = slice(int(start[0]), int(start[0]) + ids.shape[1])
            segment.caches.past[:, 0, :, new] = self._past[:, row, :, new]
            states, read_, attention = steps.at(np.s_[row : row + 1, : ids.shape[1]])
            attention = attention[:, :, : segment.caches.source.shape[3]]
            answers.append(Steps(states.copy(), read_.copy(), attention.copy()))
        return answers

    def _load(self, row: int, segment: _Segment, ids: Ids, start: Ids) -> None:
        network, caches, first = self._network, segment.caches, int(start[0])
        size, count, source = caches.make_room(ids, start), ids.shape[1], caches.source.shape[3]
        x, bias = map(network.tensor, network.inputs.target(ids, start, size))
        self._x[row, :count], self._bias[row, :, :count, :size], self._start[row] = x[0], bias[0], first
        self._padding[row, :, :, :source] = 0
        self._source[:, row, :, :source] = caches.source[:, 0]
        self._past[:, row, :, :first] = caches.past[:, 0, :, :first]
        if segment.adapter is not None:
            self._adapters[row] = segment.adapter


def _rounded(size: int, least: int) -> int:
    return max(1 << (size - 1).bit_length(), least)


class PooledNetwork:
    def __init__(self, network: EagerNetwork, capture: Callable[[Pass], Pass] | None = None) -> None:
        """Passes are captured only on request, since that has never run on a GPU."""
        self.shape, self.inputs = network.shape, network.inputs
        self._network = network
        self._capture = capture or (captured if os.environ.get("BIPCAT_CAPTURE") == "1" else None)
        self._stage = lru_cache(_STAGES_KEPT)(partial(_Stage, network, self._capture))
        self._device = Lock()
        self._reads = _Queue(self._read, self._device)
        self._predictions = _Queue(self._predict, self._device)

    @memory_explained()
    def encode(self, sources: Sequence[Sequence[int]], adapter: Adapter) -> Context:
        caches = self._network.caches(sources, adapter)
        return _Segment(caches, self._reads) if len(sources) == 1 else caches

    def predict(self, states: Floats) -> tuple[Floats, Floats]:
        return self._predictions.ask(states)

    def lanes(self) -> tuple[EagerNetwork, int]:
        """A document's batches are large enough as they are."""
        return self._network.lanes()

    @memory_explained()
    @torch.inference_mode()
    def _read(self, reads: Sequence[_Read]) -> list[Steps]:
        if len(reads) == 1 and not self._capture:
            return [segment.caches.read(ids, start) for segment, ids, start in reads]
        count = _rounded(max(read.ids.shape[1] for read in reads), 8)
        source = _rounded(max(read.segment.caches.source.shape[3] for read in reads), 64)
        target = _rounded(max(int(read.start[0]) for read in reads) + count, 64)
        layout = max((read.segment.layout for read in reads), key=len)
        return self._stage(layout, _rounded(len(reads), 1), count, source, target)(reads)

    def _predict(self, states: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
        cuts = np.cumsum([len(each) for each in states])[:-1]
        probabilities, entropies = self._network.predict(np.concatenate(states))
        return list(zip(np.split(probabilities, cuts), np.split(entropies, cuts), strict=True))
