"""Phrase's MXLIFF: tags are spelled out in the text, and confirming belongs to a step of the workflow."""

import re
from collections.abc import Collection

from lxml import etree

from bipcat import Content
from bipcat_desktop.documents.document import State
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import Element, legal, text_of
from bipcat_desktop.documents.xliff import Change, Slot
from bipcat_desktop.documents.xliff1 import Status, Xliff1

NAMESPACE = "http://www.memsource.com/mxlf/2.0"
_M = f"{{{NAMESPACE}}}"
_NAME = r"(?:\d+|[biu_^]{1,4})"
_TAG = re.compile(rf"(\{{(?:\d+|j)\}}|\{{{_NAME}>|<{_NAME}\}})")


class _SpelledInline(Inline):
    """Reads `{1}`, `{b>` and `<b}` as the standard elements that they stand for."""

    def read(self, element: Element | None, *, target: bool = False) -> Content:
        if element is not None and (len(pieces := _TAG.split(element.text or "")) > 1):
            element = etree.Element("text")
            element.text = pieces[0]
            for tag, text in zip(pieces[1::2], pieces[2::2], strict=True):
                name = "ept" if tag[0] == "<" else "bpt" if tag[-1] == ">" else "ph"
                code = etree.SubElement(element, name, id=tag[1:-1])
                code.text, code.tail = tag, text
        return super().read(element, target=target)

    def write(
        self, element: Element, source: Content, target: Content, moved: Collection[tuple[str, str]] = ()
    ) -> None:
        # A tag that the translator spelled out is that tag, if the target still lacks it.
        elements, present = self._elements, set(target.codes)
        lacking = {elements[code].text: code for code in source.codes if code not in present}
        typed = Content(
            *[
                lacking.pop(piece, piece) if isinstance(piece, str) else piece
                for run in target.runs
                for piece in (_TAG.split(run) if isinstance(run, str) else [run])
            ]
        )
        super().write(element, source, typed, moved)
        element.text, element[:] = text_of(element), []

    def _write_text(self, parent: Element, text: str) -> None:
        # The format has no escape, so a word joiner keeps other text from being read as a tag.
        super()._write_text(parent, _TAG.sub(lambda tag: f"{tag[0][0]}\u2060{tag[0][1:]}", legal(text)))


class MXliff(Xliff1):
    def _step(self, unit: Element) -> str:
        """The step of the workflow at which a unit was confirmed; 0 if it was not."""
        step = unit.get(_M + "confirmed", "0")
        return {"false": "0", "true": self._level}.get(step, step)

    @property
    def _level(self) -> str:
        return self._xml.root.get(_M + "level", "1")

    def _inline(self, unit: Element) -> Inline:
        if any(len(side) for side in unit.iterchildren(self._ns + "source", self._ns + "target")):
            return Inline()
        marks = unit.iterfind(f"{_M}tunit-metadata/{_M}mark")
        return _SpelledInline({mark.get("id", ""): mark.findtext(_M + "content", "") for mark in marks})

    def _contents(self, unit: Element, slot: Slot) -> tuple[Content, Content]:
        return self._inline(unit).read_both(*slot)

    def _status(self, unit: Element, target: Element | None, source: Element) -> Status:
        if unit.get(_M + "confirmed") is None:
            return super()._status(unit, target, source)
        step = self._step(unit)
        state = State.OPEN if step == "0" else State.DRAFT if step < self._level else State.CONFIRMED
        machine = step == "0" and unit.get(_M + "trans-origin") == "mt"
        return State.DRAFT if machine else state, unit.get(_M + "locked") == "true", machine

    def _notes(self, unit: Element, slot: Slot) -> tuple[str, ...]:
        notes = [text_of(comment).strip() for comment in unit.iterchildren(_M + "comment")]
        if "0" < self._step(unit) < self._level:
            notes.append(f"Confirmed at step {self._step(unit)} of the workflow; this is step {self._level}")
        return (*filter(None, notes), *super()._notes(unit, slot))

    def is_finished(self, index: int) -> bool:
        segment = self.segments[index]
        earlier = segment.state and segment == self._opened[index] and self._step(self._units[index]) != "0"
        return bool(earlier) or super().is_finished(index)

    def _mark(self, unit: Element, sources: list[Element], changes: list[Change]) -> bool:
        if unit.get(_M + "confirmed") is None:
            return False
        confirmed = all(change.new.state >= State.CONFIRMED for change in changes)
        unit.set(_M + "confirmed", self._level if confirmed else "0")
        for _, old, new in changes:
            if old.target != new.target or (old.machine != new.machine and not confirmed):
                unit.set(_M + "trans-origin", "mt" if new.machine else "null")
                unit.set(_M + "level-edited", "true")
        return True
