"""`bipcat associate`: puts the editor in the desktop's menu and among the programs that open jobs."""

import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from bipcat import BipcatError

_OWN_TYPES = {
    ".sdlxliff": ("application/x-sdlxliff+xml", "application/xliff+xml", "Trados bilingual file"),
    ".mqxliff": ("application/x-mqxliff+xml", "application/xliff+xml", "memoQ bilingual file"),
    ".mxliff": ("application/x-mxliff+xml", "application/xliff+xml", "Phrase bilingual file"),
    ".sdlppx": ("application/x-sdlppx", "application/zip", "Trados project package"),
    ".sdlrpx": ("application/x-sdlrpx", "application/zip", "Trados return package"),
    ".mqxlz": ("application/x-mqxlz", "application/zip", "memoQ bilingual package"),
}
"""The kinds of job that Linux desktops do not know: each one's type, its parent type and its name."""
_KNOWN_TYPES = ("application/xliff+xml", "text/x-gettext-translation", "text/x-gettext-translation-template")


def associate(remove: Annotated[bool, typer.Option("--remove", help="Undo it.")] = False) -> None:
    """Offer BipCAT in the desktop's menu, and for bilingual files.

    It is for this user only, and a program that was chosen to open such files stays so.
    """
    if sys.platform == "darwin":
        raise BipcatError("macOS does this itself once BipCAT.app is in the Applications folder")
    if sys.platform == "win32":
        _tell_windows(remove)
    else:
        _tell_freedesktop(remove)
    print("Removed BipCAT from the desktop" if remove else "BipCAT is now offered for bilingual files")


def _command() -> list[str]:
    """On Windows, the program that opens no console."""
    program, frozen = Path(sys.executable), getattr(sys, "frozen", False)
    if sys.platform == "win32":
        program = program.with_name("bipcat-editor.exe" if frozen else "pythonw.exe")
    return [str(program), *([] if frozen else ["-P", "-m", "bipcat_desktop"]), "edit", "--no-terminal"]


def _quoted(argument: str) -> str:
    """A desktop entry escapes twice: as a command's argument, and then as a value."""
    escaped = "".join(f"\\{char}" if char in '"`$\\' else char for char in argument)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%").replace("\n", "\\n") + '"'


def _tell_freedesktop(remove: bool) -> None:
    share = platformdirs.user_data_path()
    types = [*_KNOWN_TYPES, *(name for name, _, _ in _OWN_TYPES.values())]
    definitions = "".join(
        f'<mime-type type="{name}"><comment>{comment}</comment><sub-class-of type="{parent}"/>'
        f'<glob pattern="*{suffix}"/></mime-type>\n'
        for suffix, (name, parent, comment) in _OWN_TYPES.items()
    )
    texts = {
        "applications/bipcat.desktop": (
            "[Desktop Entry]\nType=Application\nName=BipCAT\nComment=Translate with a private model that learns\n"
            f"Exec={' '.join(map(_quoted, _command()))} %f\nIcon=bipcat\nStartupWMClass=BipCAT\n"
            f"Categories=Office;\nMimeType={';'.join(types)};\n"
        ),
        "mime/packages/bipcat.xml": (
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">\n{definitions}</mime-info>\n'
        ),
        "icons/hicolor/scalable/apps/bipcat.svg": (
            files("bipcat_desktop").joinpath("editor/view/bipcat.svg").read_text("utf-8")
        ),
    }
    for name, text in texts.items():
        if remove:
            (share / name).unlink(missing_ok=True)
        else:
            (share / name).parent.mkdir(parents=True, exist_ok=True)
            (share / name).write_text(text, "utf-8")
    for tool, folder in (("update-mime-database", "mime"), ("update-desktop-database", "applications")):
        if shutil.which(tool) and (share / folder).exists():
            subprocess.run([tool, share / folder], capture_output=True)


def _tell_windows(remove: bool) -> None:
    if sys.platform != "win32":  # for the type checker
        return
    import winreg

    from bipcat_desktop.documents.formats import BILINGUAL_SUFFIXES

    kind, command = "BipCAT.Job", _command()
    own_keys = {
        rf"{kind}\shell\open\command": f'{subprocess.list2cmdline(command)} "%1"',
        rf"{kind}\shell\open": "",
        rf"{kind}\shell": "",
        rf"{kind}\DefaultIcon": f'"{command[0]}",0',
        kind: "Translation job",
    }
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, r"Software\Classes") as classes:
        for name, value in own_keys.items():
            if remove:
                with suppress(FileNotFoundError):
                    winreg.DeleteKey(classes, name)
            else:
                winreg.SetValue(classes, name, winreg.REG_SZ, value)
        for suffix in BILINGUAL_SUFFIXES:
            with winreg.CreateKey(classes, rf"{suffix}\OpenWithProgids") as key, suppress(FileNotFoundError):
                if remove:
                    winreg.DeleteValue(key, kind)
                else:
                    winreg.SetValueEx(key, kind, 0, winreg.REG_SZ, "")
