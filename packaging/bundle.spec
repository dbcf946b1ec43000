# PyInstaller's recipe for the desktop bundle. `python packaging/run.py bundle` runs it.

import sys
from importlib.metadata import version
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from bipcat_desktop.documents.formats import BILINGUAL_SUFFIXES, SUFFIXES
from bipcat_desktop.editor.view.theme import LOGO

HERE = Path(SPECPATH)
PACKAGES = ("bipcat", "bipcat_server", "bipcat_desktop")
HIDING = ("chardet", "hunspell", "sacrebleu.tokenizers")
"""These import by name or from compiled code, which PyInstaller cannot follow."""
UNWANTED_MODULES = [
    "readline",  # GPL
    "tkinter",
    # The test tools, which libraries import if they can.
    *("ctranslate2", "hypothesis", "mypy", "pytest", "transformers"),
]
UNWANTED_FILES = ("torch/include/", "torch/test/", "torch/bin/test_", "torch/bin/protoc", "direct_url.json")


def icon():
    """Linux takes the drawing itself, through `bipcat associate`."""
    if not (suffix := {"win32": "ico", "darwin": "icns"}.get(sys.platform)):
        return None
    reader, path = QImageReader(str(LOGO)), str(Path(workpath) / f"bipcat.{suffix}")
    reader.setScaledSize(QSize(256, 256))
    if not reader.read().save(path):
        sys.exit(f"error: Qt could not write {path}")
    return path


def wanted(entries):
    return [entry for entry in entries if not any(part in Path(entry[0]).as_posix() for part in UNWANTED_FILES)]


analysis = Analysis(
    [str(HERE / "entry.py")],
    pathex=[str(HERE.parent / folder) for folder in ("protos", "server", "desktop")],
    hiddenimports=[name for package in HIDING for name in collect_submodules(package)],
    binaries=collect_dynamic_libs("hunspell", search_patterns=["*.dll", "*.dylib", "lib*.so*"]),
    datas=[
        *(entry for package in (*PACKAGES, "chardet", "sacremoses") for entry in collect_data_files(package)),
        *copy_metadata("bipcat", recursive=True),  # every library's version and licence
    ],
    excludes=UNWANTED_MODULES,
    noarchive=True,  # so the programs share one copy of the modules
)
modules, picture = PYZ(analysis.pure), icon()
programs = {"bipcat": True, "bipcat-server": True} | ({} if sys.platform == "linux" else {"bipcat-editor": False})
executables = [
    EXE(modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=picture, upx=False)
    for name, console in sorted(programs.items(), key=lambda program: program[1])  # an app starts its first
]
folder = COLLECT(*executables, wanted(analysis.binaries), wanted(analysis.datas), name="BipCAT", upx=False)

if sys.platform == "darwin":
    kinds = [
        {
            "CFBundleTypeName": f"{suffix[1:].upper()} job",
            "CFBundleTypeExtensions": [suffix[1:]],
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Default" if suffix in BILINGUAL_SUFFIXES else "Alternate",
        }
        for suffix in SUFFIXES
    ]
    plist = {"CFBundleDocumentTypes": kinds, "CFBundleExecutable": "bipcat-editor", "LSBackgroundOnly": False}
    BUNDLE(folder, name="BipCAT.app", icon=picture, version=version("bipcat"), info_plist=plist)
