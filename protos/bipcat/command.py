"""What both command lines share: one-line failures, the common options and progress bars."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn, Protocol

import typer

from bipcat.errors import BipcatError
from bipcat.languages import normalise

_INTERRUPTED = 130


def _language(tag: str | None) -> str | None:
    return None if tag is None else normalise(tag)


ProfileOption = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="NAME", help="The client's profile. Named with both languages, it is created."
    ),
]
FromOption = Annotated[
    str | None,
    typer.Option("--from", metavar="LANG", callback=_language, help="The source language, such as en."),
]
ToOption = Annotated[
    str | None,
    typer.Option("--to", metavar="LANG", callback=_language, help="The target language, such as fr."),
]
ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model", metavar="NAME_OR_FOLDER", help="The base model, instead of the catalogue's choice."
    ),
]
ServerOption = Annotated[
    str | None,
    typer.Option("--server", metavar="HOST:PORT", help="A server to use instead of the local one."),
]


def new_app(help: str) -> typer.Typer:
    """A command line or a group of commands, with plain help that prints at once."""
    return typer.Typer(
        help=help,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,  # its tracebacks can show variables, which hold clients' text
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run(app: typer.Typer) -> None:
    """Runs a command line and exits. An expected failure is one line on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a narrow console must not fail a finished job
    try:
        status = typer.main.get_command(app).main(standalone_mode=False)
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except typer.Abort:
        _fail("cancelled", 1)
    except (BipcatError, OSError) as error:
        _fail(describe(error), 1)
    except UnicodeEncodeError:
        _fail("an argument or a file holds bytes that are not text in this system's encoding", 1)
    if status == _INTERRUPTED:
        _fail("interrupted", _INTERRUPTED)
    sys.exit(status or 0)


def describe(error: Exception) -> str:
    """A failure's cause, without Python's `[Errno 2]`."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def one_line(text: str) -> str:
    """Text that is safe to print: a file's line breaks and escape codes must not reach the terminal."""
    return "".join(char if char.isprintable() else "\ufffd" for char in " ".join(text.split()))


def note(message: str) -> None:
    """Tells the user something that is not the command's result."""
    print(one_line(message), file=sys.stderr, flush=True)


def _fail(message: str, status: int) -> NoReturn:
    note(f"error: {message}")
    sys.exit(status)


class Advance(Protocol):
    def __call__(self, count: int = 1, /) -> object: ...


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """A bar on a terminal's standard error, and nothing elsewhere. Call the result with each count done."""
    if not sys.stderr.isatty():
        yield lambda count=1: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(one_line(label), total=total)
        yield lambda count=1: bar.advance(task, count)
