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
    """Two that are equal give the same suggestions.

    What suits one kind of text would harm another, so both adapter and memory count for less in an unfamiliar part.
    """

    state: State
    memory: Memory
    confirmed: int
    """The last confirmation in the memory."""

    def adapter(self, part: Part) -> Adapter:
        return self.state.adapter_for(part.text)

    def revisers(self, part: Part) -> Sequence[Reviser]:
        neighbourhood = self.memory.neighbourhood(part) if self.confirmed else None
        trust = 0.3 if self.memory.is_unfamiliar(part) else 1.0
        return [Mixer(self.state.gate, neighbourhood, trust)] if neighbourhood else []
