"""Getting a model's files: from a folder, from this machine's copy, or once from the Hugging Face hub."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from bipcat import BipcatError, Conflict, Download, ModelInfo, NotFound
from bipcat.files import replacing
from bipcat.home import data_folder

Progress = Callable[[Download], None]

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
UNFINISHED = "training.safetensors"
"""The checkpoint of a pre-training run."""

_OTHER_FILES = (
    "README.md",
    "config.json",
    "source.spm",
    "spiece.model",
    "target.spm",
    "tokenizer_config.json",
    "vocab.json",
)
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)


class Files(NamedTuple):
    info: ModelInfo
    folder: Path


def models_folder() -> Path:
    """`BIPCAT_MODELS` lets several data folders share their models."""
    return Path(os.environ.get("BIPCAT_MODELS") or data_folder("models"))


def _record(name: str) -> Path:
    """Holds the revision that was last downloaded whole."""
    return models_folder() / f"models--{name.replace('/', '--')}" / "revision"


def _files(name: str, revision: str, folder: Path) -> Files:
    card = folder / "README.md"
    licence = (
        re.search(r"^license: *(\S+)", card.read_text("utf-8", "replace"), re.M) if card.exists() else None
    )
    return Files(ModelInfo(name, revision, licence[1] if licence else "not stated"), folder)


def _weights(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHTS if (folder / name).exists()), None)


def find(name: str, revision: str = "") -> Files | None:
    """The model if it is on this machine. Nothing is asked of the network."""
    if Path(name).is_absolute():
        return _in_folder(Path(name), revision)
    if not _HUB_NAME.fullmatch(name) or not re.fullmatch("[0-9a-f]*", revision):
        raise NotFound(f"the model {name!r} is neither a folder nor a name on the Hugging Face hub")
    record = _record(name)
    revision = revision or (record.read_text() if record.exists() else "")
    folder = record.parent / "snapshots" / revision
    return _files(name, revision, folder) if revision and _weights(folder) else None


def _in_folder(folder: Path, pinned: str) -> Files:
    if not (weights := _weights(folder)):
        if (folder / UNFINISHED).exists():
            raise NotFound(
                f"the model in {folder} is not finished; repeat `bipcat-server pretrain` to resume"
            )
        raise NotFound(f"there is no model in {folder}: it has neither {' nor '.join(_WEIGHTS)}")
    digest = hashlib.sha256()
    for path in (weights, *(folder / name for name in _OTHER_FILES[1:] if (folder / name).exists())):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    revision = digest.hexdigest()[:40]
    if pinned and pinned != revision:
        raise Conflict(f"the model in {folder} has changed since the profile was made with it")
    return _files(str(folder), revision, folder)


def fetch(name: str, revision: str, progress: Progress) -> Files:
    """The model, downloaded if need be. An exception that `progress` raises stops the download."""
    if files := find(name, revision):
        return files
    import httpx2
    import huggingface_hub as hub  # slow to import, and only needed once

    begun = False

    def report(download: Download) -> None:
        nonlocal begun
        begun = True
        progress(download)

    try:
        listing = hub.model_info(name, revision=revision or None, timeout=20, files_metadata=True)
        offered = {sibling.rfilename: sibling.lfs for sibling in listing.siblings or ()}
        weights = [file for file in _WEIGHTS if file in offered][:1]
        if not weights:
            raise NotFound(f"the model {name} has no weights that BipCAT can read")
        for file in (*sorted(offered.keys() & _OTHER_FILES), *weights):  # with its weights, it is whole
            reporter = _reporter(name, report if file in weights else lambda _: None)
            path = hub.hf_hub_download(
                name, file, revision=listing.sha, cache_dir=models_folder(), tqdm_class=reporter
            )
            if stated := offered[file]:
                _check(Path(path), stated.sha256, name)
    except hub.errors.HFValidationError:
        raise NotFound(f"the model {name!r} is neither a folder nor a name on the Hugging Face hub") from None
    except (httpx2.HTTPError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # such as a full disk
            raise
        if begun:  # NotFound would tie a new profile to the catalogue's next, lesser model
            raise BipcatError(f"the download of {name} was cut off; try again") from None
        answered = isinstance(error, hub.errors.HfHubHTTPError) and f"answered {error.response.status_code}"
        raise NotFound(f"the model {name} cannot be had: the hub {answered or 'cannot be reached'}") from None
    folder = Path(path).parent
    if not (revision and _record(name).exists()):  # an old profile's revision is not for new ones
        with replacing(_record(name)) as record:
            record.write(folder.name.encode())
    return _files(name, folder.name, folder)


def _check(path: Path, sha256: str, name: str) -> None:
    with path.open("rb") as file:
        whole = hashlib.file_digest(file, "sha256").hexdigest() == sha256
    if not whole:
        path.resolve().unlink()
        path.unlink(missing_ok=True)
        raise BipcatError(f"the download of {name} arrived damaged; try again")


def _reporter(name: str, progress: Progress) -> Any:
    """A progress bar, as the hub's client wants one, that draws nothing and tells `progress`."""
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)
            self.update(0)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(Download(name, int(self.n), int(self.total or 0)))

    return Reporter
