"""BipCAT's contract and typed client. Start with `connect`."""

from bipcat.client import OpenSegment, Profile, Server, connect
from bipcat.content import Code, CodeKind, Content
from bipcat.errors import BipcatError, Conflict, InvalidInput, NotFound, ServerUnavailable, Unauthorised
from bipcat.values import (
    Download,
    Feedback,
    Mode,
    ModelInfo,
    Pair,
    ProfileInfo,
    Settings,
    Span,
    Suggestion,
    Term,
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
    "InvalidInput",
    "Mode",
    "ModelInfo",
    "NotFound",
    "OpenSegment",
    "Pair",
    "Profile",
    "ProfileInfo",
    "Server",
    "ServerUnavailable",
    "Settings",
    "Span",
    "Suggestion",
    "Term",
    "Unauthorised",
    "Word",
    "connect",
]
