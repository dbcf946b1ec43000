"""One pass over the entries, up the objective's gradient."""

import random
import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import torch

from bipcat import Conflict
from bipcat_server.learning.vectors import NotFinite
from bipcat_server.models.inputs import Floats
from bipcat_server.retraining.crew import Crew
from bipcat_server.retraining.entries import Entry, unpack
from bipcat_server.retraining.layout import SHARD, Plan
from bipcat_server.retraining.objectives import Objective
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.work import Work

_RATE = 3e-4
_BETAS = 0.9, 0.99
_WARM_UP = 10
_STEPS = 400
"""A larger log gets larger steps rather than more of them, as far as a shard allows."""

_LEAST_STEP = 8
_CONFIRMED = 0.0, 0.0, -1.0, 1.0
"""A confirmed segment is anchored, and taught again. The anchor alone would let its rare words slip."""

_SAVE_SECONDS = 15


def slopes(objective: Objective, table: Floats) -> Floats:
    """n times the objective's gradient in each entry's ρ and direct estimate, from [n, 4] of δ, ρ, δ̂ and that estimate.

    It is taken over the whole log, in which most figures are from slightly older weights (Lawrence and Riezler
    2018). So a step needs no other entries than its own, and processes need not wait for each other's sums.
    """
    figures = torch.tensor(table, dtype=torch.float64, requires_grad=True)
    (gradient,) = torch.autograd.grad(objective.value(*figures.T), figures)
    return (len(table) * gradient[:, 1::2]).float().numpy()


def train(work: Work, plan: Plan, objective: Objective, crew: Crew) -> Iterator[float]:
    """Yields the share that is done. It goes on from the last shard that was saved, to the same result."""
    name, shards = objective.key, plan.shards("learn")
    fresh = {"adapter": plan.adapter, "table": work["predicted"]["table"], "done": np.zeros(2, np.int64)}
    saved = reached = work.get(name) or fresh
    due = time.monotonic() + _SAVE_SECONDS
    try:
        for number in range(reached["done"][0], len(shards)):
            arrays = reached | {"table": reached["table"].copy()}
            for share in _shard(unpack(work[shards[number]]), arrays, len(shards), objective, crew):
                yield (number + share) / len(shards)
            reached = arrays
            if time.monotonic() > due:
                work[name], saved, due = reached, reached, time.monotonic() + _SAVE_SECONDS
    except NotFinite:
        raise not_finite() from None
    except (GeneratorExit, KeyboardInterrupt):
        if reached is not saved:
            with suppress(Conflict, OSError):
                work[name] = reached
        raise
    if reached is not saved:
        work[name] = reached


def is_finished(work: Work, objective: Objective) -> bool:
    trained = work.get(objective.key)
    return trained is not None and bool(trained["done"][0] == Plan.of(work).learn)


def not_finite() -> Conflict:
    return Conflict("retraining was stopped, as its loss was not finite; the profile is as it was")


def _shard(
    entries: list[Entry], arrays: Arrays, shards: int, objective: Objective, crew: Crew
) -> Iterator[float]:
    """Changes `arrays`: the adapter, its moments, the table, and the counts of shards and rows done."""
    reader, table, (number, first) = crew.passes.reader, arrays["table"], arrays["done"]
    rows = first - 1 + np.cumsum([entry.rated for entry in entries])
    rated = np.array([entry.rated for entry in entries])
    pulls = np.tile(np.array(_CONFIRMED, np.float32), (len(entries), 1))
    pulls[rated] = 0, 0, -objective.anchor, 0
    pulls[rated, :2] = slopes(objective, table)[rows[rated]]
    # An entry's figures are means over its tokens, so unweighted, the shortest entries would make most of the noise.
    pulls *= np.sqrt([[len(entry.places)] for entry in entries])
    size = min(max(shards * SHARD // _STEPS, _LEAST_STEP), SHARD)
    steps = np.array_split(np.arange(len(entries)), -(-len(entries) // size))
    random.Random(int(number)).shuffle(steps)
    for done, step in enumerate(steps):
        gradient, figures = crew.climb(arrays["adapter"], [entries[i] for i in step], pulls[step])
        if not np.isfinite(figures).all():
            raise NotFinite
        table[rows[step][rated[step]], 1::2] = figures[rated[step], :2]
        vector = crew.passes.vector(arrays)
        vector.flat.grad = reader.network.tensor(gradient) / -size
        # The rate falls to nothing over the second half, which averages the steps' noise away.
        left = 1 - (number + done / len(steps)) / shards
        rate = _RATE * min((number * len(steps) + done + 1) / _WARM_UP, 2 * left, 1)
        arrays |= vector.stepped(float(rate), reader.scales, betas=_BETAS)
        yield (done + 1) / len(steps)
    arrays["done"] = np.array([number + 1, rows[-1] + 1])
