"""Learned state at a few points of the log, so that a restart or a change of the past relearns little."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from bipcat.files import replacing

Arrays = dict[str, NDArray[Any]]
Key = TypeVar("Key")

FORMAT = 2
"""A checkpoint of any other format is dropped, and the state is learned again from the log."""


class Files(MutableMapping[Key, bytes]):
    """A folder of safetensors files, each written whole or not at all."""

    def __init__(self, path: Path, key: Callable[[str], Key]) -> None:
        self._path, self._key = path, key

    def __getitem__(self, name: Key) -> bytes:
        return self._file(name).read_bytes()

    def __setitem__(self, name: Key, data: bytes) -> None:
        with replacing(self._file(name), private=True) as file:
            file.write(data)

    def __delitem__(self, name: Key) -> None:
        self._file(name).unlink()

    def __contains__(self, name: object) -> bool:
        return self._file(name).exists()

    def __iter__(self) -> Iterator[Key]:
        for path in list(self._path.glob("*.safetensors")):
            with suppress(ValueError):
                yield self._key(path.stem)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _file(self, name: object) -> Path:
        return self._path / f"{name}.safetensors"


def _seal(arrays: Mapping[str, NDArray[Any]], past: str) -> NDArray[np.uint8]:
    """Holds only for these arrays, in this format, learned from this past."""
    digest = hashlib.sha256(f"{FORMAT} {past}".encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].data)
    return np.frombuffer(digest.digest(), np.uint8)


class Checkpoints:
    def __init__(self, folder: Path | None) -> None:
        """With no folder they are kept in memory."""
        self.files: MutableMapping[int, bytes] = Files(folder, int) if folder else {}
        if folder:
            folder.mkdir(mode=0o700, exist_ok=True)
            for unfinished in folder.glob(".*.part"):
                unfinished.unlink()

    def save(self, version: int, arrays: Arrays, past: str) -> None:
        """Older checkpoints are thinned out, to about one for each fourfold distance from this one."""
        self.files[version] = safetensors.numpy.save(arrays | {"seal": _seal(arrays, past)})
        bands = set()
        for older in sorted(number for number in self.files if number < version):
            if (band := ((version - older) // 32).bit_length() // 2) in bands:
                del self.files[older]
            bands.add(band)

    def latest(
        self, past: Callable[[int], str], fits: Callable[[int, Arrays], bool] = lambda *_: True
    ) -> Arrays | None:
        """The newest that is whole and was learned from the log as it now stands. Newer ones are dropped."""
        for version in sorted(self.files, reverse=True):
            with suppress(safetensors.SafetensorError, LookupError, ValueError, TypeError, OSError):
                arrays = safetensors.numpy.load(self.files[version])
                if np.array_equal(arrays.pop("seal"), _seal(arrays, past(version))) and fits(version, arrays):
                    return arrays
            del self.files[version]
        return None

    def digest(self) -> str:
        """Of the newest checkpoint."""
        return hashlib.sha256(self.files[max(self.files)] if self.files else b"").hexdigest()

    def drop_from(self, version: int) -> None:
        for number in [number for number in self.files if number >= version]:
            del self.files[number]
