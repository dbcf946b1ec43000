"""What every version and dialect of XLIFF shares: units that are read once and rewritten one by one."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

from bipcat import Content
from bipcat_desktop.documents.bilingual import Bilingual
from bipcat_desktop.documents.document import Segment, agree, is_blank, language_of
from bipcat_desktop.documents.inline import Inline, identity
from bipcat_desktop.documents.markup import XML, Element, XmlFile, add_after, assign, local, namespace
from bipcat_desktop.documents.shapes import Shapes

Slot = tuple[Element, Element | None]
"""The elements that hold one segment's source and target."""


class Change(NamedTuple):
    slot: int
    old: Segment
    new: Segment


_Group = tuple[int, Sequence[int]]
"""The index of a unit's first segment, and which of its slots its segments are."""


class Xliff(Bilingual):
    _UNIT: ClassVar[str]
    _CHILDREN: ClassVar[tuple[str, ...]]
    """The elements of a unit that are read."""
    _LANGUAGES: ClassVar[tuple[str, str]]
    """The attributes that name the source and the target language."""

    def __init__(self, path: Path, data: bytes, xml: XmlFile) -> None:
        super().__init__(path, data)
        self._xml, self._ns = xml, namespace(xml.root)
        self._files = xml.root.findall(self._ns + "file")
        self._children: dict[object, str] = {self._ns + name: name for name in self._CHILDREN}
        self._shapes = Shapes(self._ns)
        self._load(None, None)

    @abstractmethod
    def _read(self, unit: Element, name: str, translate: bool) -> list[Segment]:
        """A segment for each slot of a unit."""

    @abstractmethod
    def _write(self, unit: Element, changes: list[Change], segments: list[Segment]) -> None:
        """Makes changes to a copy of a unit, all of whose segments are given."""

    def _holder(self, file: Element) -> Element:
        """The element that names a file's languages."""
        return file

    def _languages(self, file: Element) -> tuple[str | None, str | None]:
        source, target = (language_of(self._holder(file).get(name)) for name in self._LANGUAGES)
        return source, target

    def _serves(self, file: Element, source: str | None, target: str | None) -> bool:
        return all(map(agree, self._languages(file), (source, target)))

    def _load(self, source: str | None, target: str | None) -> None:
        """Reads the `file` elements of one language pair: the first that agrees with the one given."""
        self._chosen: list[Element] = []
        self._units: list[Element] = []
        """The unit of each segment."""
        self._groups: dict[Element, _Group] = {}
        """For the units that are more than one segment in one slot."""
        self._stale: dict[Element, _Group] = {}
        self._written: dict[Element, tuple[int, int, str]] = {}
        self.segments, self.warnings = [], []
        for number, file in enumerate(self._files, 1):
            own = self._languages(file)
            if self._serves(file, source, target):
                source, target = source or own[0], target or own[1]
                self._chosen.append(file)
                self._read_units(
                    file, file.get("translate") != "no", f"{number}/" * (len(self._files) > 1), {}
                )
            else:
                self.warnings.append(
                    f"Part {number} is from {own[0]} into {own[1]}; open it in those languages"
                )
        self.source_language, self.target_language = source, target
        self._restore_confirmations()
        self._opened = self.segments.copy()

    def _read_units(self, parent: Element, translate: bool, prefix: str, names: dict[str, int]) -> None:
        segments, units, ns = self.segments, self._units, self._ns
        containers = set(parent.iterchildren(ns + "group", ns + "body", ns + "bin-unit"))
        for child in parent.iterchildren(ns + self._UNIT, ns + "group", ns + "body", ns + "bin-unit"):
            own = child.get("translate")
            allowed = translate if own is None else own != "no"
            if child in containers:
                self._read_units(child, allowed, prefix, names)
                continue
            # Ids may be missing or repeated.
            name = child.get("id", "")
            count = names[name] = names.get(name, 0) + 1
            found = self._read(child, prefix + (name if count == 1 and name else f"{name}~{count}"), allowed)
            if len(found) == 1 and not is_blank(found[0].source):
                units.append(child)
                segments += found
                continue
            # Units of white space, and locked ones of codes alone, are the file's structure and not its text.
            slots = [
                n for n, s in enumerate(found) if not is_blank(s.source) or (s.source.codes and not s.locked)
            ]
            self._groups[child] = len(segments), slots
            units += [child] * len(slots)
            segments += [found[slot] for slot in slots]

    def _choose(self, source: str | None, target: str | None) -> None:
        current = agree(source, self.source_language) and agree(target, self.target_language)
        if not current and not self._stale and not self._written:
            for file in self._files:
                if self._serves(file, source, target):
                    self._load(*self._languages(file))
                    return

    def _updated(self, index: int) -> None:
        unit = self._units[index]
        self._stale[unit] = self._groups.get(unit, (index, (0,)))

    def render(self) -> bytes:
        for unit, (start, slots) in self._stale.items():
            span = slice(start, start + len(slots))
            changes = [
                Change(*row) for row in zip(slots, self._opened[span], self.segments[span], strict=True)
            ]
            self._written.pop(unit, None)
            if changes := [change for change in changes if change.old != change.new]:
                self._write(copy := self._xml.copy(unit), changes, self.segments[span])
                self._written[unit] = self._xml.replacement(unit, copy)
        self._stale.clear()
        if not self._written:
            return self._data
        name = self._LANGUAGES[1]
        languages = {
            self._xml.attribute(self._holder(file), name, self.target_language)
            for file in self._chosen
            if self.target_language and not self._holder(file).get(name)
        }
        return self._xml.spliced([*languages, *self._written.values()])


def new_target(source: Element, after: Element) -> Element:
    target = add_after(after, "target")
    assign(target, XML + "space", source.get(XML + "space"))
    return target


def moved_codes(slots: Sequence[Slot]) -> set[tuple[str, str]]:
    """The codes that lie in one segment's source and another's target."""
    places: dict[tuple[str, str], tuple[set[int], set[int]]] = {}
    for number, slot in enumerate(slots if len(slots) > 1 else ()):
        for side, holder in enumerate(slot):
            for code in () if holder is None else holder.iterdescendants("{*}*"):
                places.setdefault((local(code), identity(code)), (set(), set()))[side].add(number)
    return {
        key
        for key, (sources, targets) in places.items()
        if key[1] and len(sources) == len(targets) == 1 and sources != targets
    }


def fill(
    inline: Inline, source: Element, target: Element, text: Content, moved: set[tuple[str, str]]
) -> None:
    inline.write(target, inline.read_both(source, target)[0], text, moved)
