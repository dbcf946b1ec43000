"""What every version and dialect of XLIFF shares: units that are read once and rewritten one by one."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from bipcat_desktop.documents.bilingual import Bilingual
from bipcat_desktop.documents.document import Segment, agree, language_of
from bipcat_desktop.documents.markup import Element, XmlFile, namespace


class Xliff(Bilingual):
    _UNIT: ClassVar[str]
    _LANGUAGES: ClassVar[tuple[str, str]]
    """The attributes that name the source and the target language."""

    def __init__(self, path: Path, data: bytes, xml: XmlFile) -> None:
        super().__init__(path, data)
        self._xml, self._ns = xml, namespace(xml.root)
        self._files = list(xml.root.iter(self._ns + "file"))
        self._load(*(self._languages(self._files[0]) if self._files else (None, None)))

    def _holder(self, file: Element) -> Element:
        """The element that names a file's languages."""
        return file

    @abstractmethod
    def _read(self, unit: Element, name: str, translate: bool) -> list[Segment]:
        """The segments of a unit."""

    @abstractmethod
    def _write(self, unit: Element, old: list[Segment], new: list[Segment]) -> None:
        """Puts the segments that differ into a copy of their unit."""

    def _enter(self, file: Element) -> None:
        """Reads what the units of a file refer to."""

    def _languages(self, file: Element) -> tuple[str | None, str | None]:
        source, target = (language_of(self._holder(file).get(name)) for name in self._LANGUAGES)
        return source, target

    def _serves(self, file: Element, source: str | None, target: str | None) -> bool:
        return all(map(agree, self._languages(file), (source, target)))

    def _load(self, source: str | None, target: str | None) -> None:
        self._chosen: list[Element] = []
        self._units: list[tuple[Element, int, int]] = []
        """For each segment: its unit, and the range of that unit's segments."""
        self._stale: set[tuple[Element, int, int]] = set()
        self._written: dict[Element, tuple[int, int, str]] = {}
        self.segments = segments = []
        names: dict[str, int] = {}
        for number, file in enumerate(self._files, 1):
            if not self._serves(file, source, target):
                continue
            own = self._languages(file)
            source, target = source or own[0], target or own[1]
            self._chosen.append(file)
            self._enter(file)
            prefix = f"{number}/" if len(self._files) > 1 else ""
            for unit, translate in self._walk(file, True):
                # Ids may be missing or repeated.
                name = prefix + (unit.get("id") or "")
                count = names[name] = names.get(name, 0) + 1
                start = len(segments)
                segments += self._read(unit, name if count == 1 and name else f"{name}~{count}", translate)
                self._units += [(unit, start, len(segments))] * (len(segments) - start)
        self.source_language, self.target_language = source, target
        self._opened = segments.copy()

    def _walk(self, parent: Element, translate: bool) -> Iterator[tuple[Element, bool]]:
        unit, ns = self._ns + self._UNIT, self._ns
        translate = parent.get("translate", "yes" if translate else "no") != "no"
        for child in parent.iterchildren(unit, ns + "group", ns + "body", ns + "bin-unit"):
            if child.tag == unit:
                own = child.get("translate")
                yield child, translate if own is None else own != "no"
            else:
                yield from self._walk(child, translate)

    def _choose(self, source: str | None, target: str | None) -> None:
        current = agree(source, self.source_language) and agree(target, self.target_language)
        if not current and not self._stale and not self._written:
            for file in self._files:
                if self._serves(file, source, target):
                    self._load(*self._languages(file))
                    return

    def _updated(self, index: int) -> None:
        self._stale.add(self._units[index])

    def render(self) -> bytes:
        for unit, start, end in self._stale:
            old, new = self._opened[start:end], self.segments[start:end]
            self._written.pop(unit, None)
            if old != new:
                self._write(copy := self._xml.copy(unit), old, new)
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
