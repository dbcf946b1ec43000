"""`bipcat simulate`: a simulated typist or rater works through a pair file, as any other client would."""

import json
import random
import re
import time
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

import bipcat
from bipcat import Conflict, InvalidInput, Mode, OpenSegment, Pair, Profile
from bipcat.command import FromOption, ModelOption, ProfileOption, ServerOption, ToOption, one_line, progress
from bipcat.files import replacing
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.learn import file_id, filed
from bipcat_desktop.headless.opening import (
    counted,
    known_languages,
    open_profile,
    require_languages,
    require_writable,
)
from bipcat_desktop.headless.typist import Typing, type_segment

Report = dict[str, Any]

_LANGUAGES_IN_NAME = re.compile(r"\.([a-z]{2})-([a-z]{2})\.")  # as corpora are named: news.en-fr.tsv


class User(StrEnum):
    TYPIST = "typist"
    RATER = "rater"


class RatingMode(StrEnum):
    GUIDED = "guided"
    COMPLETE = "complete"


def simulate(
    file: Annotated[
        Path, typer.Argument(metavar="PAIRS.tsv", help="Sources and their reference translations.")
    ],
    user: Annotated[
        User, typer.Option(help="A typist types and confirms each reference; a rater only rates.")
    ],
    mode: Annotated[RatingMode | None, typer.Option(help="How the rater works.  [default: guided]")] = None,
    test: Annotated[
        Path | None,
        typer.Option(metavar="PAIRS.tsv", help="Other pairs, on which to measure before and after."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Work on the first N pairs only.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Shuffle those pairs with this seed.")] = None,
    no_learn: Annotated[bool, typer.Option("--no-learn", help="The typist confirms nothing.")] = False,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="OUT", help="Also write the figures here.")
    ] = None,
    profile: ProfileOption = None,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Measure learning with a simulated typist or rater.

    Without --profile it works on a scratch profile, and nothing is kept.
    """
    if (mode and user is User.TYPIST) or (no_learn and user is User.RATER):
        raise InvalidInput("--mode is for the rater, and --no-learn for the typist")
    if json_file:
        require_writable(json_file, file, test)
    file.stat()  # a mistyped name is answered before the server is started
    with bipcat.connect(server) as connection:
        source, target = known_languages(connection, profile, source_language, target_language)
        if named := _LANGUAGES_IN_NAME.search(file.name):
            source, target = source or named[1], target or named[2]
        source, target = require_languages(source, target, profile)
        pairs = _read(file, source, target)[:limit]
        measured = _read(test, source, target) if test else pairs.copy() if user is User.RATER else []
        if seed is not None:
            random.Random(seed).shuffle(pairs)
        learner = open_profile(connection, profile, source, target, model)
        if learner.info().settings.paused and not no_learn:
            raise Conflict(f"learning is paused in the profile {profile!r}")
        learner.wait_until_learned()
        report: Report = {
            "format": 1,
            "user": user,
            "pairs": str(file),
            "test": str(test) if test else None,
            "source_language": source,
            "target_language": target,
            "model": learner.model.name,
            "revision": learner.model.revision,
            "profile": profile,
            "seed": seed,
            "segments": len(pairs),
        }
        before, started = _measure(learner, measured, "before"), time.monotonic()
        if user is User.TYPIST:
            report |= _type(learner, pairs, learn=not no_learn)
        else:
            report |= _rate(learner, pairs, mode or RatingMode.GUIDED)
        report |= {"seconds": time.monotonic() - started} | before | _measure(learner, measured, "after")
    print("\n".join(_summary(report)))
    if json_file:
        with replacing(json_file) as output:
            output.write(json.dumps(report, indent=2).encode() + b"\n")


def _read(path: Path, source: str, target: str) -> list[Pair]:
    if pairs := list(filed(read_pairs(path, source, target), file_id(path))):
        return pairs
    raise InvalidInput(f"{path} holds no pairs")


def _segments(profile: Profile, pairs: list[Pair], label: str) -> Iterator[tuple[OpenSegment, str]]:
    """Each is opened only once the one before has been learned, so that runs repeat exactly."""
    with progress(label, len(pairs)) as advance:
        for pair in pairs:
            with profile.segment(
                pair.source, document_id=pair.document_id, segment_id=pair.segment_id
            ) as segment:
                yield segment, str(pair.target)
            profile.wait_until_learned()
            advance()


def _type(profile: Profile, pairs: list[Pair], *, learn: bool) -> Report:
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


def _rate(profile: Profile, pairs: list[Pair], mode: RatingMode) -> Report:
    from bipcat_desktop.headless.rater import rate_segment

    mu = profile.info().settings.mu
    segments = _segments(profile, pairs, "Rating")
    rated = [
        rate_segment(profile, segment, reference, Mode[mode.name], mu) for segment, reference in segments
    ]
    rewards = [reward for rewards in rated for reward in rewards]
    return {
        "mode": mode,
        "requests": len(rewards),
        "requests_per_segment": len(rewards) / len(pairs),
        "mean_reward": fmean(rewards) if rewards else None,
        "by_segment": [{"rewards": rewards} for rewards in rated],
    }


def _measure(profile: Profile, pairs: list[Pair], when: str) -> Report:
    if not pairs:
        return {}
    from bipcat_desktop.headless.rater import quality

    with progress(f"Measuring {when}", len(pairs)) as advance:
        translations = profile.translate([str(pair.source) for pair in pairs], progress=advance)
    references = [str(pair.target) for pair in pairs]
    return {
        when: quality(translations, references, profile.target_language)._asdict() | {"segments": len(pairs)}
    }


def _summary(report: Report) -> Iterator[str]:
    manner = (
        f"{report['mode']} mode" if "mode" in report else "learning" if report["learning"] else "not learning"
    )
    work = counted(report["segments"], "segment")
    languages = f"{report['source_language']} to {report['target_language']}"
    yield one_line(f"Simulated {report['user']} ({manner}), {work}, {languages}, {report['model']}")
    if report["user"] is User.TYPIST:
        yield f"Next-word accuracy  {report['next_word_accuracy']:.1f}%"
        yield f"Keystrokes saved    {report['keystrokes_saved']:.1f}%"
    else:
        yield f"Requests a segment  {report['requests_per_segment']:.2f}"
    if "after" in report:
        where = "test" if report["test"] else "rated"
        yield f"On the {counted(report['after']['segments'], f'{where} segment')}:"
        for name in ("chrF", "BLEU"):
            before, after = report["before"][name.lower()], report["after"][name.lower()]
            yield f"{name:<20}{before:.2f} before, {after:.2f} after ({after - before:+.2f})"
