"""`bipcat simulate`: a simulated typist or rater works through a pair file, as any other client would."""

import json
import random
import re
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

import bipcat
from bipcat import Conflict, InvalidInput, Mode, Pair
from bipcat.command import FromOption, ModelOption, ProfileOption, ServerOption, ToOption
from bipcat.files import replacing
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.finished import file_id, filed
from bipcat_desktop.headless.manners import Control, Scale
from bipcat_desktop.headless.opening import known_languages, open_profile, require_languages, require_writable
from bipcat_desktop.headless.report import Report, page, summary

_LANGUAGES_IN_NAME = re.compile(r"\.([a-z]{2})-([a-z]{2})\.")  # as corpora are named: news.en-fr.tsv


def simulate(
    file: Annotated[
        Path, typer.Argument(metavar="PAIRS.tsv", help="Sources and their reference translations.")
    ],
    user: Annotated[
        Literal["typist", "rater"],
        typer.Option(help="A typist types and confirms each reference; a rater only rates."),
    ],
    test: Annotated[
        Path | None,
        typer.Option(metavar="PAIRS.tsv", help="Other pairs, on which to measure before and after."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Work on the first N pairs only.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Shuffles those pairs, and seeds the rater.")
    ] = None,
    no_learn: Annotated[bool, typer.Option("--no-learn", help="The typist confirms nothing.")] = False,
    mode: Annotated[
        Literal["guided", "complete"] | None, typer.Option(help="How the rater works.  [default: guided]")
    ] = None,
    log_only: Annotated[
        bool, typer.Option("--log-only", help="The rater rates each whole suggestion once, for retraining.")
    ] = False,
    scale: Annotated[Scale | None, typer.Option(help="What the rater gives.  [default: chrf]")] = None,
    noise: Annotated[
        float | None,
        typer.Option(metavar="X", help="The standard deviation of the rater's error, from 0 to 1."),
    ] = None,
    control: Annotated[Control | None, typer.Option(help="Ratings that say nothing, as a control.")] = None,
    learner: Annotated[
        Literal["default", "published", "sentence"] | None, typer.Option(help="How ratings are learned.")
    ] = None,
    epsilon: Annotated[
        float | None, typer.Option(metavar="X", help="The entropy margin of Guided mode.")
    ] = None,
    mu: Annotated[float | None, typer.Option(metavar="X", help="The reward at which words are kept.")] = None,
    rate: Annotated[float | None, typer.Option(metavar="X", help="The learning rate for ratings.")] = None,
    prompts: Annotated[
        float | None, typer.Option(metavar="X", help="Prompts a segment in Complete mode.")
    ] = None,
    json_file: Annotated[
        Path | None, typer.Option("--json", metavar="OUT", help="Also write the figures here.")
    ] = None,
    html_file: Annotated[
        Path | None, typer.Option("--report", metavar="OUT.html", help="Also write a page with plots here.")
    ] = None,
    profile: ProfileOption = None,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Measure learning with a simulated typist or rater.

    Without --profile it works on a scratch profile, and nothing is kept. A profile's own settings are never
    changed.
    """
    settings = {
        "learner": learner,
        "epsilon": epsilon,
        "mu": mu,
        "rating_rate": rate,
        "prompts_per_segment": prompts,
    }
    changes: dict[str, object] = {name: value for name, value in settings.items() if value is not None}
    if user == "typist" and (changes or mode or log_only or scale or control or noise is not None):
        raise InvalidInput("--mode and the other options on ratings are for the rater")
    if user == "rater" and no_learn:
        raise InvalidInput("--no-learn is for the typist; the rater takes --log-only")
    if log_only and (mode == "guided" or prompts is not None):
        raise InvalidInput("--log-only rates each whole suggestion once: leave out --mode and --prompts")
    if not 0 <= (noise or 0) <= 1:
        raise InvalidInput(f"--noise must be from 0 to 1, not {noise}")
    if log_only:
        changes |= {"log_only": True, "prompts_per_segment": 0}
    for output in filter(None, (json_file, html_file)):
        require_writable(output, file, test)
    if json_file and html_file and json_file.resolve() == html_file.resolve():
        raise InvalidInput("--json and --report name the same file")
    file.stat()  # a mistyped name is answered before the server is started
    from bipcat_desktop.headless import passes
    from bipcat_desktop.headless.rater import Rater

    with bipcat.connect(server) as connection:
        source, target = known_languages(connection, profile, source_language, target_language)
        if named := _LANGUAGES_IN_NAME.search(file.name):
            source, target = source or named[1], target or named[2]
        source, target = require_languages(source, target, profile)
        pairs = _read(file, source, target)[:limit]
        measured = _read(test, source, target) if test else pairs.copy() if user == "rater" else []
        if seed is not None:
            random.Random(seed).shuffle(pairs)
        taught = open_profile(connection, profile, source, target, model)
        if taught.info().settings.paused and not no_learn:
            raise Conflict(f"learning is paused in the profile {profile!r}")
        taught.segment("", settings=changes).close()  # a setting out of range is refused before the long work
        taught.wait_until_learned()
        report: Report = {
            "format": 1,
            "user": user,
            "pairs": str(file),
            "test": str(test) if test else None,
            "source_language": source,
            "target_language": target,
            "model": taught.model.name,
            "revision": taught.model.revision,
            "profile": profile,
            "seed": seed,
            "segments": len(pairs),
            "settings": asdict(taught.info().settings) | changes,
        }
        before, started = passes.measure(taught, measured, "before"), time.monotonic()
        if user == "typist":
            report |= passes.type_pairs(taught, pairs, learn=not no_learn)
        else:
            mode, scale, noise = "complete" if log_only else mode or "guided", scale or Scale.CHRF, noise or 0
            report |= {"mode": mode, "log_only": log_only, "scale": scale, "noise": noise, "control": control}
            rater, way = Rater(scale, noise, control, seed or 0), None if log_only else Mode[mode.upper()]
            report |= passes.rate_pairs(taught, pairs, rater, way, **changes)
        report |= {"seconds": time.monotonic() - started} | before | passes.measure(taught, measured, "after")
    print(summary(report))
    for path, text in ((json_file, json.dumps(report, indent=2) + "\n"), (html_file, page(report))):
        if path:
            with replacing(path) as written:
                written.write(text.encode())


def _read(path: Path, source: str, target: str) -> list[Pair]:
    if pairs := list(filed(read_pairs(path, source, target), file_id(path))):
        return pairs
    raise InvalidInput(f"{path} holds no pairs")
