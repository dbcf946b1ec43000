"""A profile as one file: a ZIP of its log as JSON lines and its last checkpoint. Reading one runs no code from it."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO, Any

from bipcat import Conflict, InvalidInput, languages, wire
from bipcat_server.store import events, profiles
from bipcat_server.store.checkpoints import Checkpoints
from bipcat_server.store.events import Feedback, Rating
from bipcat_server.store.log import FORGOTTEN, Entry, Identity, Log

FORMAT = 1
MOST_BYTES = 4 << 30
"""Packed or unpacked. A profile of 100,000 segments is about 100 MB."""


def write(file: IO[bytes], log: Log, checkpoint: tuple[int, bytes] | None) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        manifest = {
            "format": FORMAT,
            "profile": log.identity.dump(),
            "checkpoint": checkpoint and checkpoint[0],
        }
        archive.writestr("manifest.json", json.dumps(manifest))
        with archive.open("events.jsonl", "w", force_zip64=True) as lines:
            for number, time, feedback_id, event in log.entries():
                kind, body = (events.kind_of(event), events.dump(event)) if event else (FORGOTTEN, "")
                lines.write(
                    json.dumps([number, time, feedback_id, kind, body], ensure_ascii=False).encode() + b"\n"
                )
        if checkpoint:
            archive.writestr("checkpoint.safetensors", checkpoint[1], zipfile.ZIP_STORED)


def read(path: Path, name: str) -> str:
    """Makes a new profile and returns its name, which is the exported one unless another is given."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InvalidInput(f"the file unpacks to more than {MOST_BYTES >> 30} GB")
            manifest = json.loads(archive.read("manifest.json"))
            if manifest["format"] > FORMAT:
                raise Conflict(f"the file is of format {manifest['format']}, from a newer BipCAT")
            identity = Identity.load(manifest["profile"])
            identity = replace(identity, name=name or identity.name.lstrip(profiles.SCRATCH_MARK))
            languages.normalise(identity.source_language), languages.normalise(identity.target_language)
            with profiles.creating(identity.name) as folder:
                _unpack(archive, manifest, identity, folder)
            return identity.name
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, AttributeError):
        raise InvalidInput("the file is not an exported profile, or is damaged") from None


def _unpack(archive: zipfile.ZipFile, manifest: dict[str, Any], identity: Identity, folder: Path) -> None:
    with closing(Log(folder / profiles.LOG, identity)) as log, archive.open("events.jsonl") as lines:
        entries = _entries(lines)
        while page := list(islice(entries, 5000)):
            log.write(page)
    if version := manifest["checkpoint"]:
        Checkpoints(folder / profiles.CHECKPOINTS).files[int(version)] = archive.read(
            "checkpoint.safetensors"
        )


def _entries(lines: IO[bytes]) -> Iterator[Entry]:
    for line in lines:
        number, time, feedback_id, kind, body = json.loads(line)
        event = None if kind == FORGOTTEN else events.load(kind, body)
        if isinstance(event, Feedback):
            wire.check_size(event.source, "source")
        if not math.isfinite(time) or (isinstance(event, Rating) and not 0 <= event.reward <= 1):
            raise ValueError(number)
        yield Entry(int(number), time, feedback_id, event)
