"""A Word paragraph as a flat list of pieces, stretches of it as text with codes, and the way back."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import NamedTuple

from lxml import etree

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents.codes import mend_codes, shorten
from bipcat_desktop.documents.docx_styles import describe, look, protection_of
from bipcat_desktop.documents.markup import XML, Element, legal, local, namespace
from bipcat_desktop.documents.monolingual import Translations
from bipcat_desktop.documents.sentences import BARRIER, HIDDEN, MARK, WORD

_CONTAINERS = {
    "hyperlink": "link",
    "ins": "inserted",
    "moveTo": "moved",
    "sdt": "control",
    "fldSimple": "field",
}
_CONTAINERS |= {name: name for name in ("smartTag", "customXml", "dir", "bdo")}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "\u2011", "softHyphen": "\xad"}
_ELEMENTS = {character: name for name, character in _CHARACTERS.items() if name != "cr"}
_SPECIAL = re.compile(f"([{''.join(_ELEMENTS)}])")
_SHOWN = {
    "footnoteReference": (MARK, "footnote"),
    "endnoteReference": (MARK, "endnote"),
    "drawing": (MARK, "picture"),
    "pict": (MARK, "picture"),
    "AlternateContent": (MARK, "shape"),
    "object": (WORD, "object"),
    "oMath": (WORD, "formula"),
    "sym": (WORD, "symbol"),
    "ruby": (WORD, "ruby"),
    "pgNum": (WORD, "page"),
    **dict.fromkeys(("br", "ptab", "oMathPara", "instrText"), (BARRIER, "")),
}
_FIELD_DEPTH = 20
"""Word's own limit on fields within fields."""
_WORDED_FIELDS = {"HYPERLINK", "REF", "TOC", "FORMTEXT", "QUOTE"}
"""Fields whose result is running text. Word computes the result of any other."""


class _Part(NamedTuple):
    """An element, and the run that it was in."""

    element: Element
    run: Element | None


@dataclass(eq=False, slots=True)
class _Layer:
    """What encloses pieces: an element such as a link, or the runs that open and close a field."""

    label: str
    element: Element | None = None
    head: tuple[_Part, ...] = ()
    tail: tuple[_Part, ...] = ()


class _Piece(NamedTuple):
    text: str
    """Characters, or the one that stands for `parts`."""
    layers: tuple[_Layer, ...]
    run: Element | None = None
    look: Hashable = ()
    parts: tuple[_Part, ...] = ()
    label: str = ""
    translated: bool = False


class _Excerpt(NamedTuple):
    source: Content
    base: _Piece
    """The layers and formatting of text that is within no code."""
    pieces: dict[Code, tuple[int, _Piece, _Layer | None]]
    """For each code but the closing ones: where it is, its first piece, and its layer if it is one."""


