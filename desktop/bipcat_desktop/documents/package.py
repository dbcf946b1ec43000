"""Trados and memoQ packages: the bilingual files inside them, as one job that is saved back in place."""

import re
from collections.abc import Callable
from pathlib import Path

from bipcat import InvalidInput
from bipcat_desktop.documents.archive import Archive
from bipcat_desktop.documents.bilingual import Bilingual
from bipcat_desktop.documents.document import Document, agree, language_of


class Package(Bilingual):
    def __init__(self, path: Path, data: bytes, read: Callable[[Path, bytes], Document]) -> None:
        super().__init__(path, data)
        self._archive = Archive(data, path)
        names = [
            name
            for name in self._archive.names
            if name.lower().endswith((".sdlxliff", ".mqxliff")) and not name.startswith("__MACOSX/")
        ]
        if not names:
            raise InvalidInput(f"{path}: holds no SDLXLIFF or MQXLIFF file to translate")
        self._originals = self._archive.read(names)
        jobs = {name: read(self._archive.place(name), self._originals[name]) for name in names}
        # Trados keeps a folder for each language; the files in the source language's are not for translation.
        targets = {name: job for name, job in jobs.items() if _folder(name) != (job.source_language or "")}
        self._jobs = targets or jobs
        for name, job in targets.items():
            job.target_language = job.target_language or _folder(name)
        self._touched: set[str] = set()
        self._load(next(iter(self._jobs.values())))

    def _load(self, model: Document) -> None:
        self.source_language, self.target_language = model.source_language, model.target_language
        self._places: list[tuple[str, int]] = []
        self.segments, self.warnings = [], []
        for name, job in self._jobs.items():
            if (
                agree(job.source_language, model.source_language)
                and job.target_language == model.target_language
            ):
                note = (f"In {name}",) if len(self._jobs) > 1 else ()
                self._places += [(name, index) for index in range(len(job.segments))]
                self.segments += [
                    segment._replace(id=f"{name}/{segment.id}", notes=segment.notes + note * (index == 0))
                    for index, segment in enumerate(job.segments)
                ]
            else:
                self.warnings.append(f"{name} is to go into {job.target_language}; open it in that language")

    def _choose(self, source: str | None, target: str | None) -> None:
        fitting = [
            job
            for job in self._jobs.values()
            if agree(job.source_language, source) and agree(job.target_language, target)
        ]
        # fr-CA takes its own folder before fr-FR's.
        wanted = (target, self.target_language)
        fitting.sort(key=lambda job: [job.target_language != language for language in wanted])
        if fitting and fitting[0].target_language not in (None, self.target_language):
            self._load(fitting[0])

    def _updated(self, index: int) -> None:
        (name, own), segment = self._places[index], self.segments[index]
        job = self._jobs[name]
        job.target_language = job.target_language or self.target_language
        job.update(own, segment.target, segment.state, machine=segment.machine)
        self._touched.add(name)

    def render(self) -> bytes:
        members = {name: self._jobs[name].render() for name in self._touched}
        return self._archive.replaced(
            {name: new for name, new in members.items() if new != self._originals[name]}
        )


def _folder(name: str) -> str | None:
    """The language that a member's top folder is named after."""
    folder = re.match(r"([A-Za-z]{2,3}-[-\w]+|[A-Za-z]{2})[/\\]", name)
    return language_of(folder[1]) if folder else None
