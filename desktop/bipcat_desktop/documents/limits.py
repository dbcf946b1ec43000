"""Sizes past which a file is refused. All lie far above real jobs."""

FILE_BYTES = 1 << 30
"""Of a file that is read whole, and of all that is unpacked from one archive."""

MEMBERS = 50_000
"""Files in one archive."""

DEPTH = 200
"""Of elements within elements."""
