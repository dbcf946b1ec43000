"""Failures that a user can understand and act on. Each message is one line that names the cause."""


class BipcatError(Exception):
    """The base of every expected failure."""


class InvalidInput(BipcatError):
    """A file, an argument or a request is malformed or past a limit."""


class NotFound(BipcatError):
    """A file, a profile, a model or a suggestion is not there."""


class Conflict(BipcatError):
    """The request is sound, but clashes with how things stand."""


class Unauthorised(BipcatError):
    """The server did not accept the token."""


class ServerUnavailable(BipcatError):
    """The server cannot be reached or has gone. `bipcat.connect()` starts the local one again."""
