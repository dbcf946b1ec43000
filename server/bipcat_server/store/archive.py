"""A profile as one file: a ZIP of its log, its retrained adapters and its last checkpoint. Reading one runs no code."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

from bipcat import Conflict, InvalidInput
from bipcat_server.store import profiles, soundness
from bipcat_server.store.checkpoints import Checkpoints
from bipcat_server.store.log import Entry, Identity, Log

FORMAT = 2
MOST_BYTES = 4 << 30
"""Packed or unpacked. A profile of 100,000 segments is about 100 MB."""

_ADAPTER = "adapters/{}.safetensors"
_LINE_BYTES = 16 << 20
_CHECKPOINT_BYTES = 512 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError)


def write(file: IO[bytes], log: Log, checkpoint: tuple[int, bytes] | None) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        manifest = {
            "format": FORMAT,
            "profile": log.identity.dump(),
            "checkpoint": checkpoint and checkpoint[0],
        }
        archive.writestr("manifest.json", json.dumps(manifest))
        with archive.open("events.jsonl", "w", force_zip64=True) as lines:
            for row in log.rows():
                lines.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
        for number in _adoptions(log):
            archive.writestr(_ADAPTER.format(number), log.adapter(number), zipfile.ZIP_STORED)
        if checkpoint:
            archive.writestr("checkpoint.safetensors", checkpoint[1], zipfile.ZIP_STORED)


def read(path: Path, name: str, admit: Callable[[Identity], None]) -> str:
    """Makes a new profile, unless `admit` raises. Returns its name: the exported one unless another is given."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InvalidInput(f"the file unpacks to more than {MOST_BYTES >> 30} GB")
            manifest = json.loads(_member(archive, "manifest.json", _LINE_BYTES))
            if manifest["format"] > FORMAT:
                raise Conflict(f"the file is of format {manifest['format']}, from a newer BipCAT")
            identity = Identity.load(manifest["profile"])
            identity = replace(identity, name=name or identity.name.lstrip(profiles.SCRATCH_MARK))
            if not soundness.sound_identity(identity):
                raise ValueError
            admit(identity)
            with profiles.creating(identity.name) as folder:
                _unpack(archive, manifest, identity, folder)
            return identity.name
    except (*_DAMAGE, OverflowError, RuntimeError):  # the last for a password, or nesting without end
        raise InvalidInput("the file is not an exported profile, or is damaged") from None


def _adoptions(log: Log) -> list[int]:
    return [header.id for header in log.headers() if header.kind == "adoption"]


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if archive.getinfo(name).file_size > most:
        raise ValueError(name)
    with archive.open(name) as file:
        return file.read(most)


def _unpack(archive: zipfile.ZipFile, manifest: dict[str, Any], identity: Identity, folder: Path) -> None:
    with closing(Log(folder / profiles.LOG, identity)) as log, archive.open("events.jsonl") as lines:
        entries = _entries(lines)
        while page := list(islice(entries, 1000)):
            log.write(page)
        for number in _adoptions(log):
            log.write([], [(number, _member(archive, _ADAPTER.format(number), _CHECKPOINT_BYTES))])
        if version := manifest["checkpoint"]:
            if type(version) is not int or not 0 < version <= log.last():
                raise ValueError(version)
            data = _member(archive, "checkpoint.safetensors", _CHECKPOINT_BYTES)
            Checkpoints(folder / profiles.CHECKPOINTS).files[version] = data


def _entries(lines: IO[bytes]) -> Iterator[Entry]:
    previous, sent = 0, set()
    while line := lines.readline(_LINE_BYTES):
        entry = Entry.of(json.loads(line))
        if not soundness.sound_entry(entry, previous) or entry.feedback_id in sent:
            raise ValueError(previous)
        if entry.feedback_id is not None:
            sent.add(entry.feedback_id)
        previous = entry.id
        yield entry
