"""A loaded model, shared by all of its profiles, and its use for one language pair."""

import shutil
import tempfile
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Literal

from filelock import FileLock

from bipcat import InvalidInput, languages
from bipcat_server.models import catalogue
from bipcat_server.models.download import Files, models_folder
from bipcat_server.models.int8 import GRAPH_FORMAT, Int8Network
from bipcat_server.models.network import Network
from bipcat_server.models.shape import read_json, read_shape
from bipcat_server.models.vocabulary import Tokens, Vocabulary

if TYPE_CHECKING:
    from bipcat_server.models.eager import EagerNetwork
    from bipcat_server.models.weights import Weights

# PyTorch takes longer to import than all the rest takes to start, so it waits until something needs it.


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"

    def resolve(self) -> "Device":
        """The CPU or the GPU, whichever this asks for and the machine has."""
        if self is Device.CPU or (self is Device.AUTO and not shutil.which("nvidia-smi")):
            return Device.CPU
        import torch

        if torch.cuda.is_available():
            return Device.CUDA
        if self is Device.CUDA:
            raise InvalidInput("PyTorch finds no CUDA device on this machine")
        return Device.CPU


class Model:
    def __init__(self, files: Files, device: Device = Device.CPU, threads: int = 0) -> None:
        self.info, self.folder = files
        self.shape = read_shape(self.folder)
        self.vocabulary = Vocabulary(self.folder, self.shape)
        self._device = device
        self._trainable: EagerNetwork | None = None
        self._lock = Lock()
        self.network: Network
        """For decoding: int8 on the CPU, half precision on a GPU."""
        if self.shape.family == "lstm":  # small enough for one float32 network to decode and to learn
            from bipcat_server.models.recurrent import LstmNetwork

            self.network = self._trainable = LstmNetwork(self.shape, self._weights(), device.value)
        elif device is Device.CUDA:  # T5's activations overflow float16
            from bipcat_server.models.pooled import PooledNetwork

            self.network = PooledNetwork(self.eager("bfloat16" if self.shape.family == "t5" else "float16"))
        else:
            self.network = Int8Network(self.shape, self._graphs("decoding"), threads)

    @property
    def trainable(self) -> "EagerNetwork":
        """For learning, loaded on first use: int8 products on the CPU, float32 on a GPU."""
        from bipcat_server.models.eager import EagerNetwork
        from bipcat_server.models.products import Int8Products

        with self._lock:
            if self._trainable is None:
                products = Int8Products(self._graphs("products")) if self._device is Device.CPU else None
                self._trainable = EagerNetwork(
                    self.shape,
                    self._weights(),
                    self._device.value,
                    products=products,
                    inputs=self.network.inputs,
                )
            return self._trainable

    def eager(self, precision: str) -> "EagerNetwork":
        import torch

        from bipcat_server.models.eager import EagerNetwork

        return EagerNetwork(self.shape, self._weights(), self._device.value, getattr(torch, precision))

    def direction(self, source: str, target: str) -> "Direction":
        """Refuses a pair that the model is known not to translate."""
        pair = languages.primary(source), languages.primary(target)
        instruction: Tokens = ()
        if self.shape.family == "t5":
            able = pair[0] == "en" and pair[1] in catalogue.T5_LANGUAGES
            task = f"translate English to {catalogue.T5_LANGUAGES.get(pair[1])}:"
            instruction = self.vocabulary.source_tokens(task)
        elif self.shape.family == "lstm":
            config = read_json(self.folder, "config.json")
            able = pair == (
                languages.primary(config["source_lang"]),
                languages.primary(config["target_lang"]),
            )
        else:
            able = self._marian_takes(pair)
            if known := self.vocabulary.language_tokens:
                names = catalogue.language_token_names(target)
                instruction = tuple(known[name] for name in names if name in known)[:1]
                able = able and bool(instruction)
        if not able:
            raise InvalidInput(f"the model {self.info.name} does not translate {source} to {target}")
        return Direction(self, source, target, instruction)

    def _marian_takes(self, pair: tuple[str, str]) -> bool:
        if "-".join(pair) in catalogue.pairs_of(self.info.name):
            return True
        described = (self.folder / "tokenizer_config.json").exists()
        config = read_json(self.folder, "tokenizer_config.json") if described else {}
        stated = [languages.primary(config.get(side) or "") for side in ("source_lang", "target_lang")]
        # Longer names stand for groups of languages, whose members are not listed anywhere.
        return all(len(own) != 2 or own == asked for own, asked in zip(stated, pair, strict=True))

    def derived(self, name: str) -> Path:
        """Where to keep something that is computed once from this model."""
        folder = models_folder() / "derived" / self.info.revision
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def _weights(self) -> "Weights":
        from bipcat_server.models.weights import read_weights

        return read_weights(self.folder, self.shape, self.vocabulary.never)

    def _graphs(self, kind: Literal["decoding", "products"]) -> Path:
        """A folder of int8 graphs, made on first use and kept."""
        folder = self.derived(f"{kind}-{GRAPH_FORMAT}")
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                from bipcat_server.models import graph

                write = graph.write_graphs if kind == "decoding" else graph.write_products
                weights = {name: value.numpy() for name, value in self._weights().items()}
                with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                    (draft := Path(scratch) / kind).mkdir()
                    write(self.shape, weights, draft)
                    draft.rename(folder)
        return folder


@dataclass(frozen=True)
class Direction:
    """A model put to one language pair."""

    model: Model
    source_language: str
    target_language: str
    instruction: Tokens
    """What goes before each source: T5's task, or Marian's token for the target language."""

    def source_tokens(self, text: str) -> Tokens:
        """All that the encoder reads."""
        return (*self.instruction, *self.model.vocabulary.source_tokens(text), self.model.vocabulary.end)
