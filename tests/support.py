"""What tests and benchmarks share: the test model, the data beside the checkout, and private servers."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import platformdirs
import pytest

from bipcat import local

MODEL = "google-t5/t5-small"
ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("BIPCAT_SHARED", ROOT.parent / "shared"))

# Private homes share one copy of each model, which also outlasts the run.
os.environ.setdefault("BIPCAT_MODELS", platformdirs.user_cache_dir("bipcat-tests"))


def shared(name):
    """A file or folder of the data beside the checkout; the test is skipped without it."""
    if not (SHARED / name).exists():
        pytest.skip(f"{SHARED / name} is absent")
    return SHARED / name


stop_server = local.stop


@contextmanager
def private_home(folder):
    """Points `BIPCAT_HOME` at a folder, and afterwards stops the server that was started there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BIPCAT_HOME", str(folder))
        try:
            yield folder
        finally:
            stop_server(signal.SIGKILL)
