"""Which of a log's feedback a retraining learns from, and which it is judged on."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bipcat_server.retraining.entries import source_key
from bipcat_server.store.events import Feedback
from bipcat_server.store.history import Header
from bipcat_server.store.log import Log

FEWEST = 200
_LATEST_SHARE, _MOST_LATEST = 0.2, 2000


class Material(NamedTuple):
    ratings: Sequence[int]
    confirmations: Sequence[int]
    until: int = 0
    """If not 0, the retraining starts with the state as of this event."""
    later: Sequence[int] = ()
    """The ratings after that event which judge it. Otherwise those of `ratings` in the held-out group do."""


def choose(
    log: Log,
    feedback: Sequence[Header],
    ratings: Sequence[int],
    confirmations: Sequence[int],
    pause: Callable[[], None],
) -> Material:
    """The ratings that are new to the profile or, if those are too few, all but the latest."""
    taught = {header.id for header in feedback if header.online}.union(confirmations)
    new = [number for number in ratings if number not in taught]
    if len(new) >= FEWEST and len(new := _untaught(log, new, taught, pause)) >= FEWEST:
        return Material(new, confirmations)
    latest = min(int(_LATEST_SHARE * len(ratings)), _MOST_LATEST)
    until = max([ratings[-latest - 1], *(header.id for header in feedback if header.kind == "adoption")])
    known = {header.id for header in feedback if header.id <= until}
    return Material(
        [number for number in ratings if number <= until],
        [number for number in confirmations if number <= until],
        until,
        _untaught(log, [number for number in ratings if number > until], known, pause),
    )


def _untaught(log: Log, ratings: Sequence[int], taught: set[int], pause: Callable[[], None]) -> list[int]:
    """Those of the ratings whose source is in none of the `taught` events.

    Held out, a rating of such a source would only confirm what the adapter was taught.
    """
    sources, own = set(), {}
    for entry in log.entries(only=taught.union(ratings)):
        pause()
        if isinstance(entry.event, Feedback):
            own[entry.id] = source_key(entry.event)
            if entry.id in taught:
                sources.add(own[entry.id])
    return [number for number in ratings if number in own and own[number] not in sources]
