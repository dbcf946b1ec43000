"""The inline elements of XLIFF 1.x, XLIFF 2.x and TMX as codes, and codes as those elements again."""

import re
from collections.abc import Collection, Mapping
from copy import deepcopy
from functools import lru_cache
from itertools import combinations

from lxml import etree

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents.codes import TARGET_ONLY, mend_codes, shorten
from bipcat_desktop.documents.document import EMPTY
from bipcat_desktop.documents.markup import Element, append_text, legal, local, text_of

_ENCLOSING = {"g", "pc", "mrk", "hi"}
_STARTS = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_HALVES = {*_STARTS, *_STARTS.values()}
_LABELS = ("disp", "dispStart", "equiv-text", "equiv", "equivStart", "subType", "ctype", "type", "mtype")
_PROTECTED = "protected-span"
"""Our own wrapper round XLIFF 2's two markers and the do-not-translate text between them."""

_Key = tuple[str, str, int]
"""An element's name, its id, and how many like it came before. A code has one key on both sides.

The end of a pair has the key of its start, with the count negated.
"""


def identity(element: Element) -> str:
    return element.get("id") or element.get("startRef") or element.get("x") or element.get("i") or ""


def merged(runs: tuple[str | Code, ...]) -> Content:
    """Content from runs that are merged already, in a quarter of the constructor's time."""
    content = object.__new__(Content)
    content.runs = runs
    return content


@lru_cache(4096)
def _codes(number: int, target_only: bool, label: str) -> tuple[Code, ...]:
    return tuple(Code(kind, f"{TARGET_ONLY * target_only}{number}", label) for kind in CodeKind)


def _add_text(runs: list[str | _Key], text: str | None) -> None:
    if text and runs and isinstance(runs[-1], str):
        runs[-1] += text
    elif text:
        runs.append(text)


class Inline:
    """The codes of one segment. Its source is read first, so that its target finds the same codes."""

    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        self._labels = labels
        """By the id of a code, or of the original data that it refers to."""
        self._codes: dict[_Key, Code] = {}
        self._found: dict[_Key, Element] = {}
        self._count = 0

    def read(self, element: Element | None, *, target: bool = False) -> Content:
        if element is None or not len(element):
            return EMPTY if element is None else Content(element.text or "")
        runs: list[str | _Key] = []
        found: dict[_Key, Element] = {}
        _walk(element, runs, found, target)
        codes = self._codes
        for key, child in found.items():
            if key not in codes:
                self._count += 1
                start, end, alone = _codes(self._count, target, self._label(key[0], child))
                if (closing := (key[0], key[1], -key[2])) in found:
                    codes[key], codes[closing] = start, end
                else:
                    codes[key] = alone
        # A target's own element wins, since it may hold a localised link.
        self._found |= found
        return merged(tuple([run if isinstance(run, str) else codes[run] for run in runs]))

    def read_both(self, source: Element | None, target: Element | None) -> tuple[Content, Content]:
        return self.read(source), self.read(target, target=True)

    @property
    def _elements(self) -> dict[Code, Element]:
        return {self._codes[key]: element for key, element in self._found.items()}

    def write(
        self,
        element: Element,
        source: Content,
        target: Content,
        moved: Collection[tuple[str, str]] = (),
    ) -> None:
        """Fills an element with a target whose codes have been made sound.

        `moved` names the elements that an earlier translator took into or out of a neighbouring segment.
        """
        required = dict.fromkeys(source.codes)
        allowed = self._elements
        for (name, own, _), code in self._codes.items():
            if not code.id.startswith(TARGET_ONLY):
                if (name, own) in moved:
                    del required[code], allowed[code]
            elif (name, own) in moved or (name in _HALVES and code.kind is CodeKind.STANDALONE):
                required[code] = None
        element.text = None
        del element[:]
        parents = [element]
        for run in self._in_order(mend_codes(Content(*required), target, allowed)) if target else ():
            if isinstance(run, str):
                self._write_text(parents[-1], run)
                continue
            original = allowed[run]
            if run.kind is CodeKind.STANDALONE or local(original) not in _ENCLOSING:
                copy = deepcopy(original)
                copy.tail = None
                parents[-1].extend(list(copy) if copy.tag == _PROTECTED else [copy])
            elif run.kind is CodeKind.OPEN:
                parents.append(etree.SubElement(parents[-1], original.tag, dict(original.attrib)))
            else:
                parents.pop()

    def _in_order(self, target: Content) -> list[str | Code]:
        """The halves of a pair that overlaps another are separate codes, yet its end must not come first."""
        runs = list(target.runs)
        halves = [
            key for key in self._found if key[0] in _HALVES and self._codes[key].kind is CodeKind.STANDALONE
        ]
        for start, end in combinations(halves, 2):
            if _STARTS.get(end[0]) == start[0] and _linked(self._found[start], self._found[end]):
                first, last = self._codes[start], self._codes[end]
                if first in runs and last in runs[: runs.index(first)]:
                    runs.remove(last)
                    runs.insert(runs.index(first) + 1, last)
        return runs

    def _write_text(self, parent: Element, text: str) -> None:
        append_text(parent, legal(text))

    def _label(self, name: str, element: Element) -> str:
        if self._labels:
            reference = element.get("dataRef") or element.get("dataRefStart") or element.get("id", "")
            if label := self._labels.get(reference):
                return shorten(label)
        native = text_of(element).strip() if name not in _ENCLOSING or _is_protected(name, element) else ""
        if native and native != "{}":
            # memoQ wraps what a code stands for in an element of its own.
            shown = re.search(r'(?:displaytext|val)="([^"]+)"', native) if "mq:" in native else None
            return shorten(shown[1].replace("&lt;", "<").replace("&gt;", ">") if shown else native) or "space"
        for attribute in _LABELS if len(element.keys()) > 1 else ():
            if label := element.get(attribute, "").strip():
                return shorten(label.removeprefix("x-").removeprefix("sdl-").removeprefix("xlf:"))
        return name


