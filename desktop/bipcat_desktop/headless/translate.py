"""`bipcat translate`: fills a document's open segments with drafts."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import bipcat
from bipcat import Conflict, Content, InvalidInput
from bipcat.command import (
    FromOption,
    ModelOption,
    ProfileOption,
    ServerOption,
    ToOption,
    note,
    one_line,
    progress,
)
from bipcat_desktop.headless.opening import (
    counted,
    known_languages,
    open_profile,
    require_languages,
    require_writable,
)

if TYPE_CHECKING:
    from bipcat_desktop.documents import Document


def translate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The document.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT", help="Where to write it, in the same format.")
    ],
    glossary: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Terms to use besides the profile's. May be repeated."),
    ] = None,
    profile: ProfileOption = None,
    source_language: FromOption = None,
    target_language: ToOption = None,
    model: ModelOption = None,
    server: ServerOption = None,
) -> None:
    """Pre-translate a document.

    Translations that are there and locked text are left alone. New ones are marked as drafts.
    """
    from bipcat_desktop.assist import Resources
    from bipcat_desktop.assist.claims import claim
    from bipcat_desktop.documents import State, check_same_kind, open_document, read_glossary

    document = open_document(file)
    require_writable(output, None if document.bilingual else file, *(glossary or ()))
    check_same_kind(file, output)
    with ExitStack() as held:
        held.callback(claim(output).release)
        if not document.segments:
            document.export(output)
            print(one_line(f"Nothing to translate; wrote {output}"))
            return
        connection = held.enter_context(bipcat.connect(server))
        source, target = known_languages(connection, profile, source_language, target_language)
        document.set_languages(source or document.source_language, target or document.target_language)
        source, target = require_languages(document.source_language, document.target_language, profile)
        if document.bilingual and output.exists() and not output.samefile(file):
            _spare_work(output, document)
        for warning in document.warnings:
            note(warning)
        terms = Resources(profile, source, target).glossary
        for path in glossary or ():
            for term in read_glossary(path, source, target):
                terms.add(term)
        places: dict[Content, list[int]] = {}
        for index, segment in enumerate(document.segments):
            if segment.editable and segment.state is State.OPEN and segment.source:
                places.setdefault(segment.source, []).append(index)
        sources, total = list(places), sum(map(len, places.values()))
        wanted = dict.fromkeys(term for content in sources for term in terms.terms_in(content))
        translator = open_profile(connection, profile, source, target, model)
        with progress("Translating", total) as advance:
            for number, translation in translator.translations(sources, terms=wanted):
                for index in places[sources[number]]:
                    document.update(index, translation, State.DRAFT, machine=True)
                    advance()
        if profile and not ((info := translator.info()).confirmations or info.ratings):
            note(f"The profile {profile!r} has learned nothing yet")  # its name may be mistyped
        if document.bilingual and output.exists() and output.samefile(file):
            document.save()  # which refuses if another program has written the file meanwhile
        else:
            document.export(output)
    done = f"{total:,} of {counted(len(document.segments), 'segment')}"
    print(one_line(f"Translated {done} with {translator.model.name}; wrote {output}"))


def _spare_work(output: Path, job: "Document") -> None:
    """An earlier output may have been worked on since. One that holds only machine drafts can be made again."""
    from bipcat_desktop.documents import State, open_document

    try:
        earlier = open_document(output)
    except InvalidInput:
        return
    # PO has one mark for a translator's drafts and a machine's.
    least = State.CONFIRMED if output.suffix.lower() in (".po", ".pot") else State.DRAFT
    own = {(segment.source, segment.target) for segment in job.segments}
    human = (segment for segment in earlier.segments if segment.state >= least and not segment.machine)
    work = sum((segment.source, segment.target) not in own for segment in human)
    if work:
        raise Conflict(
            f"{output} holds {counted(work, 'translation')} that would be lost: choose another name, or delete it"
        )
