"""XML that is read safely, and written back with every byte outside the edited elements as it was."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from bipcat import InvalidInput
from bipcat_desktop.documents import limits
from bipcat_desktop.documents.encoding import line_end, marked, splice

Element: TypeAlias = etree._Element
XML = "{http://www.w3.org/XML/1998/namespace}"

# SDLXLIFF embeds its original as one text node, past libxml2's usual limit; ours are in `limits`.
SAFE: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False, "huge_tree": True}
FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
"""The characters that XML 1.0 cannot hold."""

_ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""
_START_TAG = re.compile(f"<{_ATTRIBUTES}>")
_NOT_TAGS = re.compile(r"<(?:!--.*?--|!\[CDATA\[.*?]]|\?.*?\?)>", re.DOTALL)
_DECLARATION = re.compile(r'\s(xmlns(?::[^\s=]+)?)="[^"]*"')


def legal(text: str) -> str:
    """Text that XML can hold: a control character that stands for white space becomes a space; others go."""
    return FORBIDDEN.sub(lambda match: " " * match[0].isspace(), text)


def local(element: Element) -> str:
    """A tag without its namespace; empty for a comment or a processing instruction."""
    tag = element.tag
    return tag.rpartition("}")[2] if isinstance(tag, str) else ""


def namespace(element: Element) -> str:
    """What precedes the local name in an element's tag."""
    return str(element.tag).removesuffix(local(element))


def text_of(element: Element) -> str:
    return "".join(element.itertext()) if len(element) else element.text or ""


def malformed(path: Path, error: etree.XMLSyntaxError) -> InvalidInput:
    cause = re.sub(r", line \d+, column \d+$", "", " ".join(str(error.msg).split()))
    line, column = error.position
    return InvalidInput(f"{path}, line {max(line, 1)}, column {column}: not well-formed XML: {cause}")


def vet(element: Element, path: Path) -> None:
    """Refuses entities, which are never loaded and so would be holes in the text, and endless nesting."""
    for entity in element.iter(etree.Entity):
        raise InvalidInput(f"{path}, line {entity.sourceline}: the entity {entity.text} is not supported")
    for deep in _TOO_DEEP(element):
        raise InvalidInput(f"{path}, line {deep.sourceline}: nested deeper than the limit of {limits.DEPTH}")


_TOO_DEEP = etree.XPath("/".join("*" * limits.DEPTH))


def _parser(*, huge: bool = True) -> "etree.XMLParser[Element]":
    options: dict[str, Any] = SAFE | {"huge_tree": huge}
    parser: etree.XMLParser[Element] = etree.XMLParser(strip_cdata=False, collect_ids=False, **options)
    return parser


def parse(data: bytes, path: Path) -> Element:
    # Within libxml2's usual limits, which include ours on depth, only a DOCTYPE calls for vetting.
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(data, _parser(huge=False))
        if not root.getroottree().docinfo.internalDTD:
            return root
    try:
        root = etree.fromstring(data, _parser())
    except etree.XMLSyntaxError as error:
        raise malformed(path, error) from None
    vet(root, path)
    if (dtd := root.getroottree().docinfo.internalDTD) and dtd.entities():
        raise InvalidInput(f"{path}: its DOCTYPE declares entities, which are not supported")
    return root


def append_text(parent: Element, text: str) -> None:
    last = next(parent.iterchildren(reversed=True), None)
    if last is None:
        parent.text = (parent.text or "") + text
    else:
        last.tail = (last.tail or "") + text


def add_after(anchor: Element, name: str) -> Element:
    """A new element of the anchor's namespace, indented as the anchor is."""
    parent, before = anchor.getparent(), anchor.getprevious()
    assert parent is not None
    element = etree.SubElement(parent, namespace(anchor) + name)
    element.tail, anchor.tail = anchor.tail, parent.text if before is None else before.tail
    parent.insert(parent.index(anchor) + 1, element)
    return element


def assign(element: Element, name: str, value: str | None) -> None:
    """Sets an attribute, or removes it."""
    if value is None:
        element.attrib.pop(name, None)
    else:
        element.set(name, value)


class XmlFile:
    """A parsed file that remembers its own spelling. The tree is never changed: copies of elements are."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.root = parse(data, path)
        self._data, self._path = data, path
        self._starts: dict[str, tuple[dict[Element, int], re.Pattern[str]]] = {}
        self._parser = _parser()

    @cached_property
    def _encoding(self) -> str:
        # Naming the byte order keeps the mark, or its absence, as it is.
        if encoding := marked(self._data):
            return encoding.name
        declared = self.root.getroottree().docinfo.encoding or "utf-8"
        return {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}.get(self._data[:2], declared)

    @cached_property
    def _text(self) -> str:
        try:
            return self._data.decode(self._encoding)
        except (LookupError, UnicodeError):
            raise InvalidInput(f"{self._path}: cannot be written in its encoding, {self._encoding}") from None

    @cached_property
    def _markup(self) -> str:
        """The text with comments, CDATA and instructions blanked out, so that every < in it starts a tag."""
        return _NOT_TAGS.sub(lambda match: " " * len(match[0]), self._text)

    def _span(self, element: Element) -> tuple[int, int]:
        """The nth element of a name is at the nth start tag of that name."""
        prefix = element.prefix
        name = f"{prefix}:{local(element)}" if prefix else local(element)
        if name not in self._starts:
            namesakes = [other for other in self.root.iter("{*}" + local(element)) if other.prefix == prefix]
            starts = map(re.Match.start, re.finditer(rf"<{re.escape(name)}[\s/>]", self._markup))
            tags = re.compile(rf"<(/?){re.escape(name)}(?=[\s/>]){_ATTRIBUTES}>")
            self._starts[name] = dict(zip(namesakes, starts, strict=True)), tags
        places, tags = self._starts[name]
        depth = 0
        for tag in tags.finditer(self._markup, places[element]):
            depth += -1 if tag[1] else tag[0][-2] != "/"
            if not depth:
                break
        return places[element], tag.end()

    def _start_tag(self, start: int) -> re.Match[str]:
        tag = _START_TAG.match(self._text, start)
        assert tag
        return tag

    def copy(self, element: Element) -> Element:
        """An element to edit, with every namespace prefix that it has in the file."""
        return etree.fromstring(etree.tostring(element, encoding="utf-8", with_tail=False), self._parser)

    def replacement(self, element: Element, copy: Element) -> tuple[int, int, str]:
        """The stretch of the file that an element takes, and the text of its edited copy."""
        start, end = self._span(element)
        new = etree.tostring(copy, encoding="unicode")
        # The copy declares every namespace that the element inherits.
        tag, head = self._start_tag(start)[0], new.index(">")
        new = _DECLARATION.sub(lambda match: match[0] * (match[1] in tag), new[:head]) + new[head:]
        return start, end, new.replace("\n", self._line_end)

    @cached_property
    def _line_end(self) -> str:
        return line_end(self._text)

    def attribute(self, element: Element, name: str, value: str) -> tuple[int, int, str]:
        """The replacement that gives an element an attribute."""
        start = self._span(element)[0]
        tag = self._start_tag(start)
        rest = re.sub(rf"""\s+{name}\s*=\s*("[^"]*"|'[^']*')""", "", tag[0])
        return start, tag.end(), re.sub(r"\s*/?>$", lambda end: f' {name}="{value}"{end[0]}', rest)

    def spliced(self, replacements: Iterable[tuple[int, int, str]]) -> bytes:
        return splice(self._text, replacements).encode(self._encoding, "xmlcharrefreplace")
