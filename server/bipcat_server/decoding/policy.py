"""Next-token distributions: the network's, revised by what a profile has learned."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple, Protocol, Self

from bipcat import Term
from bipcat_server.models.inputs import Floats
from bipcat_server.models.network import NO_ADAPTER, Adapter, Network, Steps
from bipcat_server.models.vocabulary import Tokens


class Part(NamedTuple):
    """As much of a source as the model translates in one go."""

    text: str
    tokens: Tokens
    """All that the encoder reads."""
    terms: tuple[Term, ...] = ()


class Choice(NamedTuple):
    token: int
    log_probability: float
    entropy: float


def _information(probability: float) -> float:
    return -probability * log(probability) if probability > 0 else 0.0


@dataclass(slots=True)
class Distribution:
    """Over the next token. Revisions touch few tokens, so they are kept apart from the network's dense row."""

    dense: Floats
    entropy: float
    scale: float = 1.0
    """The weight of the dense row."""
    exact: dict[int, float] = field(default_factory=dict)
    """The whole probability of each token that a revision has touched."""
    _best: Choice | None = None

    def probability(self, token: int) -> float:
        if token in self.exact:
            return self.exact[token]
        return self.scale * float(self.dense[token]) if token < len(self.dense) else 0.0

    def choice(self, token: int) -> Choice:
        return Choice(token, log(max(self.probability(token), 1e-30)), self.entropy)

    def best(self) -> Choice:
        if self._best is None:
            token, exact = int(self.dense.argmax()), self.exact
            if exact and exact[rival := max(exact, key=exact.__getitem__)] > self.probability(token):
                token = rival
            self._best = self.choice(token)
        return self._best

    def revise(self, scale: float, added: dict[int, float]) -> None:
        """Becomes `scale` times itself, plus the added mass. The result must sum to one."""
        self.entropy = scale * self.entropy + _information(scale)
        touched = {token: scale * self.probability(token) for token in (*self.exact, *added)}
        for token, mass in added.items():
            before, touched[token] = touched[token], max(touched[token] + mass, 0.0)
            self.entropy += _information(touched[token]) - _information(before)
            if token < len(self.dense):
                self.dense[token] = 0
        self.entropy, self.scale, self.exact = max(self.entropy, 0.0), scale * self.scale, touched
        self._best = None

    def ban(self, token: int) -> None:
        """Takes a token's probability away. The entropy stays that of the model's own doubt."""
        self.exact[token], self._best = 0.0, None
        if token < len(self.dense):
            self.dense[token] = 0


class Reviser(ABC):
    texts: Sequence[Tokens] = ()
    """Translations that it leans towards, which make good drafts."""

    @abstractmethod
    def __call__(self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]) -> None:
        """Revises, in place, the distribution after each path. `steps` has a row for each, and no batch axis."""

    @classmethod
    def together(
        cls,
        revisers: Sequence[Self],
        paths: Sequence[Tokens],
        steps: Steps,
        distributions: Sequence[Distribution],
    ) -> None:
        """The same for a batch, in which each row has its own reviser. Its attention is padded with zeros."""
        for row, revise in enumerate(revisers):
            revise(paths[row : row + 1], steps.at(slice(row, row + 1)), distributions[row : row + 1])


class Policy(Protocol):
    """What decoding asks of learning."""

    def adapter(self, part: Part) -> Adapter: ...

    def revisers(self, part: Part) -> Sequence[Reviser]: ...


class Frozen:
    """The model as it was published."""

    def adapter(self, part: Part) -> Adapter:
        return NO_ADAPTER

    def revisers(self, part: Part) -> Sequence[Reviser]:
        return ()


def predict(network: Network, states: Floats) -> list[Distribution]:
    rows, entropies = network.predict(states)
    return [Distribution(row, entropy) for row, entropy in zip(rows, entropies.tolist(), strict=True)]
