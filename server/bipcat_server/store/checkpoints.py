"""Learned state at a few points of the log, so that a restart or a change of the past relearns little."""

import hashlib
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from bipcat_server.store.files import Files

Arrays = dict[str, NDArray[Any]]

FORMAT = 2
"""A checkpoint of any other format is dropped, and the state is learned again from the log."""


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
        self,
        past: Callable[[int], str],
        fits: Callable[[int, Arrays], bool] = lambda *_: True,
        until: float = inf,
    ) -> Arrays | None:
        """The newest that is whole, was learned from the log as it stands, and goes no further than an event.

        Those that fail the first two are dropped on the way.
        """
        for version in sorted((number for number in self.files if number <= until), reverse=True):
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
