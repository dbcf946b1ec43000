"""`bipcat profile`: looking after what has been learned."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bipcat
from bipcat import BipcatError, Conflict, InvalidInput, NotFound, Profile
from bipcat.command import (
    FromOption,
    ModelOption,
    ProfileOption,
    ServerOption,
    ToOption,
    new_app,
    note,
    one_line,
)
from bipcat_desktop.headless.finished import file_id
from bipcat_desktop.headless.opening import counted, require_writable

if TYPE_CHECKING:
    from bipcat_desktop.assist import Resources

app = new_app("Show, move, trim and delete profiles.")

Name = Annotated[str | None, typer.Argument(metavar="NAME", help="The profile.")]
NameOption = Annotated[str | None, typer.Option("--profile", hidden=True)]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The file to write.")]


@contextmanager
def _stored(name: str | None, server: str | None) -> Iterator[Profile]:
    if not name:
        raise InvalidInput("name a profile; bipcat profile list shows them")
    with bipcat.connect(server) as connection:
        yield connection.stored_profile(name)


def _resources(profile: Profile) -> "Resources":
    from bipcat_desktop.assist import Resources

    return Resources(profile.name, profile.source_language, profile.target_language)


def _print_table(rows: Iterable[Sequence[object]]) -> None:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _short(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


@app.command("list")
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


@app.command()
def show(
    name: Name = None,
    recent: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many of the latest events to list.")
    ] = 10,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Show a profile, its documents and its latest events."""
    with _stored(name or profile, server) as stored:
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
        "Glossary": counted(len(_resources(stored).glossary), "term"),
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


