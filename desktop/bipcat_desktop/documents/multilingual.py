"""Picking two languages out of a memory or a glossary that may hold many."""

from collections.abc import Sequence
from pathlib import Path

from bipcat import Conflict, languages
from bipcat_desktop.documents.document import language_of


class Chooser:
    def __init__(self, path: Path, source: str, target: str) -> None:
        self._path, self._wanted = path, (languages.normalise(source), languages.normalise(target))
        self._picks: dict[tuple[str | None, ...], tuple[int, int] | None] = {}

    def pick(self, tags: Sequence[str | None]) -> tuple[int, int] | None:
        """Which of an entry's languages are source and target: the very one, the bare one, or another region's."""
        key = tuple(tags)
        if key not in self._picks:
            own = [language_of(tag) or "" for tag in tags]
            sources, targets = (
                [
                    (0 if tag == wanted else 1 if "-" not in tag else 2, index)
                    for index, tag in enumerate(own)
                    if languages.match(tag, wanted)
                ]
                for wanted in self._wanted
            )
            ranked = [(a + b, s, t) for a, s in sorted(sources)[:9] for b, t in sorted(targets)[:9] if s != t]
            self._picks[key] = min(ranked)[1:] if ranked else None
        return self._picks[key]

    def has(self, tags: Sequence[str | None]) -> bool:
        """Whether both languages are among some."""
        return all(any(languages.match(tag or "", wanted) for tag in tags) for wanted in self._wanted)

    def check(self) -> None:
        """Refuses a file that had entries, but none in both languages."""
        if self._picks and not any(self._picks.values()):
            found = sorted({language_of(tag) or "no language" for tags in self._picks for tag in tags})
            source, target = self._wanted
            raise Conflict(
                f"{self._path} has nothing from {source} into {target}; it holds {', '.join(found[:12])}"
            )
