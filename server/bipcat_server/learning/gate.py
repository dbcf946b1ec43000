"""The gate: a small network that weighs each neighbour against the model."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from bipcat_server.decoding.policy import Distribution, Reviser
from bipcat_server.learning.neighbours import FEATURES, Neighbourhood
from bipcat_server.models.inputs import Floats
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens

_WIDTH = 32
_DUE = 3.0
_NEGLIGIBLE = 1e-3
LAYOUT = {
    "hidden": (FEATURES, _WIDTH),
    "hidden_bias": (_WIDTH,),
    "score": (_WIDTH,),
    "direct": (FEATURES,),
    "bias": (1,),
}
PRIOR = Path(__file__).with_name("gate.safetensors")
"""Starting weights, so that the memory serves from a profile's first segment. The benchmark `gate_prior` fits them."""


@cache
def initial() -> Floats:
    weights = safetensors.numpy.load(PRIOR.read_bytes())
    return np.concatenate([weights[name].ravel() for name in LAYOUT])


def scores(gate: Mapping[str, Any], features: Any) -> Any:
    """From [n, K, FEATURES] to log-weights [n, K], beside the model's 0. It takes arrays or tensors alike."""
    hidden = (features @ gate["hidden"] + gate["hidden_bias"]).clip(0)
    return hidden @ gate["score"] + features @ gate["direct"] + gate["bias"]


class Mixer(Reviser):
    """Mixes the memory into next-token distributions."""

    def __init__(self, gate: Mapping[str, Floats], neighbourhood: Neighbourhood, trust: float) -> None:
        self._gate = gate
        self._trust = trust
        self.texts = neighbourhood.texts
        self._neighbourhood = neighbourhood

    def __call__(self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]) -> None:
        self.together([self] * len(paths), paths, steps, distributions)

    @classmethod
    def together(
        cls,
        revisers: Sequence[Self],
        paths: Sequence[Tokens],
        steps: Steps,
        distributions: Sequence[Distribution],
    ) -> None:
        neighbourhoods = [each._neighbourhood for each in revisers]
        if len({each.count for each in neighbourhoods}) > 1:  # only while the memory is a few words long
            super().together(revisers, paths, steps, distributions)
            return
        evidence = Neighbourhood.joint_evidence(neighbourhoods, paths, steps, distributions)
        trust = np.array([[each._trust] for each in revisers], np.float32)
        weights = trust * np.exp(np.minimum(scores(revisers[0]._gate, evidence.features), 20))
        # A house term is too rare for the gate to learn it surely, and matters too much to leave to chance.
        weights = np.maximum(weights, _DUE * evidence.due) * ~evidence.barred
        rows = zip(distributions, evidence.tokens.tolist(), weights.tolist(), strict=True)
        for distribution, tokens, row in rows:
            added: dict[int, float] = {}
            for token, weight in zip(tokens, row, strict=True):
                if weight > _NEGLIGIBLE:
                    added[token] = added.get(token, 0.0) + weight
            own = 1 / (1 + sum(added.values()))
            distribution.revise(own, {token: own * weight for token, weight in added.items()})
