"""One learning step for one event. The result depends on the state, the event and the log before it alone."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning import familiarity, gate, objectives, ratings
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.reading import Reader
from bipcat_server.learning.remembered import Lesson
from bipcat_server.learning.state import UNPROVEN, State, adapter_layout, weaken
from bipcat_server.learning.vectors import Vector
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.events import Confirmation, Feedback, Rating

# One thread leaves the other cores to keystrokes, and makes a replay the same to the bit.
torch.set_num_threads(1)

_GATE_RATE = 2e-3
_FADING = 0.003
"""The share of the adapter that each confirmation takes away. It bounds the drift from the frozen model."""

_GUARD_RATE = 0.05
_GUARD_MARGIN = 0.15
"""The adapter is backed off when its recent loss is this much above the frozen model's, in nats a token."""


class Updates:
    def __init__(self, direction: Direction, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called between operators, to let keystrokes go first."""
        self._reader = Reader(direction, pause)

    def learn(
        self, state: State, number: int, event: Feedback, memory: Memory, earlier: Rating | None = None
    ) -> State:
        """`earlier` is the rating that this one follows, if that is still in force."""
        with self._reader.yielding():
            if isinstance(event, Rating):
                changed = ratings.learn(self._reader, state, event, earlier)
            else:
                assert isinstance(event, Confirmation)
                changed = self._confirmation(state, number, event, memory)
        if "adapter" in changed and (isinstance(event, Confirmation) or event.settings.learner == "default"):
            changed |= familiarity.having_seen(state.arrays, [event.source.text])
        return State(state.shape, number, state.arrays | changed)

    def _confirmation(self, state: State, number: int, event: Confirmation, memory: Memory) -> Arrays:
        """Cross-entropy for the adapter and for the gate. Both are scored on the segment before they learn it."""
        network, vocabulary = self._reader.network, self._reader.vocabulary
        lessons = memory.lessons(number)
        adapter = Vector(state, "adapter", adapter_layout(state.shape), network.device)
        gating = Vector(state, "gate", gate.LAYOUT, torch.device("cpu"))
        excess, count = 0.0, 0
        for lesson in lessons:
            states, steps = self._reader.read(adapter.parts, lesson.part.tokens, lesson.tokens)
            log_probabilities = self._reader.log_probabilities(states)
            labels = np.array(vocabulary.readable(lesson.tokens))
            taught = np.flatnonzero(labels != vocabulary.unknown)
            loss = -log_probabilities[taught, labels[taught]].sum()
            torch.autograd.backward(loss)
            excess += loss.item() - float(lesson.surprise[taught].sum())
            count += len(taught)
            self._score_gate(gating, lesson, memory, number, steps, log_probabilities.detach())
        changed = adapter.stepped(event.settings.confirmation_rate, self._reader.scales, ".confirmations")
        return _settled(state, number, changed, excess / max(count, 1)) | gating.stepped(_GATE_RATE)

    def _score_gate(
        self,
        gating: Vector,
        lesson: Lesson,
        memory: Memory,
        number: int,
        steps: Steps,
        log_probabilities: Tensor,
    ) -> None:
        neighbourhood = memory.neighbourhood(lesson.part, number, self._reader.pause)
        if neighbourhood is None:
            return
        probabilities = log_probabilities.exp()
        entropies = (-torch.linalg.vecdot(probabilities, log_probabilities)).tolist()
        distributions = list(map(Distribution, probabilities.numpy(force=True), entropies))
        paths = [lesson.tokens[:size] for size in range(len(lesson.tokens))]
        evidence = neighbourhood.evidence(paths, steps, distributions)
        own = torch.tensor(list(map(Distribution.probability, distributions, lesson.tokens)))
        proposes = torch.from_numpy(evidence.tokens == np.array(lesson.tokens)[:, None])
        scores = gate.scores(gating.parts, torch.tensor(evidence.features))
        torch.autograd.backward(objectives.gate_loss(scores, proposes, own))


def _settled(state: State, number: int, changed: Arrays, excess: float) -> Arrays:
    """Lets older lessons fade, and guards against an adapter that has become worse than the frozen model."""
    if not changed:
        return changed
    recent = state.arrays.get("excess", np.zeros(1))
    changed["excess"] = recent + _GUARD_RATE * (min(max(excess, -1), 1) - recent)
    kept = 1 - _FADING
    if changed["excess"][0] > _GUARD_MARGIN:
        changed |= {"excess": changed["excess"] / 2, "backed_off_at": np.array([number])}
        kept = 0.25
    weaken(changed["adapter"], state.shape, kept)
    if UNPROVEN in state.arrays:  # or undoing it would take away more than is left of it
        changed[UNPROVEN] = state.arrays[UNPROVEN].copy()
        weaken(changed[UNPROVEN], state.shape, kept)
    return changed
