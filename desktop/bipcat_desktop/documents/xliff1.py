"""XLIFF 1.0 to 1.2. The vendors' dialects differ in where they keep a segment's state."""

from copy import deepcopy
from typing import NamedTuple

from lxml import etree

from bipcat import Content
from bipcat_desktop.documents.document import Segment, State
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import XML, Element, add_after, assign, text_of
from bipcat_desktop.documents.xliff import Xliff


class Slot(NamedTuple):
    """Where a segment is: a unit's source and target, or a pair of markers within them."""

    mid: str | None
    source: Element
    target: Element | None


Status = tuple[State, bool, bool]
"""A segment's state, whether it is locked, and whether it is machine output."""


class Xliff1(Xliff):
    _UNIT = "trans-unit"
    _LANGUAGES = ("source-language", "target-language")

    def _inline(self) -> Inline:
        return Inline()

    def _status(self, unit: Element, target: Element | None, mid: str | None) -> Status:
        """What the file says of a segment, whatever its target holds."""
        if target is None:
            return State.OPEN, False, False
        state = target.get("state")
        if state in ("final", "signed-off") or unit.get("approved") == "yes":
            return State.APPROVED, False, False
        if state == "translated":
            return State.CONFIRMED, False, False
        qualifier = target.get("state-qualifier")
        if state is None and qualifier is None:
            return State.CONFIRMED, False, False
        machine = qualifier in ("mt-suggestion", "leveraged-mt")
        return State.OPEN if state in ("new", "needs-translation") else State.DRAFT, False, machine

    def _mark(
        self, unit: Element, target: Element, changed: dict[str | None, Segment], all_: list[Segment]
    ) -> None:
        """Records the state of changed segments. A unit has one state, that of its least finished segment."""
        lowest = min(segment.state for segment in all_)
        state = ("needs-translation", "needs-review-translation", "translated", "signed-off")[lowest]
        target.set("state", state)
        assign(target, "state-qualifier", "mt-suggestion" if all(s.machine for s in all_) else None)
        if unit.get("approved") == "yes" and lowest is not State.APPROVED:
            unit.set("approved", "no")

    def _notes(self, unit: Element, slot: Slot, notes: tuple[str, ...]) -> tuple[str, ...]:
        if (width := unit.get("maxwidth")) and unit.get("size-unit") == "char":
            return (*notes, f"At most {width} characters")
        return notes

    def _markers(self, element: Element | None) -> dict[str | None, Element]:
        markers = () if element is None else element.iter(self._ns + "mrk")
        return {marker.get("mid"): marker for marker in markers if marker.get("mtype") == "seg"}

    def _parts(self, unit: Element) -> tuple[Element | None, list[Slot], tuple[str, ...]]:
        """A unit's target, its segments and its notes. Only children count: `alt-trans` has its own."""
        source = segmented = target = None
        notes: tuple[str, ...] = ()
        skip = len(self._ns)
        for child in unit:
            name = child.tag[skip:] if isinstance(child.tag, str) and child.tag.startswith(self._ns) else ""
            if name == "source":
                source = child
            elif name == "target":
                target = child
            elif name == "seg-source":
                segmented = child
            elif name == "note" and (note := text_of(child).strip()):
                notes += (note,)
        if segmented is not None and (sources := self._markers(segmented)):
            targets = self._markers(target)
            # A translation that ignores the segments can only be shown whole.
            if targets or target is None or not text_of(target).strip():
                return target, [Slot(mid, marker, targets.get(mid)) for mid, marker in sources.items()], notes
        return target, [] if source is None else [Slot(None, source, target)], notes

    def _read(self, unit: Element, name: str, translate: bool) -> list[Segment]:
        holder, slots, notes = self._parts(unit)
        segments = []
        for slot in slots:
            inline = self._inline()
            source, target = inline.read(slot.source), inline.read(slot.target, target=True)
            state, locked, machine = self._status(unit, holder, slot.mid)
            state = self._settle(state, source, target, holder)
            own = name if slot.mid is None else f"{name}:{slot.mid}"
            locked = locked or not translate
            segments.append(
                Segment(own, source, target, state, locked, self._notes(unit, slot, notes), machine)
            )
        return [segment for segment in segments if shown(segment)]

    def _settle(self, state: State, source: Content, target: Content, holder: Element | None) -> State:
        """Tools fill new targets with their source, and leave drafts marked as new."""
        if not target or (target.text.isspace() and not source.text.isspace()):
            return State.OPEN
        if target == source and state is State.CONFIRMED and type(self) is Xliff1:
            return state if holder is not None and holder.get("state") else State.OPEN
        return State.DRAFT if state is State.OPEN and target != source else state

    def _write(self, unit: Element, old: list[Segment], new: list[Segment]) -> None:
        target, slots, _ = self._parts(unit)
        segmented = unit.find(self._ns + "seg-source") if slots[0].source.get("mtype") == "seg" else None
        if target is None:
            anchors = list(unit.iterchildren(self._ns + "source", self._ns + "seg-source"))
            target = add_after(anchors[-1], "target")
            assign(target, XML + "space", anchors[0].get(XML + "space"))
        if segmented is not None:
            self._add_markers(segmented, target)
        markers = self._markers(target)
        changed = {}
        for slot in slots:
            for before, after in zip(old, new, strict=True):
                if before != after and (
                    segmented is None or slot.mid is None or after.id.endswith(f":{slot.mid}")
                ):
                    inline = self._inline()
                    source = inline.read(slot.source)
                    inline.read(slot.target, target=True)
                    inline.write(target if segmented is None else markers[slot.mid], source, after.target)
                    changed[slot.mid] = after
        self._mark(unit, target, changed, new)

    def _add_markers(self, segmented: Element, target: Element) -> None:
        """Gives the target a marker for each segment, and what the source has between and around them."""
        if present := self._markers(target):
            previous = None
            for mid, marker in self._markers(segmented).items():
                if mid not in present:
                    present[mid] = etree.SubElement(target, marker.tag, dict(marker.attrib))
                    if previous is None:
                        target.insert(0, present[mid])
                    else:
                        previous.addnext(present[mid])
                    present[mid].tail = marker.tail
                previous = present[mid]
            return
        target.text, target[:] = segmented.text, [deepcopy(child) for child in segmented]
        for marker in self._markers(target).values():
            if text_of(marker).strip() or len(marker):
                marker.text = None
                del marker[:]


def shown(segment: Segment) -> bool:
    """Units of white space, and locked ones of codes alone, are the file's structure and not its text."""
    return bool(segment.source.text.strip() or (segment.source.codes and not segment.locked))
