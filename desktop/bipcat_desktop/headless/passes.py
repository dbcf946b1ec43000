"""One pass of a simulated translator over pairs, and the figures that it gives."""

from collections.abc import Iterator
from statistics import fmean, median
from typing import Any

from bipcat import Mode, OpenSegment, Pair, Profile
from bipcat.command import progress
from bipcat_desktop.headless.rater import Answer, Rater, quality
from bipcat_desktop.headless.report import Report
from bipcat_desktop.headless.typist import Typing, type_segment


def type_pairs(profile: Profile, pairs: list[Pair], *, learn: bool) -> Report:
    typed = []
    for segment, reference in _segments(profile, pairs, "Typing"):
        typed.append(type_segment(segment, reference))
        if learn:
            segment.confirm(reference)
    total = Typing(*map(sum, zip(*typed, strict=True)))
    return {
        "learning": learn,
        "next_word_accuracy": 100 * total.right / total.words,
        "keystrokes_saved": 100 * (1 - total.keystrokes / total.characters),
        **total._asdict(),
        "by_segment": [typing._asdict() for typing in typed],
    }


def rate_pairs(
    profile: Profile, pairs: list[Pair], rater: Rater, mode: Mode | None, **settings: Any
) -> Report:
    """With no mode, each segment's whole suggestion is rated once. `settings` hold for these segments alone."""
    mu = settings.get("mu", profile.info().settings.mu)
    answers: list[Answer] = []
    by_segment = []
    for segment, reference in _segments(profile, pairs, "Rating", **settings):
        given = rater.rate_segment(profile, segment, reference, mode, mu)
        info = profile.info()
        answers += given
        by_segment.append(
            {
                "rewards": [answer.reward for answer in given],
                "chrf": [answer.chrf for answer in given],
                "entropy": [answer.entropy for answer in given],
                "critic_error": info.critic_error,
                "trust": info.trust,
            }
        )
    times = {
        "acknowledged": [answer.acknowledged for answer in answers],
        "learned": [answer.learned for answer in answers if mode],
        "next": [
            answer.acknowledged + answer.next for answer in answers if mode is Mode.GUIDED and answer.next
        ],
    }
    return {
        "requests": len(answers),
        "requests_per_segment": len(answers) / len(pairs),
        "mean_reward": fmean(answer.reward for answer in answers) if answers else None,
        "times": {
            name: {"median": median(seconds), "p95": sorted(seconds)[len(seconds) * 95 // 100]}
            for name, seconds in times.items()
            if seconds
        },
        "by_segment": by_segment,
    }


def measure(profile: Profile, pairs: list[Pair], when: str) -> Report:
    if not pairs:
        return {}
    with progress(f"Measuring {when}", len(pairs)) as advance:
        translations = profile.translate([str(pair.source) for pair in pairs], progress=advance)
    references = [str(pair.target) for pair in pairs]
    return {
        when: quality(translations, references, profile.target_language)._asdict() | {"segments": len(pairs)}
    }


def _segments(
    profile: Profile, pairs: list[Pair], label: str, **settings: Any
) -> Iterator[tuple[OpenSegment, str]]:
    """Each is opened only once the one before has been learned, so that runs repeat exactly."""
    with progress(label, len(pairs)) as advance:
        for pair in pairs:
            with profile.segment(
                pair.source, document_id=pair.document_id, segment_id=pair.segment_id, settings=settings
            ) as segment:
                yield segment, str(pair.target)
            profile.wait_until_learned()
            advance()
