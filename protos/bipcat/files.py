"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bipcat.errors import InvalidInput


@contextmanager
def replacing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, with its permissions, once the block has ended well.

    A link is followed. Only the user can read a `private` file.
    """
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a file that can be written over")
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    mode = 0o600 if private or path.exists() else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists() and not private:
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
