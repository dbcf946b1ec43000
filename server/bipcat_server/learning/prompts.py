"""When Complete mode asks for a rating: the paper's entropy rule, with a margin that is steered."""

from collections.abc import Sequence
from math import exp

_DOUBT = 0.8
"""In nats. However large the jump, the model is not asked about a word that it is this sure of."""

_FEWEST_WORDS, _MOST_WORDS = 2, 4


def doubtful_words(entropies: Sequence[float], margin: float) -> range | None:
    """The first word at which the mean entropy jumps by the margin, with the doubtful words right after it.

    The paper always asks about the first word. Here it never counts: it is doubtful by nature, as a sentence can
    start or go on in many good ways, and it is hard to judge alone.
    """
    total, gamma = 0.0, _DOUBT / 2
    for t, entropy in enumerate(entropies[1:], 1):
        total += entropy
        if entropy >= _DOUBT and total / t - gamma >= margin * gamma:
            end, last = t + _FEWEST_WORDS, min(len(entropies), t + _MOST_WORDS)
            while end < last and entropies[end] >= _DOUBT:
                end += 1
            return range(t, min(end, last))
        gamma += (total / t - gamma) / (t + 1)
    return None


class Steering:
    """Holds prompts near the wanted number a segment, and below it while they are ignored."""

    def __init__(self) -> None:
        self.margin = 0.5
        self._ignored = 0

    def segment_done(self, wanted: float, asked: int, answered: int) -> None:
        if answered:
            self._ignored = 0
        elif asked:
            self._ignored += 1
        wanted *= max(0.85**self._ignored, 0.1)
        self.margin = min(max(self.margin * exp(0.3 * (asked - wanted)), 0.02), 20.0)
