"""The gate: a small network that weighs each neighbour against the model."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from bipcat_server.decoding.policy import Distribution
from bipcat_server.learning.neighbours import FEATURES, Neighbourhood
from bipcat_server.models.inputs import Floats
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens

_WIDTH = 32
LAYOUT = {
    "hidden": (FEATURES, _WIDTH),
    "hidden_bias": (_WIDTH,),
    "score": (_WIDTH,),
    "direct": (FEATURES,),
    "bias": (1,),
}


@cache
def initial() -> Floats:
    direct = np.zeros(FEATURES)
    direct[[0, 2, 8]] = 6, 2, 3
    parts = np.random.default_rng(0).normal(size=FEATURES * _WIDTH) * 0.3, np.zeros(2 * _WIDTH), direct, [-10]
    return np.concatenate(parts).astype(np.float32)


def scores(gate: Mapping[str, Any], features: Any) -> Any:
    """From [n, K, FEATURES] to log-weights [n, K], beside the model's 0. It takes arrays or tensors alike."""
    hidden = (features @ gate["hidden"] + gate["hidden_bias"]).clip(0)
    return hidden @ gate["score"] + features @ gate["direct"] + gate["bias"]


class Mixer:
    """Mixes the memory into next-token distributions."""

    def __init__(self, gate: Mapping[str, Floats], neighbourhood: Neighbourhood) -> None:
        self._gate = gate
        self._neighbourhood = neighbourhood

    def __call__(self, paths: Sequence[Tokens], steps: Steps, distributions: Sequence[Distribution]) -> None:
        evidence = self._neighbourhood.evidence(paths, steps, distributions)
        weights = np.exp(np.minimum(scores(self._gate, evidence.features), 20))
        own = 1 / (1 + weights.sum(axis=1))
        shares = (weights * own[:, None]).tolist()
        for distribution, scale, tokens, row in zip(
            distributions, own.tolist(), evidence.tokens.tolist(), shares, strict=True
        ):
            added: dict[int, float] = {}
            for token, share in zip(tokens, row, strict=True):
                added[token] = added.get(token, 0.0) + share
            distribution.revise(scale, added)
