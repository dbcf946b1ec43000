"""One part of a source, kept open: its caches, and every greedy choice made so far."""

from collections.abc import Iterator, Sequence

import numpy as np

from bipcat_server.decoding.drafts import Drafts
from bipcat_server.decoding.policy import Choice, Distribution, Part, Policy, Reviser, predict
from bipcat_server.decoding.rules import longest_target
from bipcat_server.decoding.sampling import TEMPERATURE as TEMPERATURE
from bipcat_server.decoding.sampling import Sampling
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Context, Steps
from bipcat_server.models.vocabulary import Tokens

_CHOICES_KEPT = 4096
_SAMPLED_DRAFT = 5


class Decoder:
    """A path is the target's tokens so far. What follows a path never depends on how it was reached."""

    def __init__(self, direction: Direction, part: Part, policy: Policy) -> None:
        self.part = part
        self.vocabulary = direction.model.vocabulary
        self.drafts = Drafts(part.tokens[len(direction.instruction) :])
        self.room = direction.model.shape.positions - 1
        """The longest path that the model can read."""
        self.passes = 0
        self._network = direction.model.network
        self._policy = policy
        self.adapter = policy.adapter(part)
        self._context: Context | None = None
        self._revisers: Sequence[Reviser] | None = None
        self._read: list[int] = []
        self._steps: list[Steps] = []
        self._choices: dict[Tokens, Choice] = {}
        self._distributions: dict[Tokens, Distribution] = {}

    def use(self, policy: Policy) -> None:
        """Drops what a new policy makes stale. The last suggestion stays, as the draft for the next."""
        if (adapter := policy.adapter(self.part)) is not self.adapter:
            self.adapter, self._context, self._read, self._steps = adapter, None, [], []
        self._policy, self._revisers, self._choices, self._distributions = policy, None, {}, {}

    def rest(self) -> None:
        """Frees what only one request needs."""
        self._distributions = {}

    def steps(self, path: Tokens, first: int = 0) -> Steps:
        """A row for each start of the path, from the one of length `first` to the whole."""
        wanted = [self.vocabulary.start, *self.vocabulary.readable(path)]
        same = next(
            (i for i, (a, b) in enumerate(zip(wanted, self._read, strict=False)) if a != b), len(self._read)
        )
        if same < len(wanted):
            self._context = self._context or self._network.encode([self.part.tokens], self.adapter)
            states, read, attention = self._context.read(np.array([wanted[same:]]), np.array([same]))
            self._read, self._steps[same:] = wanted, map(Steps, states[0], read[0], attention[0])
            self.passes += 1
        return Steps(*map(np.array, zip(*self._steps[first : len(wanted)], strict=True)))

    def after(self, path: Tokens, ahead: Tokens = ()) -> Distribution:
        """The distribution after a path. Those along `ahead`, a guess at what follows, come in the same pass."""
        known = self._distributions  # a request that was cut short may call `rest` from its own thread
        if path not in known:
            whole = (path + ahead)[: self.room]
            paths = [whole[:size] for size in range(len(path), len(whole) + 1)]
            steps = self.steps(whole, len(path))
            distributions = predict(self._network, steps.states)
            self._revise(paths, steps, distributions)
            known.update(zip(paths, distributions, strict=True))
        return known[path]

    def best(self, path: Tokens, ahead: Tokens | None = None, hurry: bool = False) -> Choice:
        """The greedy choice after a path. If it needs a pass, a draft is checked on the way."""
        if path not in self._choices:
            if ahead is None and path not in self._distributions:
                ahead = self.drafts.after(path, hurry)
            if len(self._choices) > _CHOICES_KEPT:
                self._choices = {}
            self._choices[path] = self.after(path, ahead or ()).best()
        return self._choices[path]

    def note(self, path: Tokens, steps: Steps, distribution: Distribution) -> Choice:
        """Takes the network's distribution after a path from a pass that was made elsewhere, in a batch."""
        self._revise([path], steps, [distribution])
        self._choices[path] = distribution.best()
        return self._choices[path]

    def extend(self, path: Tokens, sampling: Sampling | None = None) -> Iterator[Choice]:
        """Greedy or sampled choices, up to and with the end token."""
        limit, hurry = min(len(path) + longest_target(self.part), self.room), True
        while True:
            if len(path) >= limit:
                choice = Choice(self.vocabulary.end, 0.0, 0.0)
            else:
                choice = self.pick(path, sampling) if sampling else self.best(path, hurry=hurry)
            yield choice
            if choice.token == self.vocabulary.end:
                return
            path += (choice.token,)
            hurry = hurry and not self.vocabulary.starts_word(choice.token)

    def pick(self, path: Tokens, sampling: Sampling, new_word: bool = False) -> Choice:
        """Samples the next token; with `new_word`, one that leaves the last word as it is."""
        ahead = () if path in self._distributions else self.drafts.after(path, hurry=False)[:_SAMPLED_DRAFT]
        distribution = self.after(path, ahead)
        token = (
            sampling.word_start(distribution, self.vocabulary) if new_word else sampling.token(distribution)
        )
        self.drafts.follow((*path, token))
        return distribution.choice(token)

    def _revise(self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]) -> None:
        if self._revisers is None:
            self._revisers = self._policy.revisers(self.part)
        for revise in self._revisers:
            revise(paths, steps, distributions)
