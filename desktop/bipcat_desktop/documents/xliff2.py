"""XLIFF 2.0 to 2.2."""

from lxml import etree

from bipcat import InvalidInput
from bipcat_desktop.documents.document import EMPTY, Segment, State, new_segment, settled
from bipcat_desktop.documents.inline import Inline
from bipcat_desktop.documents.markup import FORBIDDEN, Element, append_text, assign, namespace, text_of
from bipcat_desktop.documents.xliff import Change, Slot, Xliff, fill, moved_codes, new_target

_READ = {"translated": State.CONFIRMED, "reviewed": State.APPROVED, "final": State.APPROVED}
_WRITTEN = ("initial", "initial", "translated", "reviewed")
_DRAFT, _MACHINE = "bipcat:draft", "bipcat:machine"
_SIZE = "{urn:oasis:names:tc:xliff:sizerestriction:2.0}sizeRestriction"


class _Inline2(Inline):
    def _write_text(self, parent: Element, text: str) -> None:
        first, *rest = FORBIDDEN.split(text)
        append_text(parent, first)
        for character, following in zip(FORBIDDEN.findall(text), rest, strict=True):
            etree.SubElement(parent, namespace(parent) + "cp", hex=f"{ord(character):04X}").tail = following


class Xliff2(Xliff):
    _UNIT = "unit"
    _CHILDREN = ("segment", "ignorable", "source", "target", "notes", "originalData")
    _LANGUAGES = ("srcLang", "trgLang")

    def _holder(self, file: Element) -> Element:
        return self._xml.root

    def _parts(
        self, unit: Element
    ) -> tuple[list[tuple[Element | None, Slot]], tuple[str, ...], dict[str, str]]:
        """A unit's slots, each with its segment unless it is ignorable; its notes; its original data by id."""
        ns, parts, data = self._ns, [], {}
        notes: tuple[str, ...] = ()
        names = self._children
        for child in unit:
            name = names.get(child.tag)
            if name == "segment" or name == "ignorable":
                source = target = None
                for side in child:
                    if (own := names.get(side.tag)) == "source":
                        source = side
                    elif own == "target":
                        target = side
                if source is None:
                    raise InvalidInput(f"{self.path}, line {child.sourceline}: a {name} has no source")
                parts.append((child if name == "segment" else None, (source, target)))
            elif name == "notes":
                notes = tuple(
                    text for note in child.iterchildren(ns + "note") if (text := text_of(note).strip())
                )
            elif name == "originalData":
                data = {item.get("id", ""): text_of(item) for item in child.iterchildren(ns + "data")}
        return parts, notes, data

    def _read(self, unit: Element, name: str, translate: bool) -> list[Segment]:
        parts, notes, data = self._parts(unit)
        if size := unit.get(_SIZE):
            notes += (f"Length limit: {size}",)
        segments = []
        spans: dict[str | None, bool] = {None: translate}
        for number, (part, slot) in enumerate(parts, 1):
            source, target = (
                _Inline2(data).read_both(*slot) if data else self._shapes.read(slot[0], slot[1], _Inline2)
            )
            marked = len(spans) > 1 or len(slot[0])
            locked = not (self._translatable(slot[0], spans) if marked else translate)
            own, state, machine = name if len(parts) == 1 else f"{name}:{number}", State.OPEN, False
            if part is None:
                source = target = EMPTY
            elif target.runs:
                said = part.get("state")
                detail = said and part.get("subState")
                unfinished = State.DRAFT if detail in (_DRAFT, _MACHINE) else State.OPEN
                state = settled(_READ.get(said, unfinished) if said else None, source, target)
                machine = detail == _MACHINE and state is State.DRAFT
            segments.append(new_segment((own, source, target, state, locked, notes, machine)))
        return segments

    def _translatable(self, source: Element, spans: dict[str | None, bool]) -> bool:
        """Whether any of a source may be translated. `spans` holds the markers still open, innermost last."""
        innermost = next(reversed(spans.values()))
        if len(spans) == 1 and next(source.iterchildren(self._ns + "sm"), None) is None:
            return innermost
        verdicts = [innermost] if (source.text or "").strip() else []
        for child in source:
            if (own := child.get("translate")) and child.tag == self._ns + "sm":
                spans[child.get("id", "")] = own != "no"
            elif child.tag == self._ns + "em":
                spans.pop(child.get("startRef", ""), None)
            innermost = next(reversed(spans.values()))
            if (child.tail or "").strip() or len(child) or child.text:
                verdicts.append(innermost)
        return any(verdicts or [innermost])

    def _write(self, unit: Element, changes: list[Change], segments: list[Segment]) -> None:
        parts = self._parts(unit)[0]
        moved = moved_codes([slot for _, slot in parts])
        for slot, old, new in changes:
            part, (source, target) = parts[slot]
            assert part is not None
            target = new_target(source, source) if target is None else target
            if old.target != new.target:
                fill(_Inline2(), source, target, new.target, moved)
            if not new.target and not target.get("order"):
                # With no target, a merger takes the source and all its codes.
                source.tail = target.tail
                part.remove(target)
            part.set("state", _WRITTEN[new.state])
            assign(
                part, "subState", (_MACHINE if new.machine else _DRAFT) if new.state is State.DRAFT else None
            )
