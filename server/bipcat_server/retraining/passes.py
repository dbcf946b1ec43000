"""The network's passes over entries. No result depends on which entries share a pass, but for rounding."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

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

# As for the learner, whose replays must be the same to the bit. More cores are used by more processes.
torch.set_num_threads(1)

CANDIDATES = 16
_CPU_TOKENS, _GPU_TOKENS = 600, 8000


class Seen(NamedTuple):
    """An entry's fields of the same names, under some adapter."""

    candidates: Ids
    frozen: Floats
    aligned: Ids


class Weighted(NamedTuple):
    """An entry, and the objective's slope in each of its figures."""

    entry: Entry
    slopes: Sequence[float]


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
        on_gpu = reader.network.device.type == "cuda"
        self._half = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if on_gpu
            else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        )
        self._network = network = reader.direction.model.eager("bfloat16") if self._half else reader.network
        self._tokens = _GPU_TOKENS if on_gpu else _CPU_TOKENS
        # The output layer is affine, and reading its rows off lets a step score the candidates alone.
        width = network.shape.width
        with torch.no_grad():
            probed = network.logits(torch.eye(width + 1, width, device=network.device))
        self._bias, self._rows = probed[-1].clone(), (probed[:-1] - probed[-1]).T.contiguous()
        self._rough = self._rows.bfloat16() if self._half else self._rows

    @torch.no_grad()
    def see(self, adapter: Floats, entries: Sequence[Entry]) -> list[Seen]:
        """Against the whole vocabulary. An entry that has its candidates keeps them."""
        parts, seen = self._opened(adapter).parts, []
        instruction = len(self.reader.direction.instruction)
        for batch in self._batches(entries):
            self.reader.pause()
            states, attention = self._read(parts, batch)
            sizes = [len(entry.places) for entry in batch]
            everything = self._everything(states, sizes)
            for entry, own, logits, weights in zip(
                batch, states.split(sizes), everything, attention, strict=True
            ):
                self.reader.pause()
                candidates = self._candidates(entry, logits)
                scores = self._scores(own, candidates)
                frozen = scores - logits.scatter_(1, candidates, scores).logsumexp(dim=-1, keepdim=True)
                words = (
                    entry.source[instruction:-1] if len(entry.source) > instruction + 1 else entry.source[-1:]
                )
                looked = weights[entry.places, instruction : instruction + len(words)].argmax(dim=-1)
                seen.append(
                    Seen(
                        candidates.numpy(force=True),
                        frozen.numpy(force=True),
                        words[looked.numpy(force=True)],
                    )
                )
        return seen

    def climb(self, adapter: Floats, lessons: Sequence[Weighted]) -> tuple[Floats, Floats]:
        """The gradient of the weighted sum of the entries' figures, and those figures [n, 4]."""
        vector, found = self._opened(adapter), np.zeros((len(lessons), 4), np.float32)
        slopes = torch.tensor([lesson.slopes for lesson in lessons], device=self._network.device)
        done = 0
        for batch in self._batches([lesson.entry for lesson in lessons]):
            with self.reader.yielding():
                states, _ = self._read(vector.parts, batch)
                candidates = self._network.tensor(np.concatenate([entry.candidates for entry in batch]))
                scores = self._scores(states, candidates).split([len(entry.places) for entry in batch])
                own = torch.stack(list(map(figures, batch, scores)))
                torch.autograd.backward((own * slopes[done : done + len(batch)]).sum())
            found[done : done + len(batch)] = own.numpy(force=True)
            done += len(batch)
        gradient = vector.flat.grad
        return np.zeros_like(adapter) if gradient is None else gradient.numpy(force=True), found

    def _opened(self, adapter: Floats) -> Vector:
        shape = self._network.shape
        return Vector(
            State(shape, 0, {"adapter": adapter}), "adapter", adapter_layout(shape), self._network.device
        )

    def _batches(self, entries: Sequence[Entry]) -> Iterator[list[Entry]]:
        batch: list[Entry] = []
        longest = 0
        for entry in entries:
            size = max(len(entry.source), len(entry.inputs))
            if batch and max(longest, size) * (len(batch) + 1) > self._tokens:
                yield batch
                batch, longest = [], 0
            batch.append(entry)
            longest = max(longest, size)
        if batch:
            yield batch

    def _read(self, adapter: Mapping[str, Tensor], batch: Sequence[Entry]) -> tuple[Tensor, Tensor]:
        """The states [ΣT, width] before the entries' tokens, and the attention [B, n, S]."""
        network = self._network
        with torch.autocast(network.device.type, torch.bfloat16, enabled=self._half):
            decoded = network.forward(
                [e.source.tolist() for e in batch], [e.inputs.tolist() for e in batch], adapter
            )
        rows = np.repeat(np.arange(len(batch)), [len(entry.places) for entry in batch])
        states = decoded.states[rows, np.concatenate([entry.places for entry in batch])]
        return states.float(), decoded.attention[aligning_layer(network.shape)].detach().mean(dim=1)

    def _everything(self, states: Tensor, sizes: list[int]) -> Iterator[Tensor]:
        """Each entry's rough scores of the whole vocabulary. A few entries at a time stay in the processor's cache."""
        first = 0
        for start in range(0, len(sizes), 4):
            some = sizes[start : start + 4]
            rows, first = states[first : first + sum(some)], first + sum(some)
            for own in (rows.to(self._rough.dtype) @ self._rough.T).split(some):
                yield own + self._bias

    def _candidates(self, entry: Entry, logits: Tensor) -> Tensor:
        if len(entry.candidates):
            return self._network.tensor(entry.candidates)
        return (
            logits.scatter_(1, self._network.tensor(entry.tokens)[:, None], torch.inf)
            .topk(CANDIDATES)
            .indices
        )

    def _scores(self, states: Tensor, candidates: Tensor) -> Tensor:
        return (self._rows[candidates] @ states[:, :, None])[:, :, 0] + self._bias[candidates]
