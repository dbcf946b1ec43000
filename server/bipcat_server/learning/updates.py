"""One learning step for one event. The result depends on the state, the event and the memory before it alone."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from math import prod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning import gate, objectives
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.remembered import Lesson, read_lessons
from bipcat_server.learning.state import Layout, State, adapter_layout, critic_layout, unflatten
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.events import Confirmation, Feedback, Rating, Trace

# One thread leaves the other cores to keystrokes, and makes a replay the same to the bit.
torch.set_num_threads(1)

_CRITIC_RATE = 1e-3
_GATE_RATE = 2e-3
_ANCHOR = 0.02
_DECAY = 0.99
_DOWN_RATE = 6
_FADING = 0.003
"""The share of the adapter that each confirmation takes away. It bounds the drift from the frozen model."""

_GUARD_RATE = 0.05
_GUARD_MARGIN = 0.15
"""The adapter is backed off when its recent loss is this much above the frozen model's, in nats a token."""


class NotFinite(ArithmeticError):
    """The step would have put an infinity or a NaN into the state."""


class _Vector:
    """One of a state's vectors, open to a step of Adam without momentum, so that a lesson acts at once."""

    def __init__(self, state: State, name: str, layout: Layout, device: torch.device) -> None:
        self._state, self._name = state, name
        self._flat = torch.tensor(state.vector(name), device=device, requires_grad=True)
        parts = self._flat.split([prod(size) for size in layout.values()])
        self.parts = {key: part.view(size) for (key, size), part in zip(layout.items(), parts, strict=True)}

    @torch.no_grad()
    def stepped(self, rate: float, scales: Tensor | None = None, purpose: str = "") -> Arrays:
        """The arrays that a step along the gradient changes. Each purpose has moments of its own."""
        gradient, arrays, key = self._flat.grad, self._state.arrays, self._name + purpose
        if gradient is None:
            return {}
        steps = arrays.get(f"{key}.steps", np.zeros(1, np.int64)) + 1
        squares = gradient.square()
        if f"{key}.squares" in arrays:
            recent = (1 - _DECAY) / (1 - _DECAY ** int(steps[0]))
            squares.lerp_(torch.from_numpy(arrays[f"{key}.squares"]).to(squares.device), 1 - recent)
        move = gradient if scales is None else gradient.mul_(scales)
        flat = torch.addcdiv(self._flat, move, squares.add_(1e-20).sqrt(), value=-rate)
        if not (flat.sum() + squares.sum()).isfinite():
            raise NotFinite
        return {
            self._name: flat.numpy(force=True),
            f"{key}.squares": squares.numpy(force=True),
            f"{key}.steps": steps,
        }


