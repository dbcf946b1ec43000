"""When Complete mode asks for a rating: the paper's entropy rule, with a margin that is steered."""

from collections.abc import Sequence
from math import ceil, exp

from bipcat_server.decoding.source import Decoded
from bipcat_server.models.vocabulary import Tokens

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


class Prompts:
    """One open segment's. It has a few places to ask at, and stops once they are answered."""

    def __init__(self, margin: float) -> None:
        self.asked: set[Tokens] = set()
        self.answered = 0
        self._margin = margin
        self._rated = (0, 0)
        """The part, and the number of its tokens, up to which answers have come."""
        self._rejected: Sequence[Decoded] = ()
        self._compared: set[Tokens] = set()

    def among(self, words: Sequence[Decoded], wanted: float) -> range | None:
        """The words of a suggestion to ask about."""
        most = ceil(2 * wanted)
        asked = (self._replacement(words) or self._doubtful(words)) if self.answered < most else None
        if asked and len(self.asked) < most:
            self.asked.add(words[asked[0]].path)
        return asked if asked and words[asked[0]].path in self.asked else None

    def answer(self, words: Sequence[Decoded], low: bool) -> None:
        """Takes in a rating of these words. What replaces rejected ones is asked about too, once for a place."""
        self.answered += 1
        self._rejected = ()
        if words and words[0].path in self.asked:
            self._rated = words[-1].part, len(words[-1].path)
            if low and words[0].before not in self._compared:
                self._rejected = words
                self._compared.add(words[0].before)

    def _replacement(self, words: Sequence[Decoded]) -> range | None:
        """As many words as were rejected, so that the two ratings differ by these words alone."""
        for index, word in enumerate(words if self._rejected else ()):
            if (word.part, word.before) == (self._rejected[0].part, self._rejected[0].before):
                return range(index, min(index + len(self._rejected), len(words)))
        return None

    def _doubtful(self, words: Sequence[Decoded]) -> range | None:
        new = [(word.part, len(word.before)) >= self._rated for word in words]
        return doubtful_words(
            [word.entropy * is_new for word, is_new in zip(words, new, strict=True)], self._margin
        )


class Steering:
    """Holds prompts near the wanted number a segment, and below it while they are ignored."""

    def __init__(self) -> None:
        self.margin = 0.5
        self.guided = False
        """Whether the last suggestion was Guided mode's, which has no use for a greedy one made ahead."""
        self._ignored = 0

    def segment_done(self, wanted: float, asked: int, answered: int) -> None:
        if answered:
            self._ignored = 0
        elif asked:
            self._ignored += 1
        wanted *= max(0.85**self._ignored, 0.1)
        self.margin = min(max(self.margin * exp(0.3 * (asked - wanted)), 0.02), 20.0)
