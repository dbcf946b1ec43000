"""Fixtures for every test: a private data folder, and one real server with t5-small."""

import os
import signal

import pytest

import bipcat
from tests.support import MODEL, private_home

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# A shell starts a background job with Ctrl+C ignored, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """`BIPCAT_HOME` for the whole run. Its server starts on first use, so name profiles uniquely."""
    with private_home(tmp_path_factory.mktemp("home")) as folder:
        yield folder


@pytest.fixture
def own_home(tmp_path):
    """A data folder of the test's own, for tests that stop the server or look through its files."""
    with private_home(tmp_path / "home") as folder:
        yield folder


@pytest.fixture
def server():
    with bipcat.connect() as connection:
        yield connection


@pytest.fixture
def profile(server):
    """A new scratch profile, English to French."""
    return server.profile(None, "en", "fr", model=MODEL)