class Updates:
    def __init__(self, direction: Direction, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called between operators, to let keystrokes go first."""
        self._direction = direction
        self._vocabulary = direction.model.vocabulary
        self._network = direction.model.trainable
        self._pause = pause

    def learn(self, state: State, number: int, event: Feedback, memory: Memory) -> State:
        with self._yielding():
            if isinstance(event, Rating):
                changed = self._rating(state, event)
            else:
                assert isinstance(event, Confirmation)
                changed = self._confirmation(state, number, event, memory)
        return State(state.shape, number, state.arrays | changed)

    def _confirmation(self, state: State, number: int, event: Confirmation, memory: Memory) -> Arrays:
        """Cross-entropy for the adapter and for the gate. Both are scored on the segment before they learn it."""
        network, vocabulary = self._network, self._vocabulary
        lessons = read_lessons(self._direction, event.source, event.target)
        memory.hold(number, lessons)
        adapter = _Vector(state, "adapter", adapter_layout(state.shape), network.device)
        gating = _Vector(state, "gate", gate.LAYOUT, torch.device("cpu"))
        excess, count = 0.0, 0
        for lesson in lessons:
            log_probabilities, _, steps = self._read(adapter.parts, lesson.part.tokens, lesson.tokens)
            labels = np.array(vocabulary.readable(lesson.tokens))
            taught = np.flatnonzero(labels != vocabulary.unknown)
            loss = -log_probabilities[taught, labels[taught]].sum()
            torch.autograd.backward(loss)
            excess += loss.item() - float(lesson.surprise[taught].sum())
            count += len(taught)
            self._score_gate(gating, lesson, memory, number, steps, log_probabilities.detach())
        changed = adapter.stepped(event.settings.confirmation_rate, self._scales, ".confirmations")
        return _settled(state, number, changed, excess / max(count, 1)) | gating.stepped(_GATE_RATE)

    def _score_gate(
        self,
        gating: _Vector,
        lesson: Lesson,
        memory: Memory,
        number: int,
        steps: Steps,
        log_probabilities: Tensor,
    ) -> None:
        neighbourhood = memory.neighbourhood(lesson.part, number, self._pause)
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

    def _rating(self, state: State, event: Rating) -> Arrays:
        """Actor and critic take one step on the tokens that the rating judged."""
        network, vocabulary = self._network, self._vocabulary
        actor = _Vector(state, "adapter", adapter_layout(state.shape), network.device)
        critic = _Vector(state, "critic", critic_layout(state.shape), network.device)
        for trace in event.traces:
            size = sum(len(each.judged) for each in event.traces)
            credit = objectives.span_credit(event.reward, size, event.kept_reward, event.kept_tokens)
            source, given, judged = self._tokens(trace, event.model)
            if not judged:
                continue
            log_probabilities, states, _ = self._read(actor.parts, source, given + judged, len(given))
            labels = np.array(vocabulary.readable(judged))
            taught = np.flatnonzero(labels != vocabulary.unknown)
            expected = objectives.values(critic.parts, states)
            chosen = log_probabilities[taught, labels[taught]]
            loss = objectives.actor_loss(chosen, credit - expected[taught], greedy=event.temperature == 0)
            loss += _ANCHOR * objectives.anchor(
                log_probabilities, self._frozen(source, given + judged, len(given))
            )
            torch.autograd.backward(loss + objectives.critic_loss(expected, credit))
        return actor.stepped(event.settings.rating_rate, self._scales, ".ratings") | critic.stepped(
            _CRITIC_RATE
        )

    def _tokens(self, trace: Trace, revision: str) -> tuple[Tokens, Tokens, Tokens]:
        """The tokens that were judged or, on another base model, that model's tokens for the same text."""
        if revision == self._direction.model.info.revision:
            return trace.source, trace.given, trace.judged
        given, judged = map(self._vocabulary.target_tokens, (trace.given_text, trace.judged_text))
        judged += (self._vocabulary.end,) * trace.ended
        room = self._network.shape.positions
        source = self._direction.source_tokens(trace.source_text)
        return source, given, judged if max(len(source), len(given + judged)) < room else ()

    def _read(
        self, adapter: dict[str, Tensor], source: Tokens, target: Tokens, first: int = 0
    ) -> tuple[Tensor, Tensor, Steps]:
        """The log-probabilities and the state before each target token from `first` on, and all the steps."""
        inputs = [self._vocabulary.start, *self._vocabulary.readable(target[:-1])]
        decoded = self._network.forward([source], [inputs], adapter)
        states = decoded.states[0, first:]
        steps = Steps(*(part[0] for part in self._network.steps(decoded)))
        return functional.log_softmax(self._network.logits(states), dim=-1), states, steps

    def _frozen(self, source: Tokens, target: Tokens, first: int) -> Tensor:
        """The frozen model's log-probabilities, from the fast network."""
        network = self._direction.model.network
        inputs = [self._vocabulary.start, *self._vocabulary.readable(target[:-1])]
        states = network.encode([source], {}).read(np.array([inputs]), np.zeros(1, np.int64)).states
        return self._network.tensor(network.predict(states[0, first:])[0]).clamp(min=1e-30).log()

    @cached_property
    def _scales(self) -> Tensor:
        """Each map moves in proportion to its own weights, whose sizes differ a hundredfold in T5."""
        scales = []
        for name, (rows, columns) in adapter_layout(self._network.shape).items():
            linear, _, half = name.rpartition(".")
            into = self._network.shape.linears()[linear][0]
            scale = _DOWN_RATE * into**-0.5 if half == "down" else self._network.spreads[linear] * into**0.5
            scales.append(torch.full((rows * columns,), scale, device=self._network.device))
        return torch.cat(scales)

    @contextmanager
    def _yielding(self) -> Iterator[None]:
        """Autograd saves a tensor at nearly every operator, and reads it on the way back: the places to pause."""

        def hook(tensor: Tensor) -> Tensor:
            self._pause()
            return tensor.detach()

        torch.set_flush_denormal(True)
        with torch.autograd.graph.saved_tensors_hooks(hook, hook):
            yield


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
    for name, part in unflatten(changed["adapter"], adapter_layout(state.shape)).items():
        if name.endswith("up"):
            part *= kept
    return changed
