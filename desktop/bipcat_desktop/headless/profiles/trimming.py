"""Taking things out of a profile: forgetting, rolling back and deleting."""

import re
from contextlib import ExitStack, suppress
from datetime import date, datetime, time
from pathlib import Path
from typing import Annotated

import typer

from bipcat import BipcatError, Conflict, Feedback, InvalidInput, NotFound, Profile
from bipcat.command import (
    ServerOption,
    one_line,
)
from bipcat_desktop.headless.finished import file_id
from bipcat_desktop.headless.opening import counted
from bipcat_desktop.headless.profiles.named import Name, NameOption, stored_profile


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
    with stored_profile(name or profile, server) as stored:
        held = stored.feedback()
        documents = _document_ids(stored, held, document) if document else [""]
        erased = sum(
            forgetting.forget(
                stored, held, document_id=id, segment_id=segment, source=source, event=event or 0
            )
            for id in documents
        )
    if not erased:
        raise NotFound(f"nothing in the profile {stored.name!r} matches, so nothing was forgotten")
    print(f"Forgot {counted(erased, 'event')}")


def _document_ids(profile: Profile, held: list[Feedback], document: str) -> list[str]:
    """The ids that a file may have been learned under. Forgetting is final, so none is guessed."""
    from bipcat_desktop.assist.outbox import Outbox
    from bipcat_desktop.documents import open_document

    path = Path(document)
    own = {document, file_id(path)}
    with suppress(BipcatError):
        own.add(open_document(path).id)
    known = {item.document_id for item in held}
    known |= {letter.document_id for letter in Outbox(profile.name).letters(any_server=True)}
    namesakes = sorted(id for id in known if id.rpartition("#")[0] == path.name)
    if namesakes and not own & known:
        if len(namesakes) > 1 or path.exists():
            raise Conflict(f"{document} was not learned; to forget a namesake, give {' or '.join(namesakes)}")
        return namesakes
    return sorted(own)  # also those not in force: a rollback sets text aside without erasing it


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
    from bipcat_desktop.assist import forgetting

    point = _point(to.strip())
    with stored_profile(name or profile, server) as stored:
        undone = forgetting.roll_back(stored, point)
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


def undo_retraining(name: Name = None, profile: NameOption = None, server: ServerOption = None) -> None:
    """Go back on the last retraining. Feedback given since is kept."""
    with stored_profile(name or profile, server) as stored:
        if not (event := stored.info().retrained):
            raise NotFound(f"the profile {stored.name!r} has no retraining in force")
        stored.undo_retraining()
    print(f"Undid the retraining of event {event}")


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
            stored = connected.enter_context(stored_profile(name, server))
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
