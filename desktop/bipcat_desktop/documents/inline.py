"""The inline elements of XLIFF 1.x, XLIFF 2.x and TMX as codes, and codes as those elements again."""

import re
from copy import deepcopy

from lxml import etree

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents.codes import TARGET_ONLY, mend_codes, shorten
from bipcat_desktop.documents.document import EMPTY
from bipcat_desktop.documents.markup import Element, append_text, legal, local, text_of

_ENCLOSING = {"g", "pc", "mrk", "hi"}
_STARTS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_HALVES = {*_STARTS, *_STARTS.values()}
_LABELS = ("disp", "dispStart", "equiv-text", "equiv", "equivStart", "subType", "ctype", "type", "mtype")

_Key = tuple[str, str, int]
"""An element's name, its id, and how many like it came before. A code has one key on both sides."""


class Inline:
    """The codes of one segment. Its source is read first, so that its target finds the same codes."""

    def __init__(self, labels: dict[tuple[str, str], str] | None = None) -> None:
        self._labels = labels or {}
        self._codes: dict[_Key, Code] = {}
        self._elements: dict[Code, Element] = {}
        self._count = 0

    def read(self, element: Element | None, *, target: bool = False) -> Content:
        if element is None:
            return EMPTY
        if not len(element):
            return Content(element.text or "")
        runs: list[str | _Key] = []
        found: dict[_Key, Element] = {}
        self._walk(element, runs, found, {}, target)
        new = {key: child for key, child in found.items() if key not in self._codes}
        pairs = _pairs(new)
        for key, child in new.items():
            if key not in self._codes:
                self._count += 1
                name, label = f"{TARGET_ONLY * target}{self._count}", self._label(key, child)
                self._codes[key] = Code(CodeKind.OPEN if key in pairs else CodeKind.STANDALONE, name, label)
                if key in pairs:
                    self._codes[pairs[key]] = Code(CodeKind.CLOSE, name, label)
        # A target's own element wins, since it may hold a localised link.
        self._elements.update({self._codes[key]: child for key, child in found.items()})
        return Content(*[run if isinstance(run, str) else self._codes[run] for run in runs])

    def write(self, element: Element, source: Content, target: Content) -> None:
        """Fills an element with a target whose codes have been made sound."""
        element.text = None
        del element[:]
        parents = [element]
        for run in mend_codes(source, target, self._elements).runs if target else ():
            if isinstance(run, str):
                self._write_text(parents[-1], run)
                continue
            original = self._elements[run]
            if run.kind is CodeKind.STANDALONE or local(original) not in _ENCLOSING:
                parents[-1].append(copy := deepcopy(original))
                copy.tail = None
            elif run.kind is CodeKind.OPEN:
                parents.append(etree.SubElement(parents[-1], original.tag, dict(original.attrib)))
            else:
                parents.pop()

    def _write_text(self, parent: Element, text: str) -> None:
        append_text(parent, legal(text))

    def _walk(
        self,
        element: Element,
        runs: list[str | _Key],
        found: dict[_Key, Element],
        seen: dict[tuple[str, str], int],
        target: bool,
    ) -> None:
        runs.append(element.text or "")
        for child in element:
            name = local(child)
            kind = child.get("mtype", "") if name == "mrk" else ""
            if name == "cp" and re.fullmatch("0*(10|[0-9A-F])?[0-9A-F]{1,4}", child.get("hex", "").upper()):
                runs.append(chr(int(child.attrib["hex"], 16)))
            elif kind == "seg" or (kind.startswith("x-sdl-") and not target):
                # Trados's comments and revisions on a source do not carry over to its target.
                if kind != "x-sdl-deleted":
                    self._walk(child, runs, found, seen, target)
            elif name:
                own = child.get("id") or child.get("startRef") or child.get("x") or child.get("mid") or kind
                count = seen[name, own] = seen.get((name, own), 0) + 1
                found[name, own, count] = child
                runs.append((name, own, count))
                hidden = kind in ("protected", "x-sdl-deleted") or child.get("translate") == "no"
                if name in _ENCLOSING and not hidden:
                    self._walk(child, runs, found, seen, target)
                    found["/", name + own, count] = child
                    runs.append(("/", name + own, count))
            runs.append(child.tail or "")

    def _label(self, key: _Key, element: Element) -> str:
        name, own, _ = key
        if self._labels:
            reference = element.get("dataRef") or element.get("dataRefStart")
            if label := self._labels.get(("data", reference) if reference else ("tag", own)):
                return shorten(label)
        hidden = element.get("mtype") in ("protected", "x-sdl-deleted") or element.get("translate") == "no"
        native = text_of(element).strip() if hidden or name not in _ENCLOSING else ""
        if native not in ("", "{}"):
            # memoQ wraps what a code stands for in an element of its own.
            shown = re.search(r'(?:displaytext|val)="([^"]*\S[^"]*)"', native) if "mq:" in native else None
            return shorten(shown[1].replace("&lt;", "<").replace("&gt;", ">") if shown else native)
        for attribute in _LABELS:
            if label := element.get(attribute):
                return shorten(label.removeprefix("x-").removeprefix("sdl-").removeprefix("xlf:"))
        return name


def _pairs(elements: dict[_Key, Element]) -> dict[_Key, _Key]:
    """The closing half of each opening one, unless it lies elsewhere or the pair overlaps another."""
    pairs: dict[_Key, _Key] = {}
    opened: list[_Key] = []
    for key, element in elements.items():
        name = key[0]
        if name == "/" or name in _STARTS:
            for depth in reversed(range(len(opened))):
                start = opened[depth]
                if elements[start] is element or (
                    _STARTS.get(name) == start[0] and _linked(elements[start], element)
                ):
                    pairs[start] = key
                    del opened[depth:]
                    break
                if start[0] in _ENCLOSING:
                    break
        elif name in _HALVES or ("/", name + key[1], key[2]) in elements:
            opened.append(key)
    return pairs


def _linked(start: Element, end: Element) -> bool:
    for link in ("rid", "i"):
        if start.get(link) and end.get(link):
            return start.get(link) == end.get(link)
    return start.get("id") == (end.get("startRef") or end.get("rid") or end.get("id"))
