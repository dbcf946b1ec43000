"""What the desktop's own files share: a format number, digests as names, and content as JSON."""

import hashlib
import json
import unicodedata
from pathlib import Path
from typing import Any

from bipcat import Code, CodeKind, Conflict, Content

FORMAT = 1


def check_format(found: int, path: Path, newest: int = FORMAT) -> None:
    if found > newest:
        raise Conflict(f"{path} was written by a newer release of BipCAT; please update")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def profile_key(name: str) -> str:
    """As on the server, names that differ only in letter case are one profile."""
    return digest(unicodedata.normalize("NFC", name.casefold()))


def encode(content: Content) -> list[Any]:
    return [run if isinstance(run, str) else [int(run.kind), run.id] for run in content.runs]


def decode(runs: list[Any]) -> Content:
    return Content(*(run if isinstance(run, str) else Code(CodeKind(run[0]), run[1]) for run in runs))
