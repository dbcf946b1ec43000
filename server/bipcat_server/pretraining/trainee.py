"""The LSTM with every weight open to training, and its loss on a batch."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from bipcat_server.models.inputs import MASKED, padded
from bipcat_server.models.lstm import Lstm
from bipcat_server.models.shape import Shape
from bipcat_server.models.vocabulary import Vocabulary
from bipcat_server.models.weights import Weights
from bipcat_server.pretraining.corpus import START, Example

_FORMS = 6
"""With or without a space in front; in lower case, with a capital, or in capitals."""


def _form(piece: str) -> int:
    word = piece.strip()
    return 3 * piece.startswith(" ") + word[:1].isupper() + (len(word) > 1 and word.isupper())


class Trainee:
    """A piece's embedding is that of its lower-cased word plus that of its form, and is its output row too.

    So the model learns each word once, as the paper's does, and learns case and spacing beside it.
    """

    def __init__(self, shape: Shape, vocabulary: Vocabulary, device: torch.device) -> None:
        pieces = [vocabulary.piece(token) for token in range(shape.vocabulary)]
        words: dict[str | int, int] = {}
        numbers = [words.setdefault(p.strip().lower() or token, len(words)) for token, p in enumerate(pieces)]
        self._words, self._forms = torch.tensor([numbers, list(map(_form, pieces))], device=device)
        self._shape, self._unknown, self._device = shape, vocabulary.unknown, device
        self._halved = _has_bfloat16(device)
        spread = shape.width**-0.5
        fresh = {name: spread * (2 * torch.rand(size) - 1) for name, size in shape.lstm_layout().items()}
        fresh |= {
            "words": spread * torch.randn(len(words), shape.width),
            "forms": spread / 2 * torch.randn(_FORMS, shape.width),
            "output.bias": torch.zeros(shape.vocabulary),
        }
        self.weights = {name: value.to(device).requires_grad_() for name, value in fresh.items()}

    def loss(self, batch: Sequence[Example], dropout: float = 0.0) -> tuple[Tensor, int]:
        """The cross-entropy summed over the target tokens, and their number."""
        sources, labels = (
            torch.from_numpy(padded([ids.tolist() for ids in side], START)).to(self._device)
            for side in zip(*batch, strict=True)
        )
        inputs = functional.pad(labels[:, :-1], (1, 0), value=START)
        taught = (labels != START) & (labels != self._unknown)
        table = self._table()
        source, target = (
            functional.embedding(ids, table) * self._shape.width**0.5 for ids in (sources, inputs)
        )
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._halved):
            lstm = Lstm(self._shape, self.weights, dropout)
            states = lstm(source, (sources == START)[:, None] * MASKED, target).states
            logits = functional.linear(states[taught], table, self.weights["output.bias"])
        return functional.cross_entropy(logits.float(), labels[taught], reduction="sum"), len(logits)

    @torch.no_grad()
    def model(self) -> Weights:
        """A copy of the weights, as the server reads them."""
        layers = {name: value for name, value in self.weights.items() if name not in ("words", "forms")}
        return {
            name: value.detach().to("cpu", copy=True)
            for name, value in (layers | {"output.weight": self._table()}).items()
        }

    def _table(self) -> Tensor:
        words, forms = self.weights["words"], self.weights["forms"]
        return torch.index_select(words, 0, self._words) + torch.index_select(forms, 0, self._forms)


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the processor multiplies in bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
