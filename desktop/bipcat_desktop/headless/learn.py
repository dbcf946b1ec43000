"""`bipcat learn`: teaches a profile finished work."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

import bipcat
from bipcat import BipcatError, Conflict, Content, InvalidInput, NotFound, Pair, Profile
from bipcat.command import FromOption, ModelOption, ServerOption, ToOption, describe, note, one_line, progress
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.opening import counted, known_languages, open_profile, require_languages
from bipcat_desktop.headless.watch import Folder, not_yet_held

PAIR_SUFFIXES = (".tsv", ".tab", ".csv", ".txt")
_LOOK_SECONDS = 1.0


def learn(
    profile: Annotated[str, typer.Option(metavar="NAME", help="The profile to teach. A new one is created.")],
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Pair files, TMX or bilingual jobs.")
    ] = None,
    watch: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", exists=True, file_okay=False, help="Go on learning what other tools save there."
        ),
    ] = None,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Learn from finished work.

    Drafts and machine output are passed over. Learning a file twice counts once.
    """
    if not (files := files or []) and not watch:
        raise InvalidInput("name the files to learn, or a folder to --watch")
    for file in files:
        file.stat()  # a mistyped name is answered before the server is started
    with bipcat.connect(server) as connection:
        source, target = known_languages(connection, profile, source_language, target_language)
        for file in files:
            if not (source and target) and is_job(file):
                source, target = _job_languages(file, source, target)
        source, target = require_languages(source, target, profile)
        # All are read first, so that one bad file leaves the profile as it was.
        work = {file: finished_pairs(file, source, target) for file in files}
        learner = open_profile(connection, profile, source, target, model)
        for file, pairs in work.items():
            new = teach(learner, file, pairs)
            print(one_line(f"{file}: {counted(len(pairs), 'finished segment')}, {new:,} new"), flush=True)
    if watch:
        _watch(watch, profile, source, target, server)


def _watch(path: Path, name: str, source: str, target: str, server: str | None) -> None:
    from bipcat_desktop.assist.forgetting import not_barred
    from bipcat_desktop.documents import MEMORY_SUFFIXES

    folder = Folder(path, set(MEMORY_SUFFIXES))
    # Only what has changed is offered again: a team's server can be made to forget from other machines.
    offered: dict[Path, set[Pair]] = {}
    troubles: dict[Path, str] = {}
    note(f"Watching {path} until Ctrl+C")
    while True:
        for file in folder.saved():
            pairs = None
            try:
                pairs = finished_pairs(file, source, target)
                if changed := [pair for pair in pairs if pair not in offered.get(file, ())]:
                    with bipcat.connect(server) as connection:
                        profile = connection.profile(name)
                        unheld = not_yet_held(changed, profile.feedback())
                        if new := teach(profile, file, allowed := not_barred(name, unheld)):
                            print(one_line(f"{file}: {counted(new, 'new segment')}"), flush=True)
                    if barred := len(unheld) - len(allowed):
                        note(f"{file}: passed over {counted(barred, 'forgotten segment')}")
                offered[file] = set(pairs)
                troubles.pop(file, None)
            except (BipcatError, OSError) as error:
                if pairs is not None and isinstance(error, NotFound):
                    raise  # the profile has been deleted
                if troubles.get(file) != (trouble := describe(error)):
                    note(f"Not learned yet: {trouble}")
                troubles[file] = trouble
                # A malformed file is half written or foreign, and waits for its next save.
                if not isinstance(error, InvalidInput) and (
                    pairs is not None or not isinstance(error, Conflict)
                ):
                    folder.retry(file)
        time.sleep(_LOOK_SECONDS)


def teach(profile: Profile, file: Path, pairs: list[Pair]) -> int:
    with progress(file.name, len(pairs)) as advance:
        return profile.learn(pairs, progress=advance)


def finished_pairs(path: Path, source: str, target: str) -> list[Pair]:
    """A file's finished work under its document id. Where a memory has a source twice, the last counts."""
    from bipcat_desktop.documents import read_memory

    if is_job(path):
        return list(read_memory(path, source, target))
    read = read_pairs if path.suffix.lower() in PAIR_SUFFIXES else read_memory
    return list({pair.segment_id: pair for pair in filed(read(path, source, target), file_id(path))}.values())


def filed(pairs: Iterable[Pair], document_id: str) -> Iterator[Pair]:
    """Pairs with no place in a job go by their source, so that a correction replaces what it corrects."""
    for source, target, *_ in pairs:
        yield Pair(
            source, target, document_id, hashlib.sha256(Content(source).text.encode()).hexdigest()[:16]
        )


def file_id(path: Path) -> str:
    """The document id of a pair file or a memory. These grow and change, so it stands for their place."""
    path = path.resolve()
    name = os.fsencode(path.name).decode(errors="replace")
    return f"{name}#{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"


def is_job(path: Path) -> bool:
    return path.suffix.lower() not in (".tmx", *PAIR_SUFFIXES)


def _job_languages(path: Path, source: str | None, target: str | None) -> tuple[str | None, str | None]:
    from bipcat_desktop.documents import open_document

    document = open_document(path)
    return source or document.source_language, target or document.target_language
