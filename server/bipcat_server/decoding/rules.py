"""What no translation may do, whatever the model prefers."""

from collections.abc import Sequence

from bipcat_server.decoding.policy import Part, Reviser
from bipcat_server.models.model import Direction


def longest_target(part: Part) -> int:
    """The most tokens that are generated for a part."""
    return 3 * len(part.tokens) + 10


def rules(direction: Direction, part: Part) -> Sequence[Reviser]:
    return ()
