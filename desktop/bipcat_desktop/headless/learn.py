"""`bipcat learn`: teaches a profile finished work."""

from pathlib import Path
from typing import Annotated

import typer

import bipcat
from bipcat import InvalidInput
from bipcat.command import FromOption, ModelOption, ServerOption, ToOption, one_line
from bipcat_desktop.headless.finished import finished_pairs, is_job, teach
from bipcat_desktop.headless.opening import counted, known_languages, open_profile, require_languages
from bipcat_desktop.headless.watch import watch_folder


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
        watch_folder(watch, profile, source, target, server)


def _job_languages(path: Path, source: str | None, target: str | None) -> tuple[str | None, str | None]:
    from bipcat_desktop.documents import open_document

    document = open_document(path)
    return source or document.source_language, target or document.target_language
