"""The folder of profiles: one folder each, which appears and goes in one step."""

import hashlib
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bipcat import Conflict, InvalidInput
from bipcat.home import data_folder

LOG = "log.sqlite"
CHECKPOINTS = "checkpoints"
SCRATCH_MARK = "~"
_NAME_CHARACTERS = 100


def key(name: str) -> str:
    """The name of a profile's folder. Names that differ only in letter case are one profile."""
    if not name or name != name.strip() or not name.isprintable() or name.startswith(SCRATCH_MARK):
        raise InvalidInput(
            f"{name[:_NAME_CHARACTERS]!r} cannot name a profile: use printable characters, "
            f"with no space at either end and no {SCRATCH_MARK} first"
        )
    if len(name) > _NAME_CHARACTERS:
        raise InvalidInput(f"a profile's name has at most {_NAME_CHARACTERS} characters")
    folded = unicodedata.normalize("NFC", name.casefold())
    readable = "-".join(re.findall("[a-z0-9]+", folded))[:32] or "profile"
    return f"{readable}-{hashlib.sha256(folded.encode()).hexdigest()[:12]}"


def folder_of(name: str) -> Path:
    """Where a profile is or would be."""
    return data_folder("profiles") / key(name)


def all_folders() -> list[Path]:
    return sorted(log.parent for log in data_folder("profiles").glob(f"*/{LOG}"))


@contextmanager
def workspace() -> Iterator[Path]:
    """A folder for work in progress, on the profiles' disk."""
    with tempfile.TemporaryDirectory(dir=data_folder("work")) as folder:
        yield Path(folder)


def clear_workspaces() -> None:
    """Removes what a killed server left, which may hold clients' text."""
    shutil.rmtree(data_folder("work"))


@contextmanager
def creating(name: str) -> Iterator[Path]:
    """An empty folder that becomes the profile if the block ends well."""
    with workspace() as work:
        (draft := work / "profile").mkdir(mode=0o700)
        _check_free(name)
        yield draft
        try:
            draft.rename(folder_of(name))
        except OSError:
            _check_free(name)
            raise


def _check_free(name: str) -> None:
    if folder_of(name).exists():
        raise Conflict(f"a profile named {name!r} exists already")


def delete(folder: Path) -> None:
    with workspace() as work:
        folder.rename(work / "deleted")
