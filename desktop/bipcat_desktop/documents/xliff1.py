"""XLIFF 1.0 to 1.2. The vendors' dialects differ mostly in where they keep a segment's state."""

from copy import deepcopy

from lxml import etree

from bipcat import Content
from bipcat_desktop.documents.document import Segment, State, new_segment, settled
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import Element, assign, text_of
from bipcat_desktop.documents.xliff import Change, Slot, Xliff, fill, moved_codes, new_target

Status = tuple[State | None, bool, bool]
"""The state that the file gives a segment, if any; whether it is locked; whether a machine wrote it."""

_READ = {
    "new": State.OPEN,
    "needs-translation": State.OPEN,
    "translated": State.CONFIRMED,
    "signed-off": State.APPROVED,
    "final": State.APPROVED,
}
_WRITTEN = ("needs-translation", "needs-review-translation", "translated", "signed-off")


class Xliff1(Xliff):
    _UNIT = "trans-unit"
    _CHILDREN = ("source", "seg-source", "target", "note")
    _LANGUAGES = ("source-language", "target-language")

    def _inline(self, unit: Element) -> Inline:
        return Inline()

    def _contents(self, unit: Element, slot: Slot) -> tuple[Content, Content]:
        return self._shapes.read(slot[0], slot[1], lambda: self._inline(unit))

    def _status(self, unit: Element, target: Element | None, source: Element) -> Status:
        """`target` is the whole unit's; `source` is the segment's own."""
        if target is None:
            return State.OPEN, False, False
        state, qualifier, approved = target.get("state"), target.get("state-qualifier"), unit.get("approved")
        if approved == "yes":
            return State.APPROVED, False, False
        machine = qualifier in ("mt-suggestion", "leveraged-mt")
        if state is None:
            return State.OPEN if qualifier or approved else None, False, machine
        return _READ.get(state, State.DRAFT), False, machine

    def _mark(self, unit: Element, sources: list[Element], changes: list[Change]) -> bool:
        """Records states in a dialect's own way, and says whether it has one."""
        return False

    def _notes(self, unit: Element, slot: Slot) -> tuple[str, ...]:
        if (width := unit.get("maxwidth")) and unit.get("size-unit") == "char":
            return (f"At most {width} characters",)
        return ()

    def _sharing_a_state(self) -> list[range]:
        return [range(start, start + len(slots)) for start, slots in self._groups.values() if len(slots) > 1]

    def _markers(self, element: Element | None) -> dict[str | None, Element]:
        markers = () if element is None else element.iter(self._ns + "mrk")
        return {marker.get("mid"): marker for marker in markers if marker.get("mtype") == "seg"}

    def _parts(self, unit: Element) -> tuple[Element | None, list[Slot], tuple[str, ...]]:
        """A unit's target, its slots and its notes. Only children count: `alt-trans` has its own."""
        source = segmented = target = None
        notes: tuple[str, ...] = ()
        names = self._children
        for child in unit:
            name = names.get(child.tag)
            if name == "source":
                source = child
            elif name == "target":
                target = child
            elif name == "seg-source":
                segmented = child
            elif name and (note := text_of(child).strip()):
                notes += (note,)
        if segmented is not None and (sources := self._markers(segmented)):
            targets = self._markers(target)
            # A translation that ignores the segments can only be shown whole.
            if targets or target is None or not text_of(target).strip():
                return target, [(marker, targets.get(mid)) for mid, marker in sources.items()], notes
        return target, [] if source is None else [(source, target)], notes

    def _read(self, unit: Element, name: str, translate: bool) -> list[Segment]:
        holder, slots, notes = self._parts(unit)
        segments = []
        for slot in slots:
            source, target = self._contents(unit, slot)
            said, locked, machine = self._status(unit, holder, slot[0])
            state = settled(said, source, target)
            own = name if len(slots) == 1 else f"{name}:{slot[0].get('mid')}"
            locked, machine = locked or not translate, machine and state is State.DRAFT
            segments.append(
                new_segment((own, source, target, state, locked, notes + self._notes(unit, slot), machine))
            )
        return segments

    def _write(self, unit: Element, changes: list[Change], segments: list[Segment]) -> None:
        target, slots, _ = self._parts(unit)
        if target is None:
            anchors = list(unit.iterchildren(self._ns + "source", self._ns + "seg-source"))
            target = new_target(anchors[0], anchors[-1])
        sources, targets = [source for source, _ in slots], [target]
        if (segmented := next(sources[0].iterancestors(self._ns + "seg-source"), None)) is not None:
            targets = self._complete_markers(segmented, target)
        moved = moved_codes(slots)
        for slot, old, new in changes:
            if old.target != new.target:
                fill(self._inline(unit), sources[slot], targets[slot], new.target, moved)
        # A unit has one standard state, that of its least finished segment.
        lowest = min(segment.state for segment in segments)
        if not self._mark(unit, sources, changes) or target.get("state"):
            machine = {segment.machine for segment in segments if segment.state} == {True}
            target.set("state", _WRITTEN[lowest])
            assign(target, "state-qualifier", "mt-suggestion" if machine else None)
        if unit.get("approved") == "yes" and lowest is not State.APPROVED:
            unit.set("approved", "no")

    def _complete_markers(self, segmented: Element, target: Element) -> list[Element]:
        """The target's marker for each segment. A new target gets what the source has round its markers."""
        wanted, present = self._markers(segmented), self._markers(target)
        if not present:
            target.text, target[:] = segmented.text, [deepcopy(child) for child in segmented]
            present = self._markers(target)
            for marker in present.values():
                if text_of(marker).strip():
                    marker.text, marker[:] = None, []
        previous = None
        for mid, marker in wanted.items():
            if mid not in present:
                added = present[mid] = etree.SubElement(target, marker.tag, dict(marker.attrib))
                if previous is None:
                    target.insert(0, added)
                else:
                    previous.tail = previous.tail or wanted.get(previous.get("mid"), previous).tail
                    previous.addnext(added)
                added.tail = marker.tail
            previous = present[mid]
        return [present[mid] for mid in wanted]
