"""Which tokens a rating speaks of, and what it says that they are worth."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bipcat_server.models.vocabulary import Tokens

_TAKEN = 3
"""How many tokens of the translator's own continuation are taught in place of rejected ones."""

FEW = 6
"""A rating that speaks of no more tokens than this says whether they are right."""


class Rated(NamedTuple):
    """A rating of one part of a source, in the tokens of the model that learns."""

    source: Tokens
    given: Tokens
    judged: Tokens


class Earlier(NamedTuple):
    """What was rated just before, in the same segment."""

    parts: Sequence[Rated]
    reward: float


class Preference(NamedTuple):
    """The better of two texts that differ by a few tokens."""

    part: Rated
    places: Sequence[int]
    """Of the tokens that only it holds."""
    margin: float
    """How much more each of them is worth than those of the other text, from 0 to 1."""


def span_credit(reward: float, new: int, known: int, known_worth: float) -> float:
    """What each new token must have been worth, if a reward is the mean worth of all the tokens rated."""
    return min(max((reward * (known + new) - known_worth) / new, -0.2), 1.2)


def new_tokens(
    parts: Sequence[Rated], reward: float, kept: int, kept_reward: float, earlier: Earlier | None
) -> tuple[list[list[int]], float]:
    """For each part, the places of the tokens that no rating has spoken of yet; and their credit.

    Those of the prefix buffer have had their reward, and so have those that the earlier rating judged too, wherever
    they now stand. So the difference between two ratings goes to the difference between their texts.
    """
    places, known, worth = [], kept, kept * kept_reward
    for part in parts:
        path, new = part.given + part.judged, set(range(len(part.given), len(part.given + part.judged)))
        if earlier and (other := _same_source(part, earlier)):
            # Without a buffer, the translator's prefix was rated along with what followed it.
            first = len(part.given) if kept else 0
            theirs = (other.given + other.judged)[first:]
            for _, start, size in SequenceMatcher(None, theirs, path[first:], False).get_matching_blocks():
                new.difference_update(range(first + start, first + start + size))
                known += size
                worth += size * _past_buffer(earlier, kept, kept_reward)
        places.append(sorted(new))
    count = sum(map(len, places))
    if earlier and not count:  # a second opinion on the same text
        return new_tokens(parts, reward, kept, kept_reward, None)
    return places, span_credit(reward, max(count, 1), known, worth)


def preference(part: Rated, reward: float, kept: int, earlier: Earlier) -> Preference | None:
    """What the two ratings share, such as a hard sentence or a harsh mood, drops out of their difference."""
    other = _same_source(part, earlier)
    if not other or other.given != part.given:
        return None
    start, edits = len(part.given), SequenceMatcher(None, other.judged, part.judged, False).get_opcodes()
    changes = [edit for edit in edits if edit[0] != "equal"]
    theirs = [start + at for _, first, end, _, _ in changes for at in range(first, end)]
    ours = [start + at for _, _, _, first, end in changes for at in range(first, end)]
    if len(changes) == len(edits) or not (0 < len(theirs) <= FEW and 0 < len(ours) <= FEW):
        return None
    gap = (reward - earlier.reward) * (max(kept, start) + len(other.judged)) / max(len(ours), len(theirs))
    return Preference(part, ours, min(gap, 1)) if gap > 0 else Preference(other, theirs, min(-gap, 1))


def taken_instead(part: Rated, rejected: Earlier) -> range:
    """Where the translator's prefix leaves rejected words for others."""
    other = _same_source(part, rejected)
    if not other:
        return range(0)
    pairs = enumerate(zip(part.given, other.given + other.judged, strict=False))
    fork = next((place for place, (ours, theirs) in pairs if ours != theirs), -1)
    return range(fork, min(fork + _TAKEN, len(part.given))) if fork >= len(other.given) else range(0)


def _same_source(part: Rated, earlier: Earlier) -> Rated | None:
    return next((other for other in earlier.parts if other.source == part.source), None)


def _past_buffer(earlier: Earlier, kept: int, kept_reward: float) -> float:
    return span_credit(
        earlier.reward, sum(len(part.judged) for part in earlier.parts), kept, kept * kept_reward
    )
