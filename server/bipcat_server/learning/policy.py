"""A profile's side of decoding: its adapter, and its memory through its gate."""

from collections.abc import Sequence
from dataclasses import dataclass

from bipcat_server.decoding.policy import Part, Reviser
from bipcat_server.learning.gate import Mixer
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.state import State
from bipcat_server.models.network import Adapter


@dataclass(frozen=True)
class Learned:
    """Two that are equal give the same suggestions."""

    state: State
    memory: Memory
    confirmed: int
    """The last confirmation in the memory."""

    @property
    def adapter(self) -> Adapter:
        return self.state.adapter

    def revisers(self, part: Part) -> Sequence[Reviser]:
        neighbourhood = self.memory.neighbourhood(part) if self.confirmed else None
        return [Mixer(self.state.gate, neighbourhood)] if neighbourhood else []
