"""Sizes past which the server refuses a request. All lie far above real use."""

SEGMENT_CHARACTERS = 20_000
"""Of a source, a prefix or a target; a code counts as one."""

SEGMENT_CODES = 2_000
ID_CHARACTERS = 2_000
TERMS = 100_000
BATCH = 10_000
"""Sources or pairs in one call. The client divides longer lists."""

SCRATCH_PROFILES = 256
MESSAGE_BYTES = 64 << 20
