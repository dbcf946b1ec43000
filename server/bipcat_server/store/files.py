"""A folder of safetensors files as a mapping, so that a scratch profile can use a dict in its place."""

from collections.abc import Callable, Iterator, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bipcat.files import replacing

Key = TypeVar("Key")


class Files(MutableMapping[Key, bytes]):
    """Each file is written whole or not at all."""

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
