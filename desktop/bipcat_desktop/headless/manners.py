"""The ways in which a simulated rater can answer. The command line lists them without loading the scorer."""

from enum import StrEnum


class Scale(StrEnum):
    CHRF = "chrf"
    STARS = "stars"
    THUMBS = "thumbs"


class Control(StrEnum):
    """Ratings that say nothing about the translation."""

    SHUFFLED = "shuffled"
    LOW = "low"
    HIGH = "high"
