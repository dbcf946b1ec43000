"""The network's passes over a batch of entries, with the same frozen products as online learning."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bipcat_server.learning.reading import Reader
from bipcat_server.learning.state import State, adapter_layout
from bipcat_server.learning.vectors import Vector
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.network import aligning_layer
from bipcat_server.retraining import objectives
from bipcat_server.retraining.entries import Entry
from bipcat_server.store.checkpoints import Arrays

# As for the learner, whose replays must be the same to the bit. More cores are used by more processes.
torch.set_num_threads(1)

CANDIDATES = 16
_CPU_TOKENS, _GPU_TOKENS = 256, 2000


def figures(entry: Entry, scores: Tensor) -> Tensor:
    """ρ, the direct estimate, the anchor and the mean log-probability, from the candidates' scores [T, K]."""
    logged, frozen, worths = (
        torch.from_numpy(array).to(scores.device) for array in (entry.logged, entry.frozen, entry.worths)
    )
    # The rest of the vocabulary keeps the share that it had, so it need not be scored.
    new = scores.log_softmax(dim=-1) + frozen.logsumexp(dim=-1, keepdim=True)
    rho = objectives.rho(new[:, 0], logged, entry.sampled)
    return torch.stack(
        [rho, objectives.direct(new, worths), objectives.anchor(new, frozen), new[:, 0].mean()]
    )


class Passes:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._network = network = reader.network
        # The output layer is affine, and reading its rows off lets a step score the candidates alone.
        width = network.shape.width
        with torch.no_grad():
            probed = network.logits(torch.eye(width + 1, width, device=network.device))
        self._bias, self._rows = probed[-1].clone(), (probed[:-1] - probed[-1]).T.contiguous()

    def batches(self, entries: Sequence[Entry]) -> list[slice]:
        """Even cuts, each small enough for one pass."""
        padded = len(entries) * max(max(len(entry.source), len(entry.inputs)) for entry in entries)
        most = _GPU_TOKENS if self._network.device.type == "cuda" else _CPU_TOKENS
        count = min(-(-padded // most), len(entries))
        return [slice(len(entries) * n // count, len(entries) * (n + 1) // count) for n in range(count)]

    def vector(self, arrays: Arrays) -> Vector:
        """The adapter among these arrays, opened to autograd."""
        shape = self._network.shape
        return Vector(State(shape, 0, arrays), "adapter", adapter_layout(shape), self._network.device)

    @torch.no_grad()
    def see(self, adapter: Floats, batch: Sequence[Entry]) -> list[Entry]:
        """The entries with `frozen` and `aligned` under this adapter, and with candidates if they had none."""
        self.reader.pause()
        states, attention = self._read(self.vector({"adapter": adapter}), batch)
        self.reader.pause()
        sizes, seen = [len(entry.places) for entry in batch], []
        everything = self._network.logits(states).split(sizes)
        for entry, own, logits, weights in zip(
            batch, states.split(sizes), everything, attention, strict=True
        ):
            self.reader.pause()
            candidates = self._candidates(entry, logits)
            scores = self._scores(own, candidates)
            frozen = scores - logits.scatter_(1, candidates, scores).logsumexp(dim=-1, keepdim=True)
            seen.append(
                entry._replace(
                    candidates=candidates.numpy(force=True),
                    frozen=frozen.numpy(force=True),
                    aligned=self._aligned(entry, weights),
                )
            )
        return seen

    def climb(self, adapter: Floats, batch: Sequence[Entry], slopes: Floats) -> tuple[Floats, Floats]:
        """The gradient of the entries' figures, summed with these weights [n, 4]; and the figures."""
        vector, network = self.vector({"adapter": adapter}), self._network
        with self.reader.yielding():
            states, _ = self._read(vector, batch)
            candidates = network.tensor(np.concatenate([entry.candidates for entry in batch]))
            scores = self._scores(states, candidates).split([len(entry.places) for entry in batch])
            found = torch.stack(list(map(figures, batch, scores)))
            (gradient,) = torch.autograd.grad(found, vector.flat, network.tensor(slopes))
        return gradient.numpy(force=True), found.numpy(force=True)

    def _read(self, adapter: Vector, batch: Sequence[Entry]) -> tuple[Tensor, Tensor]:
        """The states [ΣT, width] before the entries' tokens, and the attention [B, n, S]."""
        decoded = self._network.forward(
            [e.source.tolist() for e in batch], [e.inputs.tolist() for e in batch], adapter.parts
        )
        rows = np.repeat(np.arange(len(batch)), [len(entry.places) for entry in batch])
        states = decoded.states[rows, np.concatenate([entry.places for entry in batch])]
        return states, decoded.attention[aligning_layer(self._network.shape)].detach().mean(dim=1)

    def _candidates(self, entry: Entry, logits: Tensor) -> Tensor:
        if len(entry.candidates):
            return self._network.tensor(entry.candidates)
        logged = self._network.tensor(entry.tokens)[:, None]
        return logits.scatter_(1, logged, torch.inf).topk(CANDIDATES).indices

    def _scores(self, states: Tensor, candidates: Tensor) -> Tensor:
        return (self._rows[candidates] @ states[:, :, None])[:, :, 0] + self._bias[candidates]

    def _aligned(self, entry: Entry, attention: Tensor) -> Ids:
        """The instruction and the end token draw much attention, and translate nothing."""
        first = len(self.reader.direction.instruction)
        words = entry.source[first:-1] if len(entry.source) > first + 1 else entry.source[-1:]
        places: Ids = attention[entry.places, first : first + len(words)].argmax(dim=-1).numpy(force=True)
        return words[places]
