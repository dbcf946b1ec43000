"""Profiles and their logs to files, and back."""

import shutil
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import typer

import bipcat
from bipcat import InvalidInput, Term
from bipcat.command import (
    FromOption,
    ModelOption,
    ProfileOption,
    ServerOption,
    ToOption,
    one_line,
)
from bipcat.files import replacing
from bipcat_desktop.headless.opening import counted, require_writable
from bipcat_desktop.headless.profiles.named import Name, NameOption, Output, resources_of, stored_profile

_GLOSSARY = "glossary.json"
_GLOSSARY_BYTES = 256 << 20


def export(
    output: Output,
    name: Name = None,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Write a profile and its glossary to one file. It holds the client's text."""
    require_writable(output)
    with stored_profile(name or profile, server) as stored, TemporaryDirectory(dir=output.parent) as folder:
        glossary = resources_of(stored).packed()
        stored.export(draft := Path(folder, output.name))
        with ZipFile(draft, "a") as archive:
            archive.writestr(_GLOSSARY, glossary, ZIP_DEFLATED)
        with draft.open("rb") as whole, replacing(output, private=True) as file:
            shutil.copyfileobj(whole, file)
    print(one_line(f"Wrote {output}"))


def import_profile(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An exported profile.")],
    name: Annotated[str | None, typer.Option("--profile", metavar="NAME", help="A new name for it.")] = None,
    server: ServerOption = None,
) -> None:
    """Make a new profile from an export."""
    terms, words = _glossary_in(file)
    with bipcat.connect(server) as connection:
        info = connection.import_profile(file, name)
    if terms or words:
        resources_of(info).add_terms(terms, words)
    contents = f"{counted(info.confirmations, 'confirmed segment')} and {counted(info.ratings, 'rating')}"
    print(one_line(f"Imported {info.name} with {contents}"))


def _glossary_in(file: Path) -> tuple[list[Term], list[str]]:
    """The server never sees a glossary, so it travels in a member of its own. Other exports have none."""
    from bipcat_desktop.assist import Resources

    try:
        with ZipFile(file) as archive:
            if _GLOSSARY not in archive.namelist():
                return [], []
            if archive.getinfo(_GLOSSARY).file_size > _GLOSSARY_BYTES:
                raise InvalidInput(f"{file}: its glossary is past the limit of {_GLOSSARY_BYTES >> 20} MB")
            return Resources.unpacked(archive.read(_GLOSSARY), file)
    except (BadZipFile, zlib.error, EOFError, RuntimeError):
        raise InvalidInput(f"{file} is not an exported profile, or is damaged") from None


def export_log(
    output: Output, name: Name = None, profile: NameOption = None, server: ServerOption = None
) -> None:
    """Write a profile's ratings and confirmations as JSON Lines."""
    require_writable(output)
    with stored_profile(name or profile, server) as stored:
        stored.export_log(output)
    print(one_line(f"Wrote {output}"))


def import_log(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON Lines or a table, with source, output and score.")
    ],
    profile: ProfileOption = None,
    worst: Annotated[float, typer.Option(metavar="SCORE", help="The worst score on the scale.")] = 0,
    best: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="The best; by default 1, 5, 10 or 100, as the scores suggest."),
    ] = None,
    source: FromOption = None,
    target: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Add scored translations to a profile, to retrain on."""
    if not profile or (worst and best is None):
        raise InvalidInput("--worst needs --best" if profile else "name a profile with --profile")
    file.stat()
    with bipcat.connect(server) as connection:
        stored = (
            connection.profile(profile, source, target, model=model)
            if source or target or model
            else connection.stored_profile(profile)
        )
        try:
            added = stored.import_log(file, None if best is None else (worst, best))
        except InvalidInput as error:
            raise InvalidInput(f"{file}: {error}") from None
    news = (
        f"Added {counted(added.ratings, 'rating')}, scored from {added.scale.worst:g} to {added.scale.best:g}"
    )
    news += f", and {counted(added.confirmations, 'confirmed segment')}" if added.confirmations else ""
    print(news + (f"; the profile held {added.known:,} already" if added.known else ""))
