"""Finished work in a file, under the ids by which a profile replaces and forgets it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from bipcat import Content, Pair, Profile
from bipcat.command import progress
from bipcat.pairs import read_pairs

PAIR_SUFFIXES = (".tsv", ".tab", ".csv", ".txt")


def teach(profile: Profile, file: Path, pairs: list[Pair]) -> int:
    with progress(file.name, len(pairs)) as advance:
        return profile.learn(pairs, progress=advance)


def finished_pairs(path: Path, source: str, target: str) -> list[Pair]:
    """A file's finished work under its document id. Where a memory has a source twice, the last counts."""
    from bipcat_desktop.documents import read_memory

    if is_job(path):
        return list(read_memory(path, source, target))
    read = read_pairs if path.suffix.lower() in PAIR_SUFFIXES else read_memory
    return list({pair.segment_id: pair for pair in filed(read(path, source, target), file_id(path))}.values())


def filed(pairs: Iterable[Pair], document_id: str) -> Iterator[Pair]:
    """Pairs with no place in a job go by their source, so that a correction replaces what it corrects."""
    for source, target, *_ in pairs:
        yield Pair(
            source, target, document_id, hashlib.sha256(Content(source).text.encode()).hexdigest()[:16]
        )


def file_id(path: Path) -> str:
    """The document id of a pair file or a memory. These grow and change, so it stands for their place."""
    path = path.resolve()
    name = os.fsencode(path.name).decode(errors="replace")
    return f"{name}#{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"


def is_job(path: Path) -> bool:
    return path.suffix.lower() not in (".tmx", *PAIR_SUFFIXES)
