"""How these commands get from a name to a profile."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bipcat
from bipcat import InvalidInput, Profile, ProfileInfo

if TYPE_CHECKING:
    from bipcat_desktop.assist import Resources

Name = Annotated[str | None, typer.Argument(metavar="NAME", help="The profile.")]
NameOption = Annotated[str | None, typer.Option("--profile", hidden=True)]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The file to write.")]


@contextmanager
def stored_profile(name: str | None, server: str | None) -> Iterator[Profile]:
    if not name:
        raise InvalidInput("name a profile; bipcat profile list shows them")
    with bipcat.connect(server) as connection:
        yield connection.stored_profile(name)


def resources_of(profile: Profile | ProfileInfo) -> "Resources":
    from bipcat_desktop.assist import Resources

    return Resources(profile.name, profile.source_language, profile.target_language)
