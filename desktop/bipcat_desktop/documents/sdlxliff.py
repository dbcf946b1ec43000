"""Trados's SDLXLIFF: states and locks are in `sdl:seg-defs`, tags and comments in the headers."""

from functools import cached_property

from lxml import etree

from bipcat_desktop.documents.document import State
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import Element, assign, text_of
from bipcat_desktop.documents.xliff import Change, Slot
from bipcat_desktop.documents.xliff1 import Status, Xliff1

_SDL = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_READ = {
    None: State.OPEN,
    "Translated": State.CONFIRMED,
    "ApprovedTranslation": State.APPROVED,
    "ApprovedSignOff": State.APPROVED,
}
_WRITTEN = (None, "Draft", "Translated", "ApprovedTranslation")


def is_from_trados(root: Element) -> bool:
    """Other tools declare the namespace without using it."""
    declared = _SDL[1:-1] in root.nsmap.values()
    return declared and (_SDL + "version" in root.attrib or root.find(f".//{_SDL}seg") is not None)


class SdlXliff(Xliff1):
    _last: tuple[Element, dict[str | None, Element]] | None = None

    @cached_property
    def _tags(self) -> dict[str, str]:
        tags = self._xml.root.iterfind(f"*/*/{_SDL}tag-defs/{_SDL}tag")
        return {tag.get("id", ""): tag[0].text or tag[0].get("name", "") for tag in tags if len(tag)}

    @cached_property
    def _comments(self) -> dict[str | None, list[str]]:
        return {
            comments.get("id"): [text_of(comment).strip() for comment in comments.iter(_SDL + "Comment")]
            for comments in self._xml.root.iterfind(f"{_SDL}doc-info/*/{_SDL}cmt-def")
        }

    def _definition(self, unit: Element, source: Element) -> Element | None:
        if not self._last or self._last[0] is not unit:
            self._last = unit, {segment.get("id"): segment for segment in unit.iter(_SDL + "seg")}
        return self._last[1].get(_definition_id(source), self._last[1].get(source.get("mid", "")))

    def _inline(self, unit: Element) -> Inline:
        return Inline(self._tags)

    def _sharing_a_state(self) -> list[range]:
        return []

    def _status(self, unit: Element, target: Element | None, source: Element) -> Status:
        if (definition := self._definition(unit, source)) is None:
            return State.OPEN, source.get("mid") is None, False
        state = _READ.get(definition.get("conf"), State.DRAFT)
        return state, definition.get("locked") == "true", definition.get("origin") in ("mt", "nmt")

    def _notes(self, unit: Element, slot: Slot) -> tuple[str, ...]:
        if slot[0].get("mid") is None:
            return ("Trados has not segmented this paragraph; open and save the file there first",)
        if not self._comments:
            return ()
        ids = [comment.get("id") for comment in unit.iterchildren(_SDL + "cmt")]
        ids += [mark.get(_SDL + "cid") for side in slot if side is not None for mark in side.iter("{*}mrk")]
        return tuple(text for own in dict.fromkeys(ids) for text in self._comments.get(own, ()))

    def _mark(self, unit: Element, sources: list[Element], changes: list[Change]) -> bool:
        for slot, old, new in changes:
            if (definition := self._definition(unit, sources[slot])) is None:
                if (definitions := unit.find(_SDL + "seg-defs")) is None:
                    definitions = etree.SubElement(unit, _SDL + "seg-defs")
                definition = etree.SubElement(definitions, _SDL + "seg", id=_definition_id(sources[slot]))
            assign(definition, "conf", _WRITTEN[new.state])
            if old.target != new.target or new.machine:
                # The match that the old target came from says nothing of the new one.
                for name in ("percent", "text-match", "struct-match"):
                    assign(definition, name, None)
                assign(definition, "origin", ("mt" if new.machine else "interactive") if new.target else None)
                assign(definition, "origin-system", "BipCAT" if new.machine else None)
        return True


def _definition_id(source: Element) -> str:
    """The halves of a split segment are `5_x0020_a` as markers and `5 a` as definitions."""
    return source.get("mid", "").replace("_x0020_", " ")