def _is_protected(name: str, element: Element) -> bool:
    return name == "mrk" and (
        element.get("mtype") in ("protected", "x-sdl-deleted") or element.get("translate") == "no"
    )


def _walk(element: Element, runs: list[str | _Key], found: dict[_Key, Element], target: bool) -> None:
    """Gathers text and keys. Halves pair up only within one parent, and only if they overlap no other pair."""
    _add_text(runs, element.text)
    opened: list[_Key] = []
    children = iter(element)
    for child in children:
        name, tail = local(child), child.tail
        kind = child.get("mtype", "") if name == "mrk" else ""
        if name == "cp" and re.fullmatch("0*(10|[0-9A-F])?[0-9A-F]{1,4}", child.get("hex", "").upper()):
            _add_text(runs, chr(int(child.attrib["hex"], 16)))
        elif kind and (kind in ("seg", "x-sdl-location") or (kind.startswith("x-sdl-") and not target)):
            # Trados's comments and revisions on a source do not carry over to its target.
            if kind != "x-sdl-deleted":
                _walk(child, runs, found, target)
        elif name in _STARTS and (start := _take_start(opened, found, name, child)):
            runs.append(end := (start[0], start[1], -start[2]))
            found[end] = child
        elif name:
            key = (name, identity(child) or child.get("mid") or kind, 1)
            if key in found:
                key = (name, key[1], len(found) + 1)
            if name == "sm" and (span := _protected_span(child)) is not None:
                tail = [next(children) for _ in span[1:]][-1].tail
                child = span
            found[key] = child
            runs.append(key)
            if name in _ENCLOSING and not _is_protected(name, child):
                _walk(child, runs, found, target)
                runs.append(end := (name, key[1], -key[2]))
                found[end] = child
            elif name in _HALVES and name not in _STARTS:
                opened.append(key)
        _add_text(runs, tail)


def _take_start(opened: list[_Key], found: dict[_Key, Element], name: str, end: Element) -> _Key | None:
    for depth in reversed(range(len(opened))):
        key = opened[depth]
        if key[0] == _STARTS[name] and _linked(found[key], end):
            del opened[depth:]
            return key
    return None


def _linked(start: Element, end: Element) -> bool:
    for link in ("rid", "i"):
        if start.get(link) and end.get(link):
            return start.get(link) == end.get(link)
    return start.get("id") == (end.get("startRef") or end.get("rid") or end.get("id"))


def _protected_span(start: Element) -> Element | None:
    if start.get("translate") != "no":
        return None
    span = etree.Element(_PROTECTED)
    span.append(deepcopy(start))
    for sibling in start.itersiblings():
        span.append(copy := deepcopy(sibling))
        if local(sibling) == "em" and sibling.get("startRef") == start.get("id"):
            copy.tail = None
            return span
    return None
