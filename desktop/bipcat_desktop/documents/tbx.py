"""TBX term bases: the 2008 `martif`, and version 3 in both its styles."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lxml import etree

from bipcat import InvalidInput, Term
from bipcat_desktop.documents import disk, markup
from bipcat_desktop.documents.markup import XML, Element, legal, local, text_of
from bipcat_desktop.documents.multilingual import Chooser

_STATUSES = {"administrativeStatus", "normativeAuthorization", "usageStatus"}
_REJECTED = ("superseded", "deprecated", "notrecommended", "obsolete", "forbidden")


def read(path: Path, source_language: str, target_language: str) -> Iterator[Term]:
    """Every source term of a concept, even a rejected one, with the best target term."""
    root, chooser = markup.parse(disk.read(path), path), Chooser(path, source_language, target_language)
    if local(root).lower() not in ("martif", "tbx"):
        raise InvalidInput(f"{path}: not TBX: its outermost element is <{local(root)}>")
    for entry in root.iter("{*}termEntry", "{*}conceptEntry"):
        sections: dict[str | None, list[Element]] = {}
        for section in entry.iterchildren("{*}langSet", "{*}langSec"):
            terms = [term for term in section.iter("{*}term") if text_of(term).strip()]
            sections.setdefault(section.get(XML + "lang") or section.get("lang"), []).extend(terms)
        if sides := chooser.pick(list(sections)):
            sources, targets = (list(sections.values())[side] for side in sides)
            usable = [term for term in targets if not _status(term).startswith(_REJECTED)]
            usable.sort(key=lambda term: not _status(term).startswith("preferred"))
            yield from (Term(text_of(source), text_of(target)) for source in sources for target in usable[:1])
    chooser.check()


def _status(term: Element) -> str:
    group = next(term.iterancestors("{*}tig", "{*}ntig", "{*}termSec"), term)
    notes = (note for note in group.iter("{*}*") if _STATUSES & {note.get("type"), local(note)})
    return "".join(text_of(next(notes, etree.Element("none"))).lower().split())


def write(path: Path, terms: Iterable[Term], source_language: str, target_language: str) -> None:
    """The 2008 form, which more tools read."""
    root = etree.Element("martif", {"type": "TBX", XML + "lang": source_language})
    _nest(root, "martifHeader", "fileDesc", "sourceDesc", "p").text = "BipCAT glossary"
    body = _nest(root, "text", "body")
    for number, term in enumerate(terms, 1):
        entry = etree.SubElement(body, "termEntry", id=f"c{number}")
        for language, text in zip((source_language, target_language), term, strict=True):
            _nest(etree.SubElement(entry, "langSet", {XML + "lang": language}), "tig", "term").text = legal(
                text
            )
    disk.write(path, etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True))


def _nest(element: Element, *names: str) -> Element:
    for name in names:
        element = etree.SubElement(element, name)
    return element
