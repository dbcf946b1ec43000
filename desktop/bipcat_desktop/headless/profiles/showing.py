"""What a profile holds: its state, its documents and its glossary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import bipcat
from bipcat import Settings
from bipcat.command import (
    ServerOption,
    one_line,
)
from bipcat_desktop.headless.opening import counted, require_writable
from bipcat_desktop.headless.profiles.named import Name, NameOption, resources_of, stored_profile


def _print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _short(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def _changed(settings: Settings) -> dict[str, object]:
    usual = asdict(Settings(paused=settings.paused))
    return {name: value for name, value in asdict(settings).items() if value != usual[name]}


def list_profiles(server: ServerOption = None) -> None:
    """List the profiles."""
    with bipcat.connect(server) as connection:
        profiles = [info for info in connection.profiles() if not info.scratch]
    if not profiles:
        print("There are no profiles yet.")
        return
    rows = [
        (p.name, p.source_language, p.target_language, p.confirmations, p.ratings, p.model.name)
        for p in profiles
    ]
    _print_table([("Name", "From", "To", "Confirmed", "Ratings", "Model"), *rows])


def show(
    name: Name = None,
    recent: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many of the latest events to list.")
    ] = 10,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Show a profile, its documents and its latest events."""
    with stored_profile(name or profile, server) as stored:
        info, feedback = stored.info(), stored.feedback()
    facts = {
        "Name": info.name,
        "Languages": f"{info.source_language} to {info.target_language}",
        "Model": f"{info.model.name} {info.model.revision[:12]}",
        "Licence": info.model.licence,
        "Confirmed": info.confirmations,
        "Ratings": info.ratings,
        "Retrained": f"at event {info.retrained}" if info.retrained else "",
        "Learning": "paused" if info.settings.paused else f"{info.pending:,} to go" if info.pending else "on",
        "Settings": ", ".join(f"{name} {value}" for name, value in _changed(info.settings).items()),
        "Glossary": counted(len(resources_of(stored).glossary), "term"),
        "Notice": info.notice,
    }
    _print_table((label, fact) for label, fact in facts.items() if fact != "")
    if documents := Counter(item.document_id for item in feedback if item.document_id):
        print()
        _print_table([("Document", "Events"), *documents.items()])
    if latest := feedback[:recent]:
        rows = [
            (
                item.event,
                f"{item.time.astimezone():%Y-%m-%d %H:%M:%S}",
                "confirmed" if item.reward is None else f"rated {item.reward:.2f}",
                _short(item.source.text),
                _short(item.target.text),
            )
            for item in latest
        ]
        print()
        _print_table([("Event", "Time", "What", "Source", "Target"), *rows])


def glossary(
    name: Name = None,
    add: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add the terms of a CSV, TSV or TBX file.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write all terms.")
    ] = None,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """List, add to or write out a profile's glossary."""
    from bipcat_desktop.documents import read_glossary, write_glossary

    if output:
        require_writable(output, add)
    with stored_profile(name or profile, server) as stored:
        resources, languages = resources_of(stored), (stored.source_language, stored.target_language)
    if add:
        resources.add_terms(read_glossary(add, *languages))
    if output:
        write_glossary(output, list(resources.glossary), *languages)
    if not (add or output):
        _print_table(resources.glossary)
    print(f"The glossary has {counted(len(resources.glossary), 'term')}")
