"""Where a user's data live."""

import os
from pathlib import Path

import platformdirs


def data_folder(*parts: str) -> Path:
    """A folder under `BIPCAT_HOME`, made if need be. Only the user can enter it."""
    folder = Path(os.environ.get("BIPCAT_HOME") or platformdirs.user_data_dir("bipcat", appauthor=False))
    folder = folder.expanduser().absolute()
    for part in ("", *parts):
        folder /= part
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
