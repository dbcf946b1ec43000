"""One part of a source, kept open: its caches, and every greedy choice made so far."""

from collections.abc import Iterator, Sequence

import numpy as np

from bipcat_server.decoding.drafts import Drafts, shared_start
from bipcat_server.decoding.passage import Passage
from bipcat_server.decoding.policy import Choice, Distribution, Policy, Reviser, predict
from bipcat_server.decoding.rules import Rules, longest_target
from bipcat_server.decoding.sampling import Sampling
from bipcat_server.models.inputs import Floats
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Context, Steps
from bipcat_server.models.vocabulary import Tokens

_CHOICES_KEPT = 4096
_DISTRIBUTIONS_KEPT = 48
_SAMPLED_DRAFT = 5


class Decoder:
    """A path is the target's tokens so far. What follows a path never depends on how it was reached."""

    def __init__(self, direction: Direction, passage: Passage, policy: Policy) -> None:
        self.part = part = passage.part
        self.rules = Rules(direction, passage, self)
        self.vocabulary = direction.model.vocabulary
        self.drafts = Drafts(self.vocabulary, part.tokens[len(direction.instruction) :])
        self.room = direction.model.shape.positions - 1
        """The longest path that the model can read."""
        self.passes = 0
        self._network = direction.model.network
        self._policy = policy
        self.adapter = policy.adapter(part)
        self._context: Context | None = None
        self._revisers: Sequence[Reviser] | None = None
        self._read: list[int] = []
        self._steps: Steps | None = None
        self._choices: dict[Tokens, Choice] = {}
        self._distributions: dict[Tokens, Distribution] = {}
        self._drafted: dict[Tokens, tuple[Floats, Floats, Distribution]] = {}
        """Those that have not been through the rules, as a draft may never be reached."""

    @property
    def revisers(self) -> Sequence[Reviser]:
        if self._revisers is None:
            self._revisers = self._policy.revisers(self.part)
            self.drafts.recalled = [text for reviser in self._revisers for text in reviser.texts]
        return self._revisers

    def use(self, policy: Policy) -> None:
        """Drops what a new policy makes stale. The last suggestion stays, as the draft for the next."""
        if (adapter := policy.adapter(self.part)) is not self.adapter:
            self.adapter, self._context, self._read, self._steps = adapter, None, [], None
        self._policy, self._revisers, self._choices = policy, None, {}
        self.rules.reset()
        self.rest()

    def rest(self, path: Tokens = (), first: int | None = None) -> None:
        """Frees the distributions, which are large, but for some along a path from its start of length `first`.

        There the translator is likely to deviate, and a letter typed then finds its piece without a pass.
        """
        known, sizes = self._distributions, () if first is None else range(first, len(path) + 1)
        kept = (path[:size] for size in sizes[:_DISTRIBUTIONS_KEPT])
        self._distributions, self._drafted = {each: known[each] for each in kept if each in known}, {}

    def steps(self, path: Tokens, first: int = 0) -> Steps:
        """A row for each start of the path, from the one of length `first` to the whole."""
        wanted = [self.vocabulary.start, *self.vocabulary.readable(path)]
        same = shared_start(wanted, self._read)
        steps = self._steps
        if steps is None or same < len(wanted):
            self._context = self._context or self._network.encode([self.part.tokens], self.adapter)
            self._read = self._read[:same]  # if the pass fails, what lies beyond may be half written
            new = self._context.read(np.array([wanted[same:]]), np.array([same])).at(0)
            steps = (
                Steps(*map(np.concatenate, zip(steps.at(slice(same)), new, strict=True))) if steps else new
            )
            self._read, self._steps = wanted, steps
            self.passes += 1
        return steps.at(slice(first, len(wanted)))

    def after(self, path: Tokens, ahead: Tokens = ()) -> Distribution:
        """The distribution after a path. Those along `ahead`, a guess at what follows, come in the same pass."""
        # A request that was cut short may call `rest` from its own thread.
        known, drafted = self._distributions, self._drafted
        if path not in known:
            if path not in drafted:
                whole = (path + ahead)[: self.room]
                paths = [whole[:size] for size in range(len(path), len(whole) + 1)]
                steps = self.steps(whole, len(path))
                distributions = predict(self._network, steps.states)
                for revise in self.revisers:
                    revise(paths, steps, distributions)
                drafted.update(
                    zip(paths, zip(steps.states, steps.attention, distributions, strict=True), strict=True)
                )
            state, attention, distribution = drafted.pop(path)
            self.rules(path, state, attention, distribution)
            known[path] = distribution
        return known[path]

    def best(self, path: Tokens, ahead: Tokens | None = None, hurry: bool = False) -> Choice:
        """The greedy choice after a path. If it needs a pass, a draft is checked on the way."""
        if path not in self._choices:
            if ahead is None and not self._has(path):
                ahead = self.drafts.after(path, hurry)
            elif ahead and self.vocabulary.piece(ahead[-1]) == " ":  # a typed space, and so a word to guess
                ahead = ahead[:-1] + self.drafts.after(path + ahead[:-1], hurry)
            if len(self._choices) > _CHOICES_KEPT:
                self._choices = {}
            self._choices[path] = self.after(path, ahead or ()).best()
        return self._choices[path]

    def note(self, path: Tokens, state: Floats, attention: Floats, distribution: Distribution) -> Choice:
        """Takes the revised distribution after a path from a pass that was made elsewhere, in a batch."""
        self.rules(path, state, attention[: len(self.part.tokens)], distribution)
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
        ahead = () if self._has(path) else self.drafts.after(path, hurry=False)[:_SAMPLED_DRAFT]
        distribution = self.after(path, ahead)
        token = (
            sampling.word_start(distribution, self.vocabulary) if new_word else sampling.token(distribution)
        )
        self.drafts.follow((*path, token))
        return distribution.choice(token)

    def knows(self, path: Tokens) -> bool:
        """Whether the greedy choice after a path takes no pass."""
        return path in self._choices or self._has(path)

    def _has(self, path: Tokens) -> bool:
        return path in self._distributions or path in self._drafted
