"""Clients' files: one module a format, behind one `Document` and one `Segment` type."""

from bipcat_desktop.documents.codes import code_faults, mend_codes
from bipcat_desktop.documents.document import Document, Segment, State
from bipcat_desktop.documents.formats import SUFFIXES, check_same_kind, open_document
from bipcat_desktop.documents.resources import (
    GLOSSARY_SUFFIXES,
    MEMORY_SUFFIXES,
    read_glossary,
    read_memory,
    write_glossary,
    write_tmx,
)

__all__ = [
    "GLOSSARY_SUFFIXES",
    "MEMORY_SUFFIXES",
    "SUFFIXES",
    "Document",
    "Segment",
    "State",
    "check_same_kind",
    "code_faults",
    "mend_codes",
    "open_document",
    "read_glossary",
    "read_memory",
    "write_glossary",
    "write_tmx",
]
