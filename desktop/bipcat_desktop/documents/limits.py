"""Sizes past which a file is refused. All lie far above real jobs."""

FILE_BYTES = 512 << 20
"""Of a file that is read whole, and of all the XML that is read from one archive."""

UNPACKED_BYTES = 2048 << 20
"""Of everything in one archive."""

MEMBERS = 50_000
"""Files in one archive."""

DEPTH = 256
"""Of elements within elements."""

PLURAL_FORMS = 20
