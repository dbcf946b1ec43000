"""The translator's choices and recent jobs. Each use reads the file, so several windows can share it."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from bipcat import InvalidInput
from bipcat.files import replacing
from bipcat.home import data_folder
from bipcat_desktop.assist.stored import FORMAT, check_format

_JOBS_REMEMBERED = 500


def _file() -> Path:
    return data_folder() / "editor.json"


def _read() -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(_file().read_bytes())
        check_format(fields["format"], _file())
    except FileNotFoundError:
        return {"format": FORMAT}
    except (ValueError, KeyError, TypeError):
        raise InvalidInput(f"{_file()} is damaged; delete it to go back to the default settings") from None
    return fields


def get(name: str, default: Any) -> Any:
    return _read().get(name, default)


def put(name: str, value: Any) -> None:
    fields = _read() | {name: value}
    with replacing(_file(), private=True) as file:
        file.write(json.dumps(fields, indent=1).encode())


def keep(name: str, value: Any) -> None:
    """For conveniences, which must not stop the work when the disk is full."""
    with suppress(OSError):
        put(name, value)


def jobs() -> dict[str, dict[str, Any]]:
    """What is remembered about each job, by path, the latest first."""
    return dict(get("jobs", {}))


def remember_job(path: Path, **facts: Any) -> None:
    known = jobs()
    latest = {str(path): known.pop(str(path), {}) | facts}
    keep("jobs", latest | dict(list(known.items())[:_JOBS_REMEMBERED]))
