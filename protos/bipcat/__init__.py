"""BipCAT's contract and typed client. Start with `connect`."""

from bipcat.client import Profile, Server, connect
from bipcat.content import Code, CodeKind, Content
from bipcat.errors import BipcatError, Conflict, InvalidInput, NotFound, ServerUnavailable, Unauthorised
from bipcat.segment import OpenSegment
from bipcat.values import (
    Download,
    Feedback,
    Imported,
    Mode,
    ModelInfo,
    Pair,
    ProfileInfo,
    Retraining,
    Scale,
    Settings,
    Span,
    Suggestion,
    Term,
    Verdict,
    Word,
)

__all__ = [
    "BipcatError",
    "Code",
    "CodeKind",
    "Conflict",
    "Content",
    "Download",
    "Feedback",
    "Imported",
    "InvalidInput",
    "Mode",
    "ModelInfo",
    "NotFound",
    "OpenSegment",
    "Pair",
    "Profile",
    "ProfileInfo",
    "Retraining",
    "Scale",
    "Server",
    "ServerUnavailable",
    "Settings",
    "Span",
    "Suggestion",
    "Term",
    "Unauthorised",
    "Verdict",
    "Word",
    "connect",
]
