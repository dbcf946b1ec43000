"""Sets up `.venv` if need be, then runs, tests or bundles BipCAT. It needs only Python itself.

python packaging/run.py [ARGS]        runs `bipcat ARGS`
python packaging/run.py test [ARGS]   runs `pytest ARGS`
python packaging/run.py bundle        builds the desktop bundle in `dist`
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
RUN_PINS = ROOT / "packaging" / "pins.txt"
EXTRA_PINS = {extra: ROOT / "packaging" / f"{extra}-pins.txt" for extra in ("test", "bundle")}
BUILD_TOOLS = ["hatchling", "editables"]

CHECK_QT = """
from bipcat import BipcatError
from bipcat_desktop.headless.display import QT_LIBRARIES, require_libraries
try:
    require_libraries(QT_LIBRARIES)
except BipcatError as error:
    raise SystemExit(f"error: {error}")
"""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def make_environment() -> None:
    """Makes `.venv`, unless it is there with a Python and a pip that work."""
    if PYTHON.exists() and subprocess.run([PYTHON, "-m", "pip", "-V"], capture_output=True).returncode == 0:
        return
    try:
        import ensurepip  # noqa: F401  (Debian ships it apart)
    except ImportError:
        sys.exit(
            "error: Python's venv module is incomplete; install it with: sudo apt-get install python3-venv"
        )
    say(f"Making {VENV}")
    venv.create(VENV, clear=not PYTHON.exists(), with_pip=True, symlinks=os.name != "nt")


def install(pins: list[Path], *arguments: str) -> None:
    # The pins are constraints, so each platform takes only what it needs. They are named from the root
    # because pip mistakes some absolute paths for URLs.
    constraints = [f"--constraint={path.relative_to(ROOT).as_posix()}" for path in pins]
    command = [str(PYTHON), "-m", "pip", "install", "--disable-pip-version-check", *constraints, *arguments]
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit("error: pip could not finish (its reason is above); run this again to go on from there")


def set_up(extra: str | None) -> None:
    """Installs the project. A stamp, written last, says for which folder and versions that was done."""
    pins = [RUN_PINS, EXTRA_PINS[extra]] if extra else [RUN_PINS]
    if PYTHON.exists() and is_stamped(pins):
        return
    make_environment()
    say("Installing BipCAT's libraries. This takes a few minutes, once.")
    install(pins, *BUILD_TOOLS)
    install(pins, "--no-build-isolation", "--editable", f".[{extra}]" if extra else ".")
    for done in ([RUN_PINS], pins):
        stamp(done).write_text(digest(done))


def stamp(pins: list[Path]) -> Path:
    return VENV / f"{pins[-1].stem}.installed"


def digest(pins: list[Path]) -> str:
    inputs = [os.fsencode(ROOT), *(path.read_bytes() for path in (ROOT / "pyproject.toml", *pins))]
    return hashlib.sha256(b"\0".join(inputs)).hexdigest()


def is_stamped(pins: list[Path]) -> bool:
    return stamp(pins).exists() and stamp(pins).read_text() == digest(pins)


def become(command: list[str]) -> None:
    """Hands over to a command, with its signals and its exit status."""
    if os.name == "nt":  # where exec would return to the shell at once
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"error: BipCAT needs Python 3.11 or later, and this is {sys.version.split()[0]}")
    extra = next((word for word in arguments[:1] if word in EXTRA_PINS), None)
    set_up(extra)
    if not extra:
        become([str(SCRIPTS / "bipcat"), *arguments])
    elif subprocess.call([PYTHON, "-c", CHECK_QT]):
        sys.exit(1)
    else:
        os.chdir(ROOT)
        tool = ["pytest"] if extra == "test" else ["PyInstaller", "--noconfirm", "packaging/bundle.spec"]
        become([str(PYTHON), "-m", *tool, *arguments[1:]])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        say("error: interrupted")
        sys.exit(130)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
