"""TMX translation memories, streamed in both directions so that their size does not matter."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lxml import etree

from bipcat import Code, CodeKind, Content, InvalidInput, Pair
from bipcat_desktop.documents import disk, markup
from bipcat_desktop.documents.codes import mend_codes
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import XML, Element, append_text, legal, local
from bipcat_desktop.documents.multilingual import Chooser


def read(path: Path, source_language: str, target_language: str) -> Iterator[Pair]:
    chooser = Chooser(path, source_language, target_language)
    # A memory grows, so its name cannot come from what it holds.
    document = f"{path.name}#{disk.digest(str(path.resolve()))[:12]}"
    for unit in _units(path):
        variants = list(unit.iterchildren("{*}tuv"))
        if sides := chooser.pick([variant.get(XML + "lang") or variant.get("lang") for variant in variants]):
            source, target = Inline().read_both(
                *(next(variants[n].iterchildren("{*}seg"), None) for n in sides)
            )
            if source.text.strip() and target.text.strip():
                yield Pair(source, target, document, disk.digest(f"{source.text}\0{target.text}"))
    chooser.check()


def _units(path: Path) -> Iterator[Element]:
    with disk.reading(path) as file:
        events = etree.iterparse(file, tag=("{*}tu", "{*}tmx"), **markup.SAFE)
        try:
            for _, element in events:
                markup.vet(element, path)
                if local(element) == "tmx":
                    return
                yield element
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]
        except etree.XMLSyntaxError as error:
            raise markup.malformed(path, error) from None
    raise InvalidInput(f"{path}: not TMX: it has no <tmx> element")


def write(path: Path, pairs: Iterable[Pair], source_language: str, target_language: str) -> int:
    from importlib.metadata import version

    header = {"creationtool": "BipCAT", "creationtoolversion": version("bipcat"), "segtype": "sentence"}
    header |= {"o-tmf": "BipCAT", "adminlang": "en", "srclang": source_language, "datatype": "unknown"}
    count = 0
    with disk.writing(path) as file, etree.xmlfile(file, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", etree.Element("header", header), "\n")
            with xml.element("body"):
                for pair in pairs:
                    source, unit = Content(pair.source), etree.Element("tu")
                    target = Content(pair.target)
                    present = set(target.codes)
                    numbers = {code.id: str(number) for number, code in enumerate(_openers(source), 1)}
                    _add_variant(unit, source_language, mend_codes(source, source), numbers)
                    kept = Content(*[code for code in source.codes if code in present])
                    _add_variant(unit, target_language, mend_codes(kept, target), numbers)
                    xml.write("\n", unit)
                    count += 1
                xml.write("\n")
    return count


def _openers(content: Content) -> list[Code]:
    return [code for code in content.codes if code.kind is not CodeKind.CLOSE]


def _add_variant(unit: Element, language: str, content: Content, numbers: dict[str, str]) -> None:
    segment = etree.SubElement(etree.SubElement(unit, "tuv", {XML + "lang": language}), "seg")
    for run in content.runs:
        if isinstance(run, str):
            append_text(segment, legal(run))
        elif run.kind is CodeKind.OPEN:
            etree.SubElement(segment, "bpt", i=numbers[run.id], x=numbers[run.id])
        elif run.kind is CodeKind.CLOSE:
            etree.SubElement(segment, "ept", i=numbers[run.id])
        else:
            etree.SubElement(segment, "ph", x=numbers[run.id])
