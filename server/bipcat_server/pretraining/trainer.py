"""The passes over the corpus. Each step is seeded by its place, so a resumed run ends as an unbroken one would."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

import numpy as np
import torch

from bipcat import BipcatError, command
from bipcat_server.models.weights import Weights
from bipcat_server.pretraining import corpus
from bipcat_server.pretraining.corpus import Example
from bipcat_server.pretraining.folder import Folder
from bipcat_server.pretraining.recipe import FIRST_HALVING, Recipe
from bipcat_server.pretraining.trainee import Trainee

_SAVE_EVERY = 120
"""In seconds, and after each pass."""

_CLIP = 5.0


@dataclass
class Position:
    perplexities: list[float] = field(default_factory=list)
    """On the validation pairs, after each finished pass."""
    batch: int = 0
    """The next one of the pass under way."""
    loss: float = 0.0
    tokens: int = 0
    """That pass's sums so far."""

    @property
    def halvings(self) -> int:
        seen = self.perplexities
        return sum(seen[index] > seen[index - 1] for index in range(FIRST_HALVING - 1, len(seen)))


class Trainer:
    def __init__(self, trainee: Trainee, recipe: Recipe, folder: Folder) -> None:
        """Goes on from the folder's checkpoint, if it has one."""
        self.position = Position()
        self.best: Weights = {}
        """The model after the pass with the lowest validation perplexity."""
        self._trainee, self._recipe, self._folder = trainee, recipe, folder
        self._optimiser = torch.optim.Adam(trainee.weights.values(), fused=True)
        if folder.resumable:
            self._restore()
        else:
            self._save()

    def train(self, lessons: Callable[[int], Sequence[Example]], validation: Sequence[Example]) -> None:
        """`lessons` gives the examples of a pass, by its number from 0."""
        while (number := len(self.position.perplexities)) < self._recipe.passes:
            label, began = f"Pass {number + 1} of {self._recipe.passes}", time.monotonic()
            self._pass(number, lessons(number), label)
            done, perplexity = self.position, self._perplexity(validation)
            if perplexity < min(done.perplexities, default=math.inf):
                self.best = self._trainee.model()
            self.position = Position([*done.perplexities, perplexity])
            self._save()
            command.note(
                f"{label}: perplexity {math.exp(done.loss / done.tokens):.2f} in training, "
                f"{perplexity:.2f} in validation; {time.monotonic() - began:.0f} s"
            )

    def _pass(self, number: int, examples: Sequence[Example], label: str) -> None:
        recipe, position, saved = self._recipe, self.position, time.monotonic()
        batches = corpus.batches(examples, recipe.batch, np.random.default_rng([recipe.seed, number]))
        with command.progress(label, len(batches)) as advance:
            advance(position.batch)
            for index in range(position.batch, len(batches)):
                torch.manual_seed(int(np.random.default_rng([recipe.seed, number, index]).integers(1 << 32)))
                rate = recipe.rate_at((number + index / len(batches)) / recipe.passes)
                self._step(batches[index], rate / 2**position.halvings)
                advance()
                if time.monotonic() - saved > _SAVE_EVERY:
                    self._save()
                    saved = time.monotonic()

    def _step(self, batch: Sequence[Example], rate: float) -> None:
        loss, tokens = self._trainee.loss(batch, self._recipe.dropout)
        self._optimiser.zero_grad()
        torch.autograd.backward(loss / tokens)
        if not torch.nn.utils.clip_grad_norm_(self._trainee.weights.values(), _CLIP).isfinite():
            keep = ", or keep the best pass so far with --passes 1" if self.best else ""
            raise BipcatError(f"training has diverged; try another --seed in a new folder{keep}")
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self.position.batch += 1
        self.position.loss += loss.item()
        self.position.tokens += tokens

    @torch.no_grad()
    def _perplexity(self, examples: Sequence[Example]) -> float:
        batches = corpus.batches(examples, self._recipe.batch, np.random.default_rng(0))
        losses, tokens = zip(*map(self._trainee.loss, batches), strict=True)
        return math.exp(float(sum(losses)) / sum(tokens))

    def _save(self) -> None:
        tensors = {f"best/{name}": value for name, value in self.best.items()}
        tensors |= {f"weights/{name}": value.detach() for name, value in self._trainee.weights.items()}
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": value for name, value in moments.items()}
        self._folder.save(tensors, asdict(self.position))

    @torch.no_grad()
    def _restore(self) -> None:
        tensors, position = self._folder.load()
        groups: dict[str, Weights] = {}
        for key, value in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value
        self.position, self.best = Position(**position), groups.pop("best", {})
        for name, value in groups.pop("weights").items():
            self._trainee.weights[name].copy_(value)
        moments = {int(index): group for index, group in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
