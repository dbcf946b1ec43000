"""Greedy translation of many segments at once. Each gets the words that it would get alone."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

import numpy as np

from bipcat import Content
from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.policy import Distribution, Policy, predict
from bipcat_server.decoding.rules import longest_target
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Network, Steps
from bipcat_server.models.shape import Shape
from bipcat_server.models.vocabulary import Tokens

_BATCH_BYTES = 160e6
"""Each step reads all the weights, so larger batches are faster. Two must fit within the server's memory."""

_PART_BYTES = 2e6
"""For a part's remembered tokens, and its rows of the output layer."""

_CACHED = 3.4
"""Positions in the caches for each token of the source: its own, a longer target's, and holes left by growing."""

_BATCH_SIZE = 96

_Translations = list[tuple[int, Content]]


class _AbandonedError(Exception):
    """Nobody waits for the batch any longer."""


def translate(
    direction: Direction, sources: Sequence[Source], policy: Policy, pause: Callable[[], None] = lambda: None
) -> Iterator[_Translations]:
    """Each source's index and translation, a batch at a time. `pause` is called between steps."""
    batches, abandoned = list(_batches(direction.model.shape, sources, policy)), Event()
    network, lanes = direction.model.network.lanes() if len(batches) > 1 else (direction.model.network, 1)

    def between_steps() -> None:
        if abandoned.is_set():
            raise _AbandonedError
        pause()

    def work(batch: list[int]) -> _Translations:
        segments = [Segment(direction, sources[index], policy) for index in batch]
        return list(zip(batch, _targets(network, segments, between_steps), strict=True))

    under_way: deque[Future[_Translations]] = deque()
    with ThreadPoolExecutor(lanes, "batch") as threads:
        try:
            for batch in batches:
                under_way.append(threads.submit(work, batch))
                if len(under_way) > 2 * lanes:
                    yield under_way.popleft().result()
            yield from (each.result() for each in under_way)
        finally:
            abandoned.set()


def _targets(network: Network, segments: list[Segment], pause: Callable[[], None]) -> list[Content]:
    decoders = [decoder for segment in segments for decoder in segment.decoders]
    for adapter in {id(decoder.adapter): decoder.adapter for decoder in decoders}.values():
        alike = [decoder for decoder in decoders if decoder.adapter is adapter]
        for start in range(0, len(alike), _BATCH_SIZE):
            _decode_together(network, alike[start : start + _BATCH_SIZE], pause)
    # Each decoder now knows its greedy choices, so reading them off takes no further pass.
    empty = Content()
    return [segment.render(empty, list(segment.words(empty))).content for segment in segments]


def _batches(shape: Shape, sources: Sequence[Source], policy: Policy) -> Iterator[list[int]]:
    """Sources of the same adapters and of like length, so that little is padded.

    The longest come first, so that no lane is left waiting for a slow batch at the end.
    """
    longest = [max((len(part.tokens) for part in source.parts), default=0) for source in sources]
    adapters = [sorted({id(policy.adapter(part)) for part in source.parts}) for source in sources]
    token_bytes = _CACHED * 2 * shape.decoder_layers * shape.heads * shape.head_width * 4
    batch: list[int] = []
    parts = 0
    for index in sorted(range(len(sources)), key=lambda index: (adapters[index], -longest[index])):
        parts += len(sources[index].parts)
        first = batch[0] if batch else index
        full = parts > _BATCH_SIZE or parts * (_PART_BYTES + longest[first] * token_bytes) > _BATCH_BYTES
        if batch and (full or adapters[index] != adapters[first]):
            yield batch
            batch, parts = [], len(sources[index].parts)
        batch.append(index)
    if batch:
        yield batch


def _decode_together(network: Network, decoders: list[Decoder], pause: Callable[[], None]) -> None:
    vocabulary = decoders[0].vocabulary
    pause()
    context = network.encode([decoder.part.tokens for decoder in decoders], decoders[0].adapter)
    paths: list[Tokens] = [()] * len(decoders)
    while decoders:
        pause()
        ids = np.array([vocabulary.readable(path[-1:]) or [vocabulary.start] for path in paths])
        steps = context.read(ids, np.full(len(paths), len(paths[0]))).at(np.s_[:, 0])
        distributions = predict(network, steps.states)
        _revise(decoders, paths, steps, distributions)
        rows = list(range(len(decoders)))
        for row in reversed(range(len(decoders))):
            decoder = decoders[row]
            token = decoder.note(
                paths[row], steps.states[row], steps.attention[row], distributions[row]
            ).token
            paths[row] += (token,)
            if token == vocabulary.end or len(paths[row]) > min(
                longest_target(decoder.part), decoder.room - 1
            ):
                rows[row] = rows[-1]  # the last row takes its place, so that the others' caches stay put
                rows.pop()
        if len(rows) < len(decoders):
            decoders, paths = [decoders[row] for row in rows], [paths[row] for row in rows]
            context.keep(np.array(rows, np.int64))


def _revise(
    decoders: list[Decoder], paths: list[Tokens], steps: Steps, distributions: list[Distribution]
) -> None:
    """The decoders share a policy, so their revisers of each kind can work as one."""
    all_revisers = [(row, reviser) for row, decoder in enumerate(decoders) for reviser in decoder.revisers]
    for kind in dict.fromkeys(type(reviser) for _, reviser in all_revisers):
        rows, revisers = zip(*(each for each in all_revisers if type(each[1]) is kind), strict=True)
        kind.together(
            revisers, [paths[row] for row in rows], steps.at(list(rows)), [distributions[row] for row in rows]
        )
