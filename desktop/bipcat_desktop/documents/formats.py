"""Which module reads which file. A format's module and libraries are imported when it is first needed."""

import gc
from pathlib import Path

from bipcat import InvalidInput
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Document


def _xliff(path: Path, data: bytes) -> Document:
    """The dialect is told by its namespace, since tools give any of them any of the suffixes."""
    from bipcat_desktop.documents import markup, mqxliff, mxliff, sdlxliff, xliff1, xliff2

    xml = markup.XmlFile(data, path)
    if markup.local(xml.root) != "xliff":
        raise InvalidInput(f"{path}: not XLIFF: its outermost element is <{markup.local(xml.root)}>")
    if xml.root.find(markup.namespace(xml.root) + "file") is None:
        raise InvalidInput(f"{path}, line {xml.root.sourceline}: <xliff> holds no <file>")
    if xml.root.get("version", "").startswith("2") or ":document:2." in markup.namespace(xml.root):
        return xliff2.Xliff2(path, data, xml)
    dialects = {mqxliff.NAMESPACE: mqxliff.MqXliff, mxliff.NAMESPACE: mxliff.MXliff}
    if sdlxliff.is_from_trados(xml.root):
        return sdlxliff.SdlXliff(path, data, xml)
    dialect = next((dialects[uri] for uri in xml.root.nsmap.values() if uri in dialects), xliff1.Xliff1)
    return dialect(path, data, xml)


def _package(path: Path, data: bytes) -> Document:
    from bipcat_desktop.documents.package import Package

    return Package(path, data, _xliff)


def _po(path: Path, data: bytes) -> Document:
    from bipcat_desktop.documents.po import Po

    return Po(path, data)


def _docx(path: Path, data: bytes) -> Document:
    from bipcat_desktop.documents.docx import Docx

    return Docx(path, data)


def _text(path: Path, data: bytes) -> Document:
    from bipcat_desktop.documents.text import Text

    return Text(path, data)


_READERS = {
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), _xliff),
    **dict.fromkeys((".sdlppx", ".sdlrpx", ".mqxlz"), _package),
    **dict.fromkeys((".po", ".pot"), _po),
    ".docx": _docx,
    ".txt": _text,
}
SUFFIXES = tuple(_READERS)
BILINGUAL_SUFFIXES = tuple(suffix for suffix, read in _READERS.items() if read not in (_docx, _text))


def check_same_kind(job: Path, copy: Path) -> None:
    """Nothing is converted, so a copy must not be named as another format."""
    read = _READERS.get(job.suffix.lower())
    if _READERS.get(copy.suffix.lower(), read) is not read:
        raise InvalidInput(f"{copy}: a job is written in its own format, so end the name with {job.suffix}")


def open_document(path: Path | str) -> Document:
    """The job in a file."""
    path = Path(path).absolute()
    disk.check_suffix(path, SUFFIXES, "job")
    # A large job is a million new objects and no garbage; searching them for cycles doubles the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return _READERS[path.suffix.lower()](path, disk.read(path))
    except RecursionError:
        raise InvalidInput(f"{path}: its parts are nested too deeply") from None
    finally:
        if collecting:
            # This moves them to the oldest generation unsearched.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
