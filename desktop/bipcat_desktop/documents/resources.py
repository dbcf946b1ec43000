"""Memories and glossaries: which module reads and writes which file."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bipcat import Content, Pair, Term, languages
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.codes import TARGET_ONLY
from bipcat_desktop.documents.formats import BILINGUAL_SUFFIXES, SUFFIXES, open_document

MEMORY_SUFFIXES = (".tmx", *BILINGUAL_SUFFIXES)
GLOSSARY_SUFFIXES = (".tbx", ".csv", ".tsv", ".tab", ".txt")


def read_memory(path: Path, source_language: str, target_language: str) -> Iterator[Pair]:
    """The units of a TMX, or the finished segments of a job. Raises Conflict if it is in other languages."""
    disk.check_suffix(path, (".tmx", *SUFFIXES), "memory or job")
    if path.suffix.lower() == ".tmx":
        from bipcat_desktop.documents import tmx

        pairs = tmx.read(path, source_language, target_language)
    else:
        pairs = _finished(path, source_language, target_language)
    for pair in pairs:
        target = Content(pair.target)
        if target.codes:
            own = [run for run in target.runs if isinstance(run, str) or not run.id.startswith(TARGET_ONLY)]
            target = Content(*own)
        yield pair._replace(target=target)


def _finished(path: Path, source_language: str, target_language: str) -> Iterator[Pair]:
    document = open_document(path)
    document.set_languages(source_language, target_language)
    name = document.id
    for index, segment in enumerate(document.segments):
        if document.is_finished(index) and segment.source.text.strip() and segment.target.text.strip():
            yield Pair(segment.source, segment.target, name, segment.id)


def write_tmx(path: Path, pairs: Iterable[Pair], source_language: str, target_language: str) -> int:
    """Writes a TMX 1.4, and returns how many units it has."""
    from bipcat_desktop.documents import tmx

    return tmx.write(path, pairs, languages.normalise(source_language), languages.normalise(target_language))


def read_glossary(path: Path, source_language: str, target_language: str) -> list[Term]:
    """A glossary's terms, each once. Raises Conflict if it is in other languages."""
    from bipcat_desktop.documents import tables, tbx

    disk.check_suffix(path, GLOSSARY_SUFFIXES, "glossary")
    read = tbx.read if path.suffix.lower() == ".tbx" else tables.read
    terms = (Term(*map(_tidied, term)) for term in read(path, source_language, target_language))
    return list(dict.fromkeys(filter(all, terms)))


def _tidied(term: str) -> str:
    """Line breaks and padding come from a cell's layout. A no-break space within a term is meant."""
    return re.sub(r"[\x00-\x20]+", " ", term).strip()


def write_glossary(path: Path, terms: Iterable[Term], source_language: str, target_language: str) -> None:
    from bipcat_desktop.documents import tables, tbx

    disk.check_suffix(path, GLOSSARY_SUFFIXES, "glossary")
    write = tbx.write if path.suffix.lower() == ".tbx" else tables.write
    write(path, terms, languages.normalise(source_language), languages.normalise(target_language))
