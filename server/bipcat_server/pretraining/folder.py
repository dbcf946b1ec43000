"""The folder of a run. It holds a model only once the run has finished, and is never changed after that."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from bipcat import BipcatError, Conflict, InvalidInput
from bipcat.files import replacing
from bipcat_server.models.download import UNFINISHED
from bipcat_server.models.shape import LSTM_TYPE, read_json, read_shape

if TYPE_CHECKING:
    from bipcat_server.models.weights import Weights

_LOCK = "training.lock"


class Folder:
    def __init__(self, path: Path) -> None:
        """Refuses anything but a new or empty folder, or that of an unfinished run."""
        self.path = path
        self._check()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Creates the folder if need be, and keeps other runs out."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK, timeout=0).acquire()
        except Timeout:
            raise Conflict(f"another run is training in {self.path}") from None
        try:
            with lock:
                self._check()
                yield
        finally:
            (self.path / _LOCK).unlink(missing_ok=True)

    @property
    def resumable(self) -> bool:
        return (self.path / UNFINISHED).exists()

    def config(self) -> dict[str, Any]:
        return read_json(self.path, "config.json")

    def begin(self, config: dict[str, Any], pieces: bytes) -> None:
        self._write_config(config)  # first, as it marks the folder as ours
        self._write("spiece.model", pieces)

    def save(self, tensors: "Weights", position: dict[str, Any]) -> None:
        import safetensors.torch

        self._write(UNFINISHED, safetensors.torch.save(tensors, {"position": json.dumps(position)}))

    def load(self) -> tuple["Weights", dict[str, Any]]:
        import safetensors

        try:
            with safetensors.safe_open(self.path / UNFINISHED, "pt") as file:
                names = file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
                return tensors, json.loads(file.metadata()["position"])
        except safetensors.SafetensorError:
            raise InvalidInput(f"{self.path / UNFINISHED} is damaged; delete it to start again") from None

    def finish(self, weights: "Weights", training: dict[str, Any]) -> None:
        import safetensors.torch

        self._write_config(self.config() | {"training": training})
        self._write("model.safetensors", safetensors.torch.save(weights))
        (self.path / UNFINISHED).unlink()

    def _check(self) -> None:
        path = self.path
        if path.exists() and not path.is_dir():
            raise Conflict(f"{path} is a file; name a new folder")
        if not path.exists() or all(entry.name == _LOCK for entry in path.iterdir()):
            return
        try:
            ours = self.config().get("model_type") == LSTM_TYPE
        except BipcatError:
            ours = False
        if not ours:
            raise Conflict(f"{path} already holds other files; name a new or empty folder")
        read_shape(path)  # refuses a newer format
        if (path / "model.safetensors").exists():
            raise Conflict(f"{path} holds a finished model, which profiles may depend on; name a new folder")

    def _write_config(self, config: dict[str, Any]) -> None:
        self._write("config.json", json.dumps(config, indent=2).encode() + b"\n")

    def _write(self, name: str, data: bytes) -> None:
        with replacing(self.path / name) as file:
            file.write(data)