class Paragraph:
    def __init__(self, element: Element, fields: list[bool]) -> None:
        """`fields` protection_of of each field still open from earlier paragraphs whether its result has begun."""
        self._element, self._w, self._fields = element, namespace(element), fields
        self._bookmarks: set[str | None] = set()
        self._pieces = list(self._read(element, ()))
        self._starts = [0, *accumulate(len(piece.text) for piece in self._pieces)]
        self.text = "".join([piece.text for piece in self._pieces])

    def _parts(self, parent: Element) -> Iterator[_Part]:
        for child in parent:
            if child.tag == self._w + "r":
                for inner in child:
                    if local(inner) not in ("rPr", "lastRenderedPageBreak", ""):
                        yield _Part(inner, child)
            elif not local(child).endswith("Pr") and local(child) not in ("proofErr", ""):
                yield _Part(child, None)

    def _read(self, parent: Element, layers: tuple[_Layer, ...]) -> Iterator[_Piece]:
        yield from self._read_parts(list(self._parts(parent)), layers)

    def _read_parts(self, parts: list[_Part], layers: tuple[_Layer, ...]) -> Iterator[_Piece]:
        fields, index = self._whole_fields(parts), 0
        while index < len(parts):
            if index in fields and all(self._fields):
                separator, end = fields[index]
                yield from self._read_field(parts[index : end + 1], separator - index, layers)
                index = end
            else:
                yield from self._read_part(parts[index], layers)
            index += 1

    def _whole_fields(self, parts: list[_Part]) -> dict[int, tuple[int, int]]:
        """By where it begins: the separator and the end of each field that lies wholly among some parts."""
        opened: list[list[int]] = []
        fields = {}
        for index, (element, _) in enumerate(parts):
            kind = element.get(self._w + "fldCharType")
            if kind == "begin":
                opened.append([index])
                if len(opened) > _FIELD_DEPTH:
                    return {}
            elif kind and opened:
                opened[-1].append(index)
                if kind == "end":
                    begin, separator, *_ = opened.pop()
                    fields[begin] = separator, index
        return fields

    def _read_field(self, parts: list[_Part], separator: int, layers: tuple[_Layer, ...]) -> Iterator[_Piece]:
        instruction = "".join([part.element.text or "" for part in parts[:separator]])
        name = _field_name(instruction)
        layer = _Layer(
            "link" if name == "HYPERLINK" else "field", None, (*parts[: separator + 1],), (parts[-1],)
        )
        inner = (
            list(self._read_parts(parts[separator + 1 : -1], (*layers, layer)))
            if name in _WORDED_FIELDS
            else []
        )
        if any(not piece.parts for piece in inner):
            yield from inner
        else:
            # Index and contents entries are fields with no result, which a reader never sees.
            yield _Piece(
                HIDDEN if name in ("XE", "TC") else WORD, layers, parts=(*parts,), label=name.lower()
            )

    def _read_part(self, part: _Part, layers: tuple[_Layer, ...]) -> Iterator[_Piece]:
        (element, run), name, w = part, local(part.element), self._w
        stands, label = _SHOWN.get(name, (HIDDEN, ""))
        if kind := element.get(w + "fldCharType"):
            self._fields[:] = (
                [*self._fields, False] if kind == "begin" else self._fields[:-1] + [True] * (kind != "end")
            )
            stands = BARRIER
        elif not all(self._fields):
            stands = BARRIER
        elif run is not None and (
            name == "t" or (name in _CHARACTERS and element.get(w + "type", "textWrapping") == "textWrapping")
        ):
            text = (
                re.sub(f"[\r\n{HIDDEN}-{BARRIER}]", " ", element.text or "")
                if name == "t"
                else _CHARACTERS[name]
            )
            if not (protection := protection_of(run)):
                yield from [_Piece(text, layers, run, look(run))] * bool(text)
                return
            stands, label = (HIDDEN, "") if protection == "hidden" else (WORD, text)
        elif run is None and name in _CONTAINERS:
            field = _field_name(element.get(w + "instr", ""))
            computed = (name == "fldSimple" and field not in _WORDED_FIELDS) or is_locked(element)
            content = element.find(w + "sdtContent") if name == "sdt" else element
            layer = _Layer(_CONTAINERS[name], element)
            if inner := [] if computed or content is None else list(self._read(content, (*layers, layer))):
                yield from inner
                return
            stands, label = (WORD, field.lower() or "locked") if computed else (HIDDEN, "")
        elif name in ("bookmarkStart", "bookmarkEnd"):
            # A cross-reference quotes what its bookmark encloses, so the translator has to place that one.
            if not element.get(w + "name", "_GoBack").startswith(("_GoBack", "_Hlk", "_Toc", "OLE_LINK")):
                self._bookmarks.add(element.get(w + "id"))
            if element.get(w + "id") in self._bookmarks:
                stands, label = MARK, "bookmark" if name == "bookmarkStart" else "bookmark end"
        yield _Piece(stands, layers, parts=(part,), label=label)

    def _slice(self, start: int, end: int) -> Iterator[tuple[int, _Piece]]:
        for index in range(
            bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) if start < end else 0
        ):
            offset, piece = self._starts[index], self._pieces[index]
            yield max(start, offset), piece._replace(text=piece.text[max(start - offset, 0) : end - offset])

    def _excerpt(self, start: int, end: int) -> _Excerpt:
        shown = [(offset, piece) for offset, piece in self._slice(start, end) if piece.text != HIDDEN]
        depth = 0
        while all(len(p.layers) > depth and p.layers[depth] is shown[0][1].layers[depth] for _, p in shown):
            depth += 1
        texts = [piece for _, piece in shown if not piece.parts]
        outermost = [piece for piece in texts if len(piece.layers) == depth] or texts or [shown[0][1]]
        usage: Counter[Hashable] = Counter()
        for piece in outermost:
            usage[piece.look] += len(piece.text)
        # The plainest formatting is the base, since words that a translator adds should not come out in bold.
        base = min(outermost, key=lambda p: (len(describe(p.run, None)), -usage[p.look]))
        base = base._replace(layers=base.layers[:depth], parts=(), translated=True)
        runs: list[str | Code] = []
        pieces: dict[Code, tuple[int, _Piece, _Layer | None]] = {}
        opened: list[tuple[Hashable, Code]] = []

        def add(kind: CodeKind, label: str, offset: int, piece: _Piece, layer: _Layer | None) -> Code:
            runs.append(code := Code(kind, str(len(pieces) + 1), shorten(label)))
            pieces[code] = offset, piece, layer
            return code

        for offset, piece in shown:
            wanted: list[Hashable] = [*piece.layers[depth:]]
            # A layer's code carries the formatting of its first text, so a blue link is one pair and not two.
            first = next((pieces[code][1] for key, code in opened if wanted and key is wanted[-1]), None)
            around = base if not wanted else first or piece
            if not piece.parts and piece.look != around.look:
                wanted.append(piece.look)
            while [key for key, _ in opened] != wanted[: len(opened)]:
                code = opened.pop()[1]
                runs.append(Code(CodeKind.CLOSE, code.id, code.label))
            for key in wanted[len(opened) :]:
                layer = key if isinstance(key, _Layer) else None
                label = layer.label if layer else " ".join(describe(piece.run, around.run)) or "format"
                opened.append((key, add(CodeKind.OPEN, label, offset, piece, layer)))
            if piece.parts:
                add(CodeKind.STANDALONE, piece.label, offset, piece, None)
            else:
                runs.append(piece.text)
        runs += [Code(CodeKind.CLOSE, code.id, code.label) for _, code in reversed(opened)]
        return _Excerpt(Content(*runs), base, pieces)

    def excerpt(self, start: int, end: int) -> tuple[Content, dict[Code, Hashable]]:
        source, _, pieces = self._excerpt(start, end)
        places = {code.id: (offset, id(layer)) for code, (offset, _, layer) in pieces.items()}
        return source, {code: (code.kind, *places[code.id]) for code in source.codes}

    def _translated(self, start: int, end: int, target: Content) -> Iterator[_Piece]:
        source, base, pieces = self._excerpt(start, end)
        hidden = [
            piece._replace(layers=base.layers) for _, piece in self._slice(start, end) if piece.text == HIDDEN
        ]
        # A comment or a bookmark on some of the words comes to cover the whole sentence.
        yield from (piece for piece in hidden if _opens_range(piece))
        around = [base]
        for run in mend_codes(source, target).runs:
            if isinstance(run, str):
                yield around[-1]._replace(text=legal(re.sub("\r\n?|[\v\u2028\u2029]", "\n", run)))
            elif run.kind is CodeKind.CLOSE:
                around.pop()
            elif run.kind is CodeKind.STANDALONE:
                yield pieces[run][1]._replace(layers=around[-1].layers)
            else:
                _, piece, layer = pieces[run]
                layers = (*around[-1].layers, layer) if layer else around[-1].layers
                around.append(around[-1]._replace(layers=layers, run=base.run if piece.parts else piece.run))
        yield from (piece for piece in hidden if not _opens_range(piece))

    def rewrite(self, translations: Translations, adapt: Callable[[Element], None]) -> None:
        """Replaces stretches of the paragraph, once. `adapt` is given each run of translated text."""
        pieces: list[_Piece] = []
        position = 0
        for start, end, target in translations:
            pieces += [piece for _, piece in self._slice(position, start)]
            pieces += self._translated(start, end, target)
            position = end
        pieces += [piece for _, piece in self._slice(position, len(self.text))]
        self._element[:] = self._element.findall(self._w + "pPr")
        self._build(self._element, pieces, 0, adapt)
        ends: dict[str | None, Element] = {}
        for mark in list(self._element.iter(self._w + "bookmarkStart", self._w + "bookmarkEnd")):
            if local(mark) == "bookmarkEnd":
                ends[mark.get(self._w + "id")] = mark
            elif (early := ends.get(mark.get(self._w + "id"))) is not None:
                mark.addnext(early)

    def _build(
        self, parent: Element, pieces: list[_Piece], depth: int, adapt: Callable[[Element], None]
    ) -> None:
        for layers, group in groupby(pieces, key=lambda piece: piece.layers[depth : depth + 1]):
            if not layers:
                for piece in group:
                    self._add_parts(parent, piece.parts)
                    if not piece.parts and piece.text:
                        self._add_text(parent, piece, adapt)
            elif (element := layers[0].element) is None:
                self._add_parts(parent, layers[0].head, copy=True)
                self._build(parent, list(group), depth + 1, adapt)
                self._add_parts(parent, layers[0].tail, copy=True)
            else:
                shell = etree.SubElement(parent, element.tag, dict(element.attrib))
                shell.extend(deepcopy(child) for child in element if local(child).endswith("Pr"))
                inner = etree.SubElement(shell, self._w + "sdtContent") if local(element) == "sdt" else shell
                self._build(inner, list(group), depth + 1, adapt)

    def _add_run(self, parent: Element, model: Element | None) -> Element:
        run = etree.SubElement(parent, self._w + "r")
        if model is not None and (properties := model.find(self._w + "rPr")) is not None:
            run.append(deepcopy(properties))
        return run

    def _add_parts(self, parent: Element, parts: tuple[_Part, ...], *, copy: bool = False) -> None:
        """Parts are moved, so that the paragraphs of a text box stay the ones that are being translated."""
        for element, run in parts:
            (parent if run is None else self._add_run(parent, run)).append(
                deepcopy(element) if copy else element
            )

    def _add_text(self, parent: Element, piece: _Piece, adapt: Callable[[Element], None]) -> None:
        run = self._add_run(parent, piece.run)
        for text in filter(None, _SPECIAL.split(piece.text)):
            if text in _ELEMENTS:
                etree.SubElement(run, self._w + _ELEMENTS[text])
            else:
                etree.SubElement(run, self._w + "t", {XML + "space": "preserve"}).text = text
        if piece.translated:
            adapt(run)


def _field_name(instruction: str) -> str:
    return "".join(instruction.split()[:1]).upper()


def _opens_range(piece: _Piece) -> bool:
    return local(piece.parts[0].element) in ("bookmarkStart", "commentRangeStart", "permStart")


def is_locked(control: Element) -> bool:
    """Whether a content control's text may not be edited."""
    w = namespace(control)
    lock = control.find(f"{w}sdtPr/{w}lock")
    return lock is not None and lock.get(w + "val") in ("contentLocked", "sdtContentLocked")
