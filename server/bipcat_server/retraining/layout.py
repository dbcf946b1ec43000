"""Lays a retraining's work out in shards, so that no later stage needs the log, or more than one shard at a time."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bipcat import Conflict
from bipcat_server.learning.reading import Reader
from bipcat_server.models.inputs import Floats
from bipcat_server.retraining import entries
from bipcat_server.retraining.entries import HELD_OUT, SPREAD, USUAL, Entry
from bipcat_server.retraining.material import FEWEST, Material
from bipcat_server.store.events import Confirmation, Rating
from bipcat_server.store.log import Log
from bipcat_server.store.work import Work

_FORMAT = 2
"""Work of any other format is begun again."""

SHARD = 128
_FEWEST_HELD_OUT = 10
_MOST_HELD_OUT = 32 * SHARD
_RATINGS_A_CONFIRMATION = 4
_REPEATS = 4


class Plan(NamedTuple):
    adapter: Floats
    """The one to start with."""
    mean: float
    deviation: float
    """Of the rewards."""
    learn: int
    """How many shards there are to learn from. Some confirmed segments are among them."""
    held: int
    kept: int
    """The same for held-out ratings, and for the confirmed segments that a result is checked on."""

    @staticmethod
    def of(work: Work) -> "Plan":
        arrays = work["plan"]
        return Plan(arrays["adapter"], *(arrays[name].item() for name in Plan._fields[1:]))

    @staticmethod
    def exists(work: Work) -> bool:
        return np.array_equal((work.get("plan") or {}).get("format", ()), [_FORMAT])

    def shards(self, *kinds: str) -> list[str]:
        return [f"{kind}-{number}" for kind in kinds for number in range(getattr(self, kind))]

    def standard(self, shard: Sequence[Entry]) -> list[Entry]:
        """A harsh rater's rewards and a generous one's come out the same."""
        return [e._replace(reward=USUAL + SPREAD * (e.reward - self.mean) / self.deviation) for e in shard]


class _Shards:
    def __init__(self, work: Work, kind: str) -> None:
        self.written = 0
        self._work, self._kind = work, kind
        self._open: list[Entry] = []

    def add(self, entry: Entry) -> None:
        self._open.append(entry)
        if len(self._open) == SHARD:
            self.close()

    def close(self) -> int:
        if self._open:
            # So that little is padded.
            self._open.sort(key=lambda entry: len(entry.source) + len(entry.inputs))
            self._work[f"{self._kind}-{self.written}"] = entries.pack(self._open)
            self.written, self._open = self.written + 1, []
        return self.written


def lay_out(work: Work, log: Log, reader: Reader, adapter: Floats, material: Material) -> Iterator[float]:
    """Yields the share that is done."""
    ratings, confirmations, until, later = material
    chance, in_force = random.Random(0), {*ratings, *later}
    checked = chance.sample(confirmations, min(len(confirmations), SHARD))
    repeated = [*confirmations] * _REPEATS
    again = chance.sample(repeated, min(len(repeated), len(ratings) // _RATINGS_A_CONFIRMATION))
    learn, held, kept = (_Shards(work, kind) for kind in ("learn", "held", "kept"))
    queue = [(number, learn) for number in (*ratings, *again)] + [(number, kept) for number in checked]
    queue += [(number, held) for number in later]
    chance.shuffle(queue)
    given, rewards, held_out = set(), [], 0
    for done, (number, shards) in enumerate(queue):
        reader.pause()
        event = log.event(number)
        if isinstance(event, Confirmation):
            for entry in entries.of_confirmation(reader, event):
                shards.add(entry)
        elif isinstance(event, Rating):
            given.add(event.reward)
            earlier = log.event(event.follows) if event.follows in in_force else None
            for entry in entries.of_rating(reader, event, earlier if isinstance(earlier, Rating) else None):
                if shards is learn and entry.group != HELD_OUT:
                    rewards.append(entry.reward)
                    learn.add(entry)
                elif (shards is held or not until) and (held_out := held_out + 1) <= _MOST_HELD_OUT:
                    held.add(entry._replace(group=HELD_OUT))
        yield done / len(queue)
    counts = learn.close(), held.close(), kept.close()
    if len(given) == 1 or (rewards and np.std(rewards) < 1e-6):
        raise Conflict(
            "the ratings are all the same, so they cannot tell a better translation from a worse one"
        )
    if held_out < _FEWEST_HELD_OUT or len(rewards) < FEWEST // 2:
        raise Conflict("too few of the ratings are of different segments that the model can read")
    plan = Plan(adapter, float(np.mean(rewards)), float(np.std(rewards)), *counts)
    work["plan"] = {
        name: np.atleast_1d(value) for name, value in (plan._asdict() | {"format": _FORMAT}).items()
    }
