"""The sizes and the schedule of a run: the paper's, or those that suit a corpus."""

from dataclasses import dataclass

FIRST_HALVING = 5
"""From this pass on, the rate is halved whenever the validation perplexity has risen."""


@dataclass(frozen=True)
class Recipe:
    width: int
    """Of the embeddings and the LSTMs."""
    vocabulary: int
    """The most pieces, for both languages together."""
    longest: int
    """Pairs with more pieces on either side are left out."""
    batch: int
    """In pairs."""
    rate: float
    passes: int
    dropout: float
    annealed: bool
    """Whether the rate rises at the start, and falls to nothing by the end."""
    shortcut: bool
    """See `Shape`. The paper's model has none; with it, a model learns to align and to copy far sooner."""
    seed: int = 0

    def rate_at(self, progress: float) -> float:
        """Adam's rate before any halving, when this share of the run is done."""
        return self.rate * (min(0.05 + 50 * progress, 1, 2 * (1 - progress)) if self.annealed else 1)


PAPER = Recipe(
    width=500,
    vocabulary=100_000,
    longest=50,
    batch=64,
    rate=1e-3,
    passes=10,
    dropout=0.0,
    annealed=False,
    shortcut=False,
)
"""Lam, Kreutzer and Riezler (2018). The number of passes is our choice."""


def suited(pairs: int, characters: int) -> Recipe:
    """A small corpus gets a small network, few pieces, much dropout and many passes."""
    size = (characters > 10_000_000) + (characters > 60_000_000)
    return Recipe(
        width=(256, 384, 512)[size],
        vocabulary=min(max(int(round(3.5 * characters**0.5, -2)), 500), 32_000),
        longest=100,
        batch=min(max(pairs // 150, 8), (64, 96, 128)[size]),
        rate=(2e-3, 1.5e-3, 1e-3)[size],
        passes=(16, 12, 8)[size],
        dropout=(0.3, 0.2, 0.1)[size],
        annealed=True,
        shortcut=True,
    )
