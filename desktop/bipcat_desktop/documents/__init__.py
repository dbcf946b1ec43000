"""Clients' files: one module a format, behind one `Document` and one `Segment` type."""

from bipcat_desktop.documents.codes import code_faults, mend_codes
from bipcat_desktop.documents.document import Document, Segment, State
from bipcat_desktop.documents.formats import SUFFIXES, open_document

__all__ = ["SUFFIXES", "Document", "Segment", "State", "code_faults", "mend_codes", "open_document"]
