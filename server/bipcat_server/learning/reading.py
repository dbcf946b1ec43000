"""The network's passes over logged text, as every kind of update needs them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bipcat_server.learning.vectors import adapter_scales
from bipcat_server.models.inputs import Ids
from bipcat_server.models.model import Direction
from bipcat_server.models.network import NO_ADAPTER, Context, Steps
from bipcat_server.models.vocabulary import Tokens
from bipcat_server.store.events import Trace


class Reader:
    def __init__(self, direction: Direction, pause: Callable[[], None] = lambda: None) -> None:
        """`pause` is called between operators, to let keystrokes go first."""
        self.direction = direction
        self.vocabulary = direction.model.vocabulary
        self.network = direction.model.trainable
        self.pause = pause
        self._encoded: tuple[Tokens, Context] | None = None

    @cached_property
    def scales(self) -> Tensor:
        return adapter_scales(self.network)

    def tokens(self, trace: Trace, revision: str) -> tuple[Tokens, Tokens, Tokens]:
        """A trace's source, given and judged tokens or, on another base model, that model's for the same text."""
        if revision == self.direction.model.info.revision:
            return trace.source, trace.given, trace.judged
        given, judged = map(self.vocabulary.target_tokens, (trace.given_text, trace.judged_text))
        judged += (self.vocabulary.end,) * trace.ended
        room = self.network.shape.positions
        source = self.direction.source_tokens(trace.source_text)
        return source, given, judged if max(len(source), len(given + judged)) < room else ()

    def inputs(self, target: Tokens) -> list[int]:
        """What the decoder reads to predict the target."""
        return [self.vocabulary.start, *self.vocabulary.readable(target[:-1])]

    def read(self, adapter: Mapping[str, Tensor], source: Tokens, target: Tokens) -> tuple[Tensor, Steps]:
        """The state before each target token, differentiable in the adapter, and the steps for the memory."""
        decoded = self.network.forward([source], [self.inputs(target)], adapter)
        return decoded.states[0], Steps(*(part[0] for part in self.network.steps(decoded)))

    def log_probabilities(self, states: Tensor) -> Tensor:
        return functional.log_softmax(self.network.logits(states), dim=-1)

    def frozen(self, source: Tokens, target: Tokens, rows: Ids) -> Tensor:
        """The frozen model's log-probabilities at some positions, from the fast network."""
        network = self.direction.model.network
        if not self._encoded or self._encoded[0] != source:  # a segment's ratings come one after another
            self._encoded = source, network.encode([source], NO_ADAPTER)
        states = self._encoded[1].read(np.array([self.inputs(target)]), np.zeros(1, np.int64)).states
        return self.network.tensor(network.predict(states[0, rows])[0]).clamp(min=1e-30).log()

    @contextmanager
    def yielding(self) -> Iterator[None]:
        """Autograd saves a tensor at nearly every operator, and reads it on the way back: the places to pause."""

        def hook(tensor: Tensor) -> Tensor:
            self.pause()
            return tensor.detach()

        torch.set_flush_denormal(True)
        with torch.autograd.graph.saved_tensors_hooks(hook, hook):
            yield
