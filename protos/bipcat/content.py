"""Text with inline codes: the one form of a segment's source or target, from file to model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum


class CodeKind(IntEnum):
    """The values are those of the contract."""

    OPEN = 1
    CLOSE = 2
    STANDALONE = 3


@dataclass(frozen=True, slots=True)
class Code:
    """Formatting or a placeholder of the client's file. The two halves of a pair share an id."""

    kind: CodeKind
    id: str
    label: str = field(default="", compare=False)
    """What the code stands for, to show to the translator. It never reaches the server."""


class Content:
    """An immutable sequence of characters and codes. Each counts as one in lengths and slices."""

    __slots__ = ("runs",)
    runs: tuple[str | Code, ...]
    """Codes and the longest stretches of text between them; never an empty string."""

    def __init__(self, *parts: str | Code | Content) -> None:
        runs: list[str | Code] = []
        for part in parts:
            for run in part.runs if isinstance(part, Content) else (part,):
                if isinstance(run, str) and runs and isinstance(runs[-1], str):
                    runs[-1] += run
                elif run:
                    runs.append(run)
        self.runs = tuple(runs)

    @property
    def text(self) -> str:
        """The characters alone."""
        return "".join([run for run in self.runs if isinstance(run, str)])

    @property
    def codes(self) -> tuple[Code, ...]:
        return tuple(run for run in self.runs if isinstance(run, Code))

    def startswith(self, start: str | Content) -> bool:
        return self[: len(start)] == Content(start)

    def __len__(self) -> int:
        return sum(len(run) if isinstance(run, str) else 1 for run in self.runs)

    def __bool__(self) -> bool:
        return bool(self.runs)

    def __iter__(self) -> Iterator[str | Code]:
        """Single characters and codes."""
        for run in self.runs:
            yield from run if isinstance(run, str) else (run,)

    def __getitem__(self, span: slice) -> Content:
        start, end, _ = span.indices(len(self))
        kept: list[str | Code] = []
        for run in self.runs:
            if isinstance(run, str):
                kept.append(run[max(start, 0) : max(end, 0)])
            elif start <= 0 < end:
                kept.append(run)
            size = len(run) if isinstance(run, str) else 1
            start, end = start - size, end - size
        return Content(*kept)

    def __add__(self, other: str | Code | Content) -> Content:
        return Content(self, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Content) and self.runs == other.runs

    def __hash__(self) -> int:
        return hash(self.runs)

    def __repr__(self) -> str:
        return f"Content({', '.join(map(repr, self.runs))})"
