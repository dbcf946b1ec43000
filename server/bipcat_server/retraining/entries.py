"""The log as retraining reads it: an entry for each rated or confirmed part of a source."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bipcat_server.decoding.policy import Frozen
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.learning import credit
from bipcat_server.learning.credit import Earlier, Rated
from bipcat_server.learning.reading import Reader
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.events import Confirmation, Feedback, Rating, Trace

_GROUPS = 10
HELD_OUT = 0
"""The group that judges a result. A source's group never changes, so no retraining has ever learned from it."""

USUAL, SPREAD = 0.65, 0.16
"""The mean and the standard deviation that rewards are brought to."""

_NO_IDS, _NO_FLOATS = np.zeros(0, np.int64), np.zeros(0, np.float32)


class Entry(NamedTuple):
    """T is the number of tokens that the feedback speaks of, and K that of the candidates for each."""

    source: Ids
    inputs: Ids
    """What the decoder reads."""
    places: Ids
    """[T]: where those tokens stand."""
    tokens: Ids
    logged: Floats
    """[T]: log π_0, or NaN where the log does not have it."""
    reward: float
    """δ. It is NaN for a confirmed segment."""
    sampled: bool
    group: int
    candidates: Ids = _NO_IDS
    """[T, K]: the logged token, and then the likeliest others under the model that the retraining starts with."""
    frozen: Floats = _NO_FLOATS
    """[T, K]: that model's log-probabilities."""
    aligned: Ids = _NO_IDS
    """[T]: the source token that it attends to most."""
    worths: Floats = _NO_FLOATS
    """[T, K]: the reward predicted for each candidate."""

    @property
    def rated(self) -> bool:
        return not np.isnan(self.reward)


def pack(entries: Sequence[Entry]) -> Arrays:
    arrays: Arrays = {}
    for name, column in zip(Entry._fields, zip(*entries, strict=True), strict=True):
        if isinstance(column[0], np.ndarray):
            arrays |= {name: np.concatenate(column), f"{name}.ends": np.cumsum(list(map(len, column)))}
        else:
            arrays[name] = np.array(column)
    return arrays


def unpack(arrays: Arrays) -> list[Entry]:
    columns = [
        np.split(arrays[name], arrays[f"{name}.ends"][:-1])
        if f"{name}.ends" in arrays
        else arrays[name].tolist()
        for name in Entry._fields
    ]
    return list(map(Entry._make, zip(*columns, strict=True)))


def source_key(feedback: Feedback) -> int:
    return zlib.crc32(feedback.source.text.casefold().encode())


def of_rating(reader: Reader, rating: Rating, earlier: Rating | None) -> Iterator[Entry]:
    """A partial rating is credited to the tokens that it adds, as it is online."""
    parts = _parts(reader, rating)
    before = Earlier(_parts(reader, earlier), earlier.reward) if earlier else None
    places, reward = credit.new_tokens(parts, rating.reward, rating.kept_tokens, rating.kept_reward, before)
    own = rating.model == reader.direction.model.info.revision
    for trace, part, new in zip(_traces(rating), parts, places, strict=True):
        logged = np.full(len(part.given + part.judged), np.nan, np.float32)
        if known := own and len(trace.log_probabilities) == len(part.judged):
            logged[len(part.given) :] = trace.log_probabilities
        sampled, group = known and rating.temperature > 0, source_key(rating) % _GROUPS
        yield from _entry(reader, part, new, logged, reward, sampled, group)


def of_confirmation(reader: Reader, confirmation: Confirmation) -> Iterator[Entry]:
    segment = Segment(reader.direction, Source(reader.direction, confirmation.source), Frozen())
    for index, tokens in segment.lessons(confirmation.target):
        part = Rated(segment.source.parts[index].tokens, (), tokens)
        unknown = np.full(len(tokens), np.nan, np.float32)
        yield from _entry(reader, part, range(len(tokens)), unknown, np.nan, False, HELD_OUT)


def _traces(rating: Rating) -> Sequence[Trace]:
    """Text from elsewhere may be only the start of a translation, so it gets no end token."""
    if rating.model or not (text := rating.target.text.strip()):
        return rating.traces
    return rating.traces or [Trace(rating.source.text, (), "", (), f" {text}", (), False, (), ())]


def _parts(reader: Reader, rating: Rating) -> list[Rated]:
    return [Rated(*reader.tokens(trace, rating.model)) for trace in _traces(rating)]


def _entry(
    reader: Reader,
    part: Rated,
    places: Sequence[int],
    logged: Floats,
    reward: float,
    sampled: bool,
    group: int,
) -> Iterator[Entry]:
    """Nothing, if the model cannot read the text or write any of it."""
    vocabulary, target = reader.vocabulary, part.given + part.judged
    try:
        tokens = np.array(vocabulary.readable(target), np.int64)
    except (ValueError, OverflowError):  # an imported trace may hold any number
        return
    kept = np.array([place for place in places if tokens[place] != vocabulary.unknown], np.int64)
    fits = max(len(part.source), len(target)) <= reader.network.shape.positions
    if len(kept) and fits and part.source and max(part.source) < vocabulary.size:
        inputs = np.array(reader.inputs(target[: kept[-1] + 1]))
        yield Entry(np.array(part.source), inputs, kept, tokens[kept], logged[kept], reward, sampled, group)
