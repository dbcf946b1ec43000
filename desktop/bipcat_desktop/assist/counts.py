"""Word counts by match band, as used to quote for a job."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum

from bipcat_desktop.assist import words
from bipcat_desktop.assist.memory import TranslationMemory
from bipcat_desktop.documents import Segment, State


class Band(Enum):
    LOCKED = "Locked"
    FINISHED = "Finished"
    REPETITIONS = "Repetitions"
    EXACT = "100%"
    FROM_95 = "95–99%"
    FROM_85 = "85–94%"
    FROM_75 = "75–84%"
    FROM_50 = "50–74%"
    NEW = "New"


_FLOORS = {
    100: Band.EXACT,
    95: Band.FROM_95,
    85: Band.FROM_85,
    75: Band.FROM_75,
    50: Band.FROM_50,
    0: Band.NEW,
}


@dataclass(slots=True)
class Count:
    segments: int = 0
    words: int = 0
    characters: int = 0
    """Without spaces."""


def count_words(
    segments: Iterable[Segment], memory: TranslationMemory, progress: Callable[[int], object] | None = None
) -> dict[Band, Count]:
    """Counts the sources; each falls in one band. An exception that `progress` raises cancels the count."""
    counts = {band: Count() for band in Band}
    seen = set()
    for segment in segments:
        shape, text = words.shape(segment.source), segment.source.text
        if not segment.editable:
            band = Band.LOCKED
        elif segment.state in (State.CONFIRMED, State.APPROVED):
            band = Band.FINISHED
        elif shape in seen:
            band = Band.REPETITIONS
        else:
            score = memory.best_score(segment.source, minimum=50)
            band = next(band for floor, band in _FLOORS.items() if score >= floor)
            seen.add(shape)
        counts[band].segments += 1
        counts[band].words += words.count(text)
        counts[band].characters += len("".join(text.split()))
        if progress:
            progress(1)
    return counts
