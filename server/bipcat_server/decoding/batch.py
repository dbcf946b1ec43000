"""Greedy translation of many segments at once. Each gets the words that it would get alone."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bipcat import Content
from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.policy import Policy, predict
from bipcat_server.decoding.rules import longest_target
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens

_BATCH_TOKENS = 1200
_BATCH_SIZE = 48


def translate(
    direction: Direction, sources: Sequence[Source], policy: Policy, pause: Callable[[], None] = lambda: None
) -> Iterator[list[tuple[int, Content]]]:
    """Each source's index and translation, a batch at a time. `pause` is called between steps."""
    for batch in _batches(sources, policy):
        segments = [Segment(direction, sources[index], policy) for index in batch]
        decoders = [decoder for segment in segments for decoder in segment.decoders]
        for adapter in {id(decoder.adapter): decoder.adapter for decoder in decoders}.values():
            alike = [decoder for decoder in decoders if decoder.adapter is adapter]
            for start in range(0, len(alike), _BATCH_SIZE):
                _decode_together(direction, alike[start : start + _BATCH_SIZE], pause)
        # Each decoder now knows its greedy choices, so reading them off takes no further pass.
        empty = Content()
        targets = [segment.render(empty, list(segment.words(empty))).content for segment in segments]
        yield list(zip(batch, targets, strict=True))


def _batches(sources: Sequence[Source], policy: Policy) -> Iterator[list[int]]:
    """Sources of one adapter and of like length, so that little is padded."""
    longest = [max((len(part.tokens) for part in source.parts), default=0) for source in sources]
    adapters = [id(policy.adapter(source.parts[0])) if source.parts else 0 for source in sources]
    batch: list[int] = []
    parts = 0
    for index in sorted(range(len(sources)), key=lambda index: (adapters[index], longest[index])):
        parts += len(sources[index].parts)
        full = parts > _BATCH_SIZE or parts * longest[index] > _BATCH_TOKENS
        if batch and (full or adapters[index] != adapters[batch[0]]):
            yield batch
            batch, parts = [], len(sources[index].parts)
        batch.append(index)
    if batch:
        yield batch


def _decode_together(direction: Direction, decoders: list[Decoder], pause: Callable[[], None]) -> None:
    network, vocabulary = direction.model.network, direction.model.vocabulary
    pause()
    context = network.encode([decoder.part.tokens for decoder in decoders], decoders[0].adapter)
    paths: list[Tokens] = [()] * len(decoders)
    active = list(range(len(decoders)))
    position = 0
    while active:
        pause()
        if len(active) <= 0.8 * len(decoders):  # narrowing copies the caches, so it waits for a few to finish
            context.keep(np.array(active))
            decoders, paths = [decoders[row] for row in active], [paths[row] for row in active]
            active = list(range(len(active)))
        ids = np.array([vocabulary.readable(path[-1:]) or [vocabulary.start] for path in paths])
        states, read, attention = context.read(ids, np.full(len(paths), position))
        position += 1
        going = []
        for row, distribution in zip(active, predict(network, states[active, 0]), strict=True):
            decoder = decoders[row]
            steps = Steps(states[row], read[row], attention[row, :, : len(decoder.part.tokens)])
            token = decoder.note(paths[row], steps, distribution).token
            paths[row] += (token,)
            if token != vocabulary.end and position <= min(longest_target(decoder.part), decoder.room - 1):
                going.append(row)
        active = going
