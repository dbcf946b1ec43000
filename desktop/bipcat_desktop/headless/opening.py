"""How every command gets from its options to a profile, and what it checks before long work."""

import os
from contextlib import ExitStack
from pathlib import Path

from bipcat import Download, InvalidInput, NotFound, Profile, Server
from bipcat.command import Advance, note, progress


def known_languages(
    server: Server, profile: str | None, source: str | None, target: str | None
) -> tuple[str | None, str | None]:
    """The languages given, and for those not given the profile's, if it exists."""
    if profile is None or (source and target):
        return source, target
    try:
        stored = server.stored_profile(profile)
    except NotFound:
        return source, target
    return source or stored.source_language, target or stored.target_language


def require_languages(source: str | None, target: str | None, profile: str | None) -> tuple[str, str]:
    if source and target:
        return source, target
    options = " and ".join(option for option, tag in (("--from", source), ("--to", target)) if not tag)
    cause = "the languages are not known" if profile is None else f"there is no profile {profile!r} yet"
    raise InvalidInput(f"{cause}: give {options}, as in --from en --to fr")


def open_profile(server: Server, name: str | None, source: str, target: str, model: str | None) -> Profile:
    """The named profile or a scratch one. A download shows its progress and the model's licence."""
    bars: dict[str, tuple[Advance, int]] = {}
    with ExitStack() as shown:

        def show(download: Download) -> None:
            if download.model not in bars:
                shown.close()
                note(f"Downloading {download.model} ({download.total_bytes / 1e6:.0f} MB)")
                bars[download.model] = shown.enter_context(progress("MB", download.total_bytes // 10**6)), 0
            advance, before = bars[download.model]
            advance(download.done_bytes // 10**6 - before)
            bars[download.model] = advance, download.done_bytes // 10**6

        profile = server.profile(name, source, target, model=model, progress=show)
    if bars:
        note(f"{profile.model.name} is under the licence {profile.model.licence}")
    return profile


def require_writable(output: Path, *inputs: Path | None) -> None:
    """Fails now, not after the work, if `output` cannot be written or is one of the inputs."""
    if output.exists() and not output.is_file():
        raise InvalidInput(f"{output} is a folder or a device: name a file")
    if not output.parent.is_dir():
        raise NotFound(f"{output} cannot be written: there is no folder {output.parent}")
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InvalidInput(f"{output} cannot be written: permission denied")
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise InvalidInput(f"{output} is an original, which is never overwritten: choose another name")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
