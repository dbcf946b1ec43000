"""What plain text and DOCX share: paragraphs cut into sentences, and work that is kept outside the file."""

from abc import abstractmethod
from collections.abc import Hashable
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from bipcat import Code, CodeKind, Conflict, Content, InvalidInput, languages
from bipcat_desktop.documents import disk, kept, sentences, unfinished
from bipcat_desktop.documents.document import Document, Segment, State
from bipcat_desktop.documents.unfinished import Work

Translations = list[tuple[int, int, Content]]
"""Stretches of one paragraph, in order, each with its target."""


class _Place(NamedTuple):
    paragraph: int
    start: int
    end: int


class Monolingual(Document):
    bilingual = False
    can_split = True

    @abstractmethod
    def _excerpt(self, paragraph: int, start: int, end: int) -> tuple[Content, dict[Code, Hashable]]:
        """A stretch of a paragraph, and what each of its codes is, however the paragraph is cut."""

    @abstractmethod
    def _compose(self, translations: dict[int, Translations]) -> bytes:
        """The file with parts of some paragraphs replaced."""

    def _notes(self, paragraph: int) -> tuple[str, ...]:
        return ()

    def _start(self, texts: list[str]) -> None:
        """Cuts the paragraphs, written as `sentences` expects them, and takes up the last sitting's work."""
        self._texts, self._names = texts, unfinished.paragraph_names(texts)
        self._own_warnings = self.warnings
        self._private = not self.path.stat().st_mode & 0o044
        """If only its owner can read the original, the same holds for the files that saving puts beside it."""
        self._kept_at = kept.find(self.path, self._data)
        self._record = kept.load(self._kept_at)
        with kept.understood(self._kept_at):
            self.target_language = self._record.get("last")
            self.source_language = self._sitting(self.target_language).get("from") or self.source_language
            self._load(self.target_language)

    def _sitting(self, language: str | None) -> kept.Record:
        """What was saved of the translation into one language."""
        sitting: kept.Record = self._record.get("sittings", {}).get(language or "", {})
        return sitting

    def _load(self, saved_as: str | None) -> None:
        sitting, self._saved_as = self._sitting(saved_as), saved_as
        cuts, language = sitting.get("cuts", {}), self.source_language or "en"
        self._places = [
            _Place(number, start, end)
            for number, (text, name) in enumerate(zip(self._texts, self._names, strict=True))
            for start, end in cuts.get(name) or sentences.cut(text, language)
        ]
        self._recut = {number for number, name in enumerate(self._names) if name in cuts}
        self.segments = [self._segment(place) for place in self._places]
        self._homeless: list[Work] = []
        if work := [Work.load(row) for row in sitting.get("work", ())]:
            places = [(self._names[place.paragraph], place.start) for place in self._places]
            self._homeless = unfinished.restore(self.segments, places, work, set(sitting["known"]))
        self.warnings = self._own_warnings.copy()
        if self._homeless:
            self.warnings.append(
                f"Translated sentences that are no longer in the original: {len(self._homeless)}."
                " They are kept, and come back if it has them again"
            )

    def _segment(self, place: _Place) -> Segment:
        source = self._excerpt(*place)[0]
        return Segment(f"{place.paragraph + 1}.{place.start}", source, notes=self._notes(place.paragraph))

    def _choose(self, source: str | None, target: str | None) -> None:
        """Each target language has its own unfinished work."""
        source, target = source or self.source_language, target or self.target_language
        saved = [language or None for language in self._record.get("sittings", {})]
        fitting = [language for language in (*saved, self.target_language) if _same(language, target)]
        saved_as = target if target in saved else next((f for f in fitting if f in saved), target)
        another = not _same(self.target_language, target)
        if self.modified and another:
            raise Conflict(
                f"{self.path} has unsaved work in {self.target_language}; save it before turning to {target}"
            )
        recut = not languages.match(source or "en", self.source_language or "en")
        self.source_language, self.target_language = source, target
        if not self.modified and (
            recut or self._sitting(saved_as) != self._sitting(self._saved_as) or another
        ):
            with kept.understood(self._kept_at):
                self._load(saved_as)

    def _updated(self, index: int) -> None:
        """Nothing to note: the file is composed afresh from the segments."""

    def render(self) -> bytes:
        rows = [(place, segment.target) for place, segment in zip(self._places, self.segments, strict=True)]
        translations = {
            paragraph: [(place.start, place.end, target) for place, target in group]
            for paragraph, group in groupby((row for row in rows if row[1]), key=lambda row: row[0].paragraph)
        }
        return self._compose(translations) if translations else self._data

    def export(self, path: Path) -> None:
        if path.resolve() == self.path.resolve() or (
            path.exists() and self.path.exists() and path.samefile(self.path)
        ):
            raise Conflict(f"{path} is the original, which is never overwritten; choose another name")
        disk.write(path, self.render())

    def save(self) -> Path:
        # The work is kept first, so that it is safe whatever fails afterwards.
        self._record = kept.load(kept.beside(self.path)) or self._record
        self._keep_work()
        if self.changed_on_disk():
            raise Conflict(f"{self.path} was changed by another program; your work is kept, so open it again")
        data, written = self.render(), self._record.setdefault("written", {})
        stem = f"{self.path.stem}.{self.target_language or 'translated'}"
        for number in count(1):
            output = self.path.with_stem(stem if number == 1 else f"{stem} ({number})")
            if output.is_symlink():
                continue
            if not output.exists() or (
                output.is_file() and disk.digest(disk.read(output)) == written.get(output.name)
            ):
                break
        disk.write(output, data, private=self._private and not output.exists())
        written[output.name] = disk.digest(data)
        kept.store(self._kept_at, self._data, self._record, private=self._private)
        self.modified = False
        return output

    def _keep_work(self) -> None:
        work = [
            Work(self._names[place.paragraph], place.start, s.source, s.target, s.state, s.machine)
            for place, s in zip(self._places, self.segments, strict=True)
            if s.target
        ]
        # Cuts are kept with the work, so that it does not depend on the sentence splitter staying the same.
        pinned = {item.paragraph for item in work} | {self._names[number] for number in self._recut}
        cuts: dict[str, list[sentences.Cut]] = {}
        for number, start, end in self._places:
            if self._names[number] in pinned:
                cuts.setdefault(self._names[number], []).append((start, end))
        sittings = self._record.setdefault("sittings", {})
        sittings.pop(self._saved_as or "", None)
        self._saved_as = self._record["last"] = self.target_language
        sittings[self.target_language or ""] = {
            "from": self.source_language,
            "known": self._names,
            "cuts": cuts,
            "work": [item.dump() for item in (*work, *self._homeless)],
        }
        kept.store(own := kept.beside(self.path), self._data, self._record, private=self._private)
        if self._kept_at != own:
            self._kept_at.unlink(missing_ok=True)
            self._kept_at = own

    def can_merge(self, index: int) -> bool:
        if not 0 <= index < len(self._places) - 1:
            return False
        first, second = self._places[index : index + 2]
        between = self._texts[first.paragraph][first.end : second.start]
        return first.paragraph == second.paragraph and sentences.BARRIER not in between

    def merge(self, index: int) -> None:
        if not self.can_merge(index):
            raise InvalidInput("Only neighbouring segments of one paragraph can be merged")
        first, second = self._places[index : index + 2]
        self._recut_segments(index, 2, [first._replace(end=second.end)])

    def split(self, index: int, position: int) -> None:
        number, start, end = self._places[index]
        text, before = self._texts[number], self.segments[index].source[: max(position, 0)]
        passed = len(before.text) + sum(code.kind is CodeKind.STANDALONE for code in before.codes)
        offset = [*(i for i in range(start, end) if text[i] != sentences.HIDDEN), end][passed]
        left, right = sentences.trimmed(text, start, offset), sentences.trimmed(text, offset, end)
        if not left or not right:
            raise InvalidInput("A segment can only be split where there is text on both sides")
        self._recut_segments(index, 1, [_Place(number, *left), _Place(number, *right)])

    def _recut_segments(self, index: int, number: int, places: list[_Place]) -> None:
        """Replaces segments with others. The first of these gets the targets, with its own codes for theirs."""
        old = slice(index, index + number)
        new_codes = {meaning: code for code, meaning in self._excerpt(*places[0])[1].items()}
        runs: list[str | Code] = []
        for place, segment in zip(self._places[old], self.segments[old], strict=True):
            if runs and segment.target:
                between = self._texts[place.paragraph][self._places[index].end : place.start]
                runs.append("".join(filter(str.isspace, between)))
            meanings = self._excerpt(*place)[1]
            runs += [
                r if isinstance(r, str) else new_codes.get(meanings.get(r), "") for r in segment.target.runs
            ]
        machine = all(segment.machine for segment in self.segments[old] if segment.target)
        self._places[old], self.segments[old] = places, [self._segment(place) for place in places]
        self.update(index, Content(*runs), State.DRAFT, machine=machine)
        self._recut.add(places[0].paragraph)
        self.modified = True


def _same(saved: str | None, asked: str | None) -> bool:
    """Whether work in one language serves another: `fr` serves `fr-CA`, but `fr-FR` does not."""
    if not saved or not asked or saved == asked:
        return True
    return languages.match(saved, asked) and "-" not in min(saved, asked, key=len)
