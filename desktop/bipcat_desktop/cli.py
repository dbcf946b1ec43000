"""The `bipcat` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bipcat.command import FromOption, ModelOption, ProfileOption, ServerOption, ToOption, new_app, run
from bipcat_desktop.headless import associate, bridge, learn, profiles, simulate, translate
from bipcat_desktop.headless.display import require_display

app = new_app("Private, adaptive machine translation. `bipcat [FILE]` opens the editor.")


@app.command()
def edit(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="The job to open.")] = None,
    profile: ProfileOption = None,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
    terminal: Annotated[bool, typer.Option(hidden=True)] = True,
) -> None:
    """Open the editor. The word `edit` may be left out."""
    require_display()
    from bipcat_desktop.editor import app as editor

    status = editor.run(
        file,
        profile=profile,
        source_language=source_language,
        target_language=target_language,
        model=model,
        server=server,
        terminal=terminal,
    )
    raise typer.Exit(status)


app.command()(translate.translate)
app.command()(learn.learn)
app.command()(simulate.simulate)
app.command()(bridge.bridge)
app.command()(associate.associate)
app.add_typer(profiles.app, name="profile")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"BipCAT {version('bipcat')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def with_command(arguments: list[str]) -> list[str]:
    """The arguments with their command first: `edit` if they name none. Common options may come before it."""
    start = 0
    while start < len(arguments) and arguments[start].startswith("-"):
        if arguments[start] in ("-h", "--help", "--version"):
            return arguments[start:]
        start += 1 if "=" in arguments[start] or arguments[start] == "--" else 2
    options, rest = arguments[:start], arguments[start:]
    commands = typer.main.get_group(app).commands
    # A word that looks like no file is a mistyped command, and is answered as one.
    if rest and (rest[0] in commands or (rest[0].isalpha() and not Path(rest[0]).exists())):
        words = 2 if rest[0] == "profile" else 1
        return [*rest[:words], *options, *rest[words:]]
    return ["edit", *arguments]


def main() -> None:
    sys.argv[1:] = with_command(sys.argv[1:])
    run(app)
