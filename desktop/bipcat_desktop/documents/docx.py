"""Word documents: the body, headers, footers, notes, comments and text boxes."""

import posixpath
from collections import Counter
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from bipcat import Code, Content, InvalidInput
from bipcat_desktop.documents.archive import Archive
from bipcat_desktop.documents.document import language_of
from bipcat_desktop.documents.docx_runs import Paragraph, is_locked
from bipcat_desktop.documents.docx_styles import is_right_to_left, set_direction, set_language
from bipcat_desktop.documents.markup import Element, local, namespace, parse
from bipcat_desktop.documents.monolingual import Monolingual, Translations

_STORIES = {
    "header": "Header",
    "footer": "Footer",
    "footnotes": "Footnote",
    "endnotes": "Endnote",
    "comments": "Comment",
}
_UNREAD = {"chart": "charts", "diagramData": "SmartArt", "aFChunk": "embedded documents"}
_MC = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"


class _Found(NamedTuple):
    paragraph: Paragraph
    part: str
    places: list[tuple[int, list[bool]]]
    """Which of its part's paragraphs it and its twins are, each with the fields that are open there."""
    notes: tuple[str, ...]


class Docx(Monolingual):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data)
        self._archive = Archive(data, path)
        mains = [name for kind, name in self._related("") if kind == "officeDocument"]
        if not mains:
            raise InvalidInput(f"{path}: not a Word document")
        related = self._related(mains[0])
        stories = {mains[0]: ""} | {
            n: note for kind, note in _STORIES.items() for k, n in sorted(related) if k == kind
        }
        self._parts = self._archive.read(list(stories))
        roots = {name: parse(part, self._archive.place(name)) for name, part in self._parts.items()}
        if local(roots[mains[0]]) != "document":
            raise InvalidInput(f"{path}: not a Word document")
        self._w = w = namespace(roots[mains[0]])
        self._found: list[_Found] = []
        for name, root in roots.items():
            self._read(name, root, stories[name])
        if any(
            root.find(f".//{w}{name}") is not None
            for root in roots.values()
            for name in ("ins", "del", "moveTo")
        ):
            self.warnings.append(
                "The document has tracked changes; it is translated as if they were accepted"
            )
        if unread := sorted({_UNREAD[kind] for kind, _ in related if kind in _UNREAD}):
            self.warnings.append(f"Text in {' and '.join(unread)} is not shown, and stays as it is")
        self.source_language = self._language(
            roots[mains[0]], [name for kind, name in related if kind == "styles"]
        )
        self._start([found.paragraph.text for found in self._found])

    def _related(self, part: str) -> list[tuple[str, str]]:
        """The kind and the name of each part that a part refers to."""
        folder, name = posixpath.split(part)
        names = {name.lower(): name for name in self._archive.names}
        if not (listing := names.get(posixpath.join(folder, "_rels", name + ".rels").lower())):
            return []
        related = []
        for link in self._parsed(listing).iter("{*}Relationship"):
            target = posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/")
            if link.get("TargetMode") != "External":
                related.append((link.get("Type", "").rpartition("/")[2], names.get(target.lower(), target)))
        return related

    def _parsed(self, name: str) -> Element:
        return parse(self._archive.read([name])[name], self._archive.place(name))

    def _read(self, part: str, root: Element, story: str) -> None:
        w = self._w
        # A text box is a story of its own, whose fields are apart from those round it.
        fields: dict[Element | None, list[bool]] = {}
        twins: dict[tuple[Element | None, str], list[_Found]] = {}
        for number, element in enumerate(root.iter(w + "p")):
            around = list(
                element.iterancestors(
                    w + "sdt", w + "txbxContent", w + "del", _MC + "Choice", _MC + "Fallback"
                )
            )
            kinds = {local(ancestor): ancestor for ancestor in reversed(around)}
            state = fields.setdefault(kinds.get("txbxContent"), [])
            place = number, state.copy()
            paragraph = Paragraph(element, state)
            if "del" in kinds or any(is_locked(ancestor) for ancestor in around) or not paragraph.text:
                continue
            # Word stores a text box twice, for new readers and for old; it is translated once.
            branch = kinds.get("Fallback", kinds.get("Choice"))
            key = (None if branch is None else branch.getparent(), paragraph.text)
            if "Fallback" in kinds and twins.get(key):
                twins[key].pop(0).places.append(place)
                continue
            notes = tuple(filter(None, (story, "Text box" * ("txbxContent" in kinds))))
            self._found.append(_Found(paragraph, part, [place], notes))
            if branch is not None:
                twins.setdefault(key, []).append(self._found[-1])

    def _language(self, body: Element, styles: list[str]) -> str | None:
        """The language that most of the text is marked as."""
        w, default = self._w, None
        for name in set(styles).intersection(self._archive.names):
            for setting in self._parsed(name).iterfind(f"{w}docDefaults/*/*/{w}lang"):
                default = setting.get(w + "val")
        usage: Counter[str | None] = Counter()
        for run in body.iter(w + "r"):
            marking, text = next(run.iter(w + "lang"), None), "".join(run.itertext(w + "t", with_tail=False))
            # `val` is the language of Latin, Greek and Cyrillic text; other scripts are left to the user to name.
            alphabetic = max(text, default="") < "\u0530" or sum(c < "\u0530" for c in text) * 2 > len(text)
            usage[
                (default if marking is None else marking.get(w + "val", default)) if alphabetic else None
            ] += len(text)
        return language_of(max(usage, key=usage.__getitem__, default=None))

    def _notes(self, paragraph: int) -> tuple[str, ...]:
        return self._found[paragraph].notes

    def _excerpt(self, paragraph: int, start: int, end: int) -> tuple[Content, dict[Code, Hashable]]:
        return self._found[paragraph].paragraph.excerpt(start, end)

    def _compose(self, translations: dict[int, Translations]) -> bytes:
        parts = {self._found[number].part for number in translations}
        roots = {name: parse(self._parts[name], self._archive.place(name)) for name in parts}
        elements = {name: list(root.iter(self._w + "p")) for name, root in roots.items()}
        right_to_left = is_right_to_left(self.target_language)
        turned = self.target_language and right_to_left != is_right_to_left(self.source_language)
        for number, targets in translations.items():
            for index, fields in self._found[number].places:
                element = elements[self._found[number].part][index]
                Paragraph(element, fields.copy()).rewrite(targets, self._adapt)
                if turned:
                    set_direction(element, right_to_left)
        return self._archive.replaced(
            {
                name: etree.tostring(
                    root.getroottree(), encoding="UTF-8", xml_declaration=True, standalone=True
                )
                for name, root in roots.items()
            }
        )

    def _adapt(self, run: Element) -> None:
        if self.target_language:
            set_language(run, self.target_language)
        # Word would fill a bound control again from its data, which is still in the source language.
        for control in run.iterancestors(self._w + "sdt"):
            for properties in control.iterchildren(self._w + "sdtPr"):
                properties[:] = [child for child in properties if local(child) != "dataBinding"]
