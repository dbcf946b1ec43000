"""Reading and writing whole files, with failures that name the file and the cause."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bipcat import BipcatError, InvalidInput, NotFound
from bipcat.files import replacing
from bipcat_desktop.documents import limits


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path}: not a file")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise NotFound(f"{path}: no such file") from None
    except OSError as error:
        raise BipcatError(f"{path}: cannot be read: {error.strerror}") from None


def read(path: Path) -> bytes:
    with reading(path) as file:
        if os.fstat(file.fileno()).st_size > limits.FILE_BYTES:
            raise InvalidInput(f"{path}: larger than the limit of {limits.FILE_BYTES >> 20} MB")
        return file.read()


@contextmanager
def writing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A file that replaces `path` in one step, once it is whole."""
    try:
        # Renaming over a file would get round its write protection.
        if path.exists() and not os.access(path, os.W_OK):
            raise BipcatError(f"{path}: cannot be written: the file is read-only")
        with replacing(path, private=private) as file:
            yield file
    except OSError as error:
        raise BipcatError(f"{path}: cannot be written: {error.strerror}") from None


def write(path: Path, data: bytes, *, private: bool = False) -> None:
    with writing(path, private=private) as file:
        file.write(data)


def digest(data: bytes | str) -> str:
    data = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(data).hexdigest()[:16]


def check_suffix(path: Path, suffixes: tuple[str, ...], kind: str) -> None:
    if path.suffix.lower() not in suffixes:
        raise InvalidInput(f"{path}: not a kind of {kind} that BipCAT knows ({', '.join(suffixes)})")
