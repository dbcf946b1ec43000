"""Writes the pin files from the versions in this environment. With --check, fails if one lacks a pin.

To move a library on: upgrade it in `.venv`, run the tests, then run this with `.venv`'s Python.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from run import BUILD_TOOLS, EXTRA_PINS, ROOT, RUN_PINS  # type: ignore[import-not-found]

HEADER = (
    "# Written by packaging/pins.py. pip takes these as constraints: each platform installs what it needs.\n"
)
PLATFORMS = [
    {"sys_platform": platform, "platform_system": system, "os_name": name, "python_version": python}
    | {"python_full_version": f"{python}.0"}
    for platform, system, name in (
        ("linux", "Linux", "posix"),
        ("darwin", "Darwin", "posix"),
        ("win32", "Windows", "nt"),
    )
    for python in ("3.11", "3.12", "3.13", "3.14")
]
GPU_LIBRARIES = ("nvidia-", "cuda-", "triton")
"""These come with torch's CUDA build only, which chooses their versions."""


def needed(requirements: Iterable[str]) -> set[str]:
    """The names of the requirements and of all that they need, on any platform."""
    seen: set[tuple[str, str]] = set()
    waiting = [(text, "") for text in requirements]
    while waiting:
        text, extra = waiting.pop()
        requirement = Requirement(text)
        name, marker = canonicalize_name(requirement.name), requirement.marker
        applies = not marker or any(marker.evaluate(platform | {"extra": extra}) for platform in PLATFORMS)
        for wanted in ("", *requirement.extras):
            if applies and (name, wanted) not in seen and not name.startswith(GPU_LIBRARIES):
                seen.add((name, wanted))
                if installed(name):
                    waiting += [(text, wanted) for text in metadata.requires(name) or ()]
    return {name for name, _ in seen}


def installed(name: str) -> str | None:
    try:
        return Version(metadata.version(name)).public  # without a build's label, such as +cpu
    except metadata.PackageNotFoundError:
        return None


def read(path: Path) -> dict[str, str]:
    lines = path.read_text().splitlines()
    return dict(line.split("==") for line in lines if line and not line.startswith("#"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing")
    check = parser.parse_args().check
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    to_run = needed([*project["dependencies"], *BUILD_TOOLS])
    files = {RUN_PINS: to_run} | {
        path: needed(project["optional-dependencies"][extra]) - to_run for extra, path in EXTRA_PINS.items()
    }
    old = {name: pin for path in files for name, pin in read(path).items()}
    lacking = []
    for path, names in files.items():
        # A tool that is not installed here keeps its pin, and those of all that it needs.
        if path != RUN_PINS and not check and not any(map(installed, names)):
            continue
        # What only other platforms install keeps the version that it was given by hand.
        pins = (
            read(path)
            if check
            else {name: pin for name in names if (pin := installed(name) or old.get(name))}
        )
        lacking += [f"{name} in {path.name}" for name in sorted(names - pins.keys())]
        if not check:
            path.write_text(HEADER + "".join(f"{name}=={pins[name]}\n" for name in sorted(pins)))
    if lacking:
        sys.exit(
            f"error: no pin for {', '.join(lacking)}; run packaging/pins.py, and add by hand what is not installed"
        )


if __name__ == "__main__":
    main()
