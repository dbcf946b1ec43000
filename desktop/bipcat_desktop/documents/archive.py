"""ZIP files, read and rewritten in memory. No member is ever unpacked to disk, so its name cannot do harm."""

import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bipcat import InvalidInput
from bipcat_desktop.documents import limits


class Archive:
    def __init__(self, data: bytes, path: Path) -> None:
        self._data, self._path = data, path
        self._read: dict[str, int] = {}
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise InvalidInput(f"{path}: protected by a password, or in Word's old .doc format")
        with self._opened() as archive:
            members = archive.infolist()
        self.names = [member.filename for member in members]
        if len(members) > limits.MEMBERS:
            raise InvalidInput(f"{path}: holds more than the limit of {limits.MEMBERS:,} files")
        if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
            raise InvalidInput(f"{path}: unpacks to more than the limit of {limits.UNPACKED_BYTES >> 20} MB")
        if len(set(self.names)) < len(members):
            raise InvalidInput(f"{path}: holds two files of the same name")
        if any(member.flag_bits & 1 for member in members):
            raise InvalidInput(f"{path}: protected by a password")
        # Found now, damage costs nothing; found on saving, it would strand the translator's work.
        with self._opened() as archive:
            if damaged := archive.testzip():
                raise InvalidInput(f"{self.place(damaged)}: damaged")

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(io.BytesIO(self._data)) as archive:
                yield archive
        except (
            zipfile.BadZipFile,
            zlib.error,
            lzma.LZMAError,
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise InvalidInput(f"{self._path}: damaged, cut short or not a ZIP archive: {error}") from None

    def place(self, name: str) -> Path:
        """What to call a member in messages."""
        return Path(f"{self._path}/{name}")

    def read(self, names: list[str]) -> dict[str, bytes]:
        with self._opened() as archive:
            for name in set(names).difference(self.names):
                raise InvalidInput(f"{self._path}: {name} is missing")
            self._read |= {name: archive.getinfo(name).file_size for name in names}
            if sum(self._read.values()) > limits.FILE_BYTES:
                raise InvalidInput(
                    f"{self._path}: its text unpacks past the limit of {limits.FILE_BYTES >> 20} MB"
                )
            return {name: archive.read(name) for name in names}

    def replaced(self, members: Mapping[str, bytes]) -> bytes:
        """The archive with new contents for some members. Order, dates and compression stay."""
        if not members:
            return self._data
        result = io.BytesIO()
        with self._opened() as old, zipfile.ZipFile(result, "w") as new:
            new.comment = old.comment
            for member in old.infolist():
                copy = zipfile.ZipInfo(member.filename, member.date_time)
                for field in ("compress_type", "comment", "create_system", "external_attr", "file_size"):
                    setattr(copy, field, getattr(member, field))
                if member.filename in members:
                    new.writestr(copy, members[member.filename])
                else:
                    with old.open(member) as source, new.open(copy, "w") as target:
                        shutil.copyfileobj(source, target)
        return result.getvalue()
