"""What the editor's own files share: a format number, and content as JSON."""

from pathlib import Path
from typing import Any

from bipcat import Code, CodeKind, Conflict, Content

FORMAT = 1


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise Conflict(f"{path} was written by a newer release of BipCAT; please update")


def encode(content: Content) -> list[Any]:
    return [run if isinstance(run, str) else [int(run.kind), run.id] for run in content.runs]


def decode(runs: list[Any]) -> Content:
    return Content(*(run if isinstance(run, str) else Code(CodeKind(run[0]), run[1]) for run in runs))
