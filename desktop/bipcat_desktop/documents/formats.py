"""Which module reads which file."""

from pathlib import Path

from bipcat import InvalidInput
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Document

SUFFIXES = (".xlf", ".xliff", ".txt")


def open_document(path: Path | str) -> Document:
    """The job in a file. A format's module, and its libraries, are imported when it is first needed."""
    path = Path(path).absolute()
    data, suffix = disk.read(path), path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InvalidInput(f"{path}: not a kind of file that BipCAT translates ({', '.join(SUFFIXES)})")
    if suffix == ".txt":
        from bipcat_desktop.documents.text import Text

        return Text(path, data)
    from bipcat_desktop.documents.markup import XmlFile
    from bipcat_desktop.documents.xliff1 import Xliff1

    return Xliff1(path, data, XmlFile(data, path))
