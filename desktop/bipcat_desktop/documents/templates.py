"""A gettext template serves every language, so it is translated in a PO file beside it."""

from itertools import count
from pathlib import Path

from bipcat import BipcatError
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Document
from bipcat_desktop.documents.formats import open_document


def is_template(document: Document) -> bool:
    """One that has translations is already somebody's work."""
    return document.path.suffix.lower() == ".pot" and not any(each.target for each in document.segments)


def catalogue_for(template: Document) -> Path:
    """`name.fr.po`, made if need be. One that is there with other messages or languages is left alone."""
    stem = f"{template.path.stem}.{template.target_language}"
    paths = (template.path.with_name(f"{stem}{f' ({n})' * (n > 1)}.po") for n in count(1))
    path = next(path for path in paths if not path.exists() or _translates(path, template))
    if not path.exists():
        disk.write(path, template.render())
    return path


def _translates(path: Path, template: Document) -> bool:
    try:
        other = open_document(path)
        other.set_languages(template.source_language, template.target_language)
    except BipcatError:
        return False
    return {each.source for each in other.segments} == {each.source for each in template.segments}
