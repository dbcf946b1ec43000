"""The frozen products of a learning step in int8, forwards and backwards.

They are most of a step's cost on a CPU. In int8 they take a fifth of the time, and the adapter learns on the very
weights that decoding uses.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bipcat_server.models.int8 import open_graph


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, forwards: Any, backwards: Any) -> Tensor:
        context.backwards = backwards
        return _run(forwards, rows)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _run(context.backwards, gradient), None, None


def _run(graph: Any, rows: Tensor) -> Tensor:
    # The copy is aligned as PyTorch's own are. Its kernels' rounding may depend on that, and a replay must not.
    return torch.tensor(graph.run(None, {"x": rows.detach().contiguous().numpy()})[0])


class Int8Products:
    def __init__(self, folder: Path) -> None:
        """Opens what `write_products` wrote."""
        self._graphs = {path.stem: open_graph(path, threads=1, arena=False) for path in folder.glob("*.onnx")}

    def __call__(self, rows: Tensor, name: str) -> Tensor:
        graphs = self._graphs[name], self._graphs[f"{name}.transposed"]
        product: Tensor = _Product.apply(rows, *graphs)  # type: ignore[no-untyped-call]
        return product