@app.command()
def export(
    output: Output,
    name: Name = None,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Write a profile to one file. It holds the client's text."""
    require_writable(output)
    with _stored(name or profile, server) as stored:
        stored.export(output)
    print(one_line(f"Wrote {output}"))
    if len(_resources(stored).glossary):
        note("The glossary travels apart: write it with bipcat profile glossary NAME -o FILE")


@app.command("import")
def import_profile(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An exported profile.")],
    name: Annotated[str | None, typer.Option("--profile", metavar="NAME", help="A new name for it.")] = None,
    server: ServerOption = None,
) -> None:
    """Make a new profile from an export."""
    file.stat()
    with bipcat.connect(server) as connection:
        info = connection.import_profile(file, name)
    contents = f"{counted(info.confirmations, 'confirmed segment')} and {counted(info.ratings, 'rating')}"
    print(one_line(f"Imported {info.name} with {contents}"))


@app.command("export-log")
def export_log(
    output: Output, name: Name = None, profile: NameOption = None, server: ServerOption = None
) -> None:
    """Write a profile's ratings and confirmations as JSON Lines."""
    require_writable(output)
    with _stored(name or profile, server) as stored:
        stored.export_log(output)
    print(one_line(f"Wrote {output}"))


@app.command("import-log")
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


@app.command()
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

    with _stored(name or profile, server) as stored:
        resources, languages = _resources(stored), (stored.source_language, stored.target_language)
    if add:
        resources.add_terms(read_glossary(add, *languages))
    if output:
        write_glossary(output, list(resources.glossary), *languages)
    if not (add or output):
        _print_table(resources.glossary)
    print(f"The glossary has {counted(len(resources.glossary), 'term')}")


@app.command()
def forget(
    name: Name = None,
    document: Annotated[
        str | None, typer.Option(metavar="FILE", help="A file, or its id as `show` lists it.")
    ] = None,
    segment: Annotated[str, typer.Option(metavar="ID", help="Only this segment of the document.")] = "",
    source: Annotated[str, typer.Option(metavar="TEXT", help="The segments with exactly this source.")] = "",
    event: Annotated[
        int | None, typer.Option(min=1, max=10**18, metavar="N", help="The segment that this event is about.")
    ] = None,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Erase a document or a segment from a profile, for good."""
    from bipcat_desktop.assist import forgetting

    if not (document or source or event) or (segment and not document):
        raise InvalidInput("say what to forget: --document (alone or with --segment), --source or --event")
    with _stored(name or profile, server) as stored:
        documents = _document_ids(stored, document) if document else [""]
        erased = sum(
            forgetting.forget(stored, document_id=id, segment_id=segment, source=source, event=event or 0)
            for id in documents
        )
    if not erased:
        raise NotFound(f"nothing in the profile {stored.name!r} matches, so nothing was forgotten")
    print(f"Forgot {counted(erased, 'event')}")


def _document_ids(profile: Profile, document: str) -> list[str]:
    """The ids that a file may have been learned under. Forgetting is final, so none is guessed."""
    from bipcat_desktop.assist.outbox import Outbox
    from bipcat_desktop.documents import open_document

    path = Path(document)
    own = {document, file_id(path)}
    with suppress(BipcatError):
        own.add(open_document(path).id)
    known = {item.document_id for item in profile.feedback()}
    known |= {letter.document_id for letter in Outbox(profile.name).letters(any_server=True)}
    namesakes = sorted(id for id in known if id.rpartition("#")[0] == path.name)
    if namesakes and not own & known:
        if len(namesakes) > 1 or path.exists():
            raise Conflict(f"{document} was not learned; to forget a namesake, give {' or '.join(namesakes)}")
        return namesakes
    return sorted(own)  # also those not in force: a rollback sets text aside without erasing it


@app.command()
def rollback(
    to: Annotated[
        str,
        typer.Option(
            metavar="EVENT_OR_DATE",
            help="The last event, day (2031-05-20) or time to keep.",
        ),
    ],
    name: Name = None,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Set aside all that was learned after an event or a date."""
    from bipcat_desktop.assist.forgetting import barring_what_goes

    point = _point(to.strip())
    with _stored(name or profile, server) as stored, barring_what_goes(stored):
        undone = stored.rollback(point)
    after = f"event {point}" if isinstance(point, int) else f"{point:%Y-%m-%d %H:%M:%S}"
    print(f"Set aside {counted(undone, 'event')} after {after}")


def _point(text: str) -> int | datetime:
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    with suppress(ValueError, OverflowError):
        moment = (
            datetime.combine(date.fromisoformat(text), time.max)
            if len(text) <= 10
            else datetime.fromisoformat(text)
        )
        return moment.astimezone()
    raise InvalidInput(
        f"{text!r} is not an event's number, a day such as 2031-05-20 or a time such as 2031-05-20T14:30"
    )


@app.command("undo-retraining")
def undo_retraining(name: Name = None, profile: NameOption = None, server: ServerOption = None) -> None:
    """Go back on the last retraining. Feedback given since is kept."""
    with _stored(name or profile, server) as stored:
        if not (event := stored.info().retrained):
            raise NotFound(f"the profile {stored.name!r} has no retraining in force")
        stored.undo_retraining()
    print(f"Undid the retraining of event {event}")


@app.command()
def delete(
    name: Name = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    profile: NameOption = None,
    server: ServerOption = None,
) -> None:
    """Delete a profile with its glossary, for good."""
    from bipcat_desktop.assist import Resources, forgetting
    from bipcat_desktop.assist.outbox import Outbox

    name = name or profile or ""
    waiting = list(Outbox(name).letters(any_server=True))
    with ExitStack() as connected:
        try:
            stored = connected.enter_context(_stored(name, server))
        except NotFound:
            if not waiting:
                raise
            stored = None  # so far it has only been used with no server
        if not yes:
            work = counted(len(waiting) + (stored.info().confirmations if stored else 0), "confirmed segment")
            typer.confirm(one_line(f"Delete {name}, its {work} and its glossary for good?"), abort=True)
        forgetting.drop_letters(name)
        if stored:
            forgetting.bar(name, stored.feedback())
            stored.delete()
    source, target = (stored.source_language, stored.target_language) if stored else waiting[0].languages
    Resources.delete(name, source or "", target or "")
    print(one_line(f"Deleted {name}"))
