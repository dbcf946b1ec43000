"""Fixtures that seat a translator at the editor, with the real model or with no server at all."""

import socket
import uuid

import pytest

from bipcat.home import data_folder
from tests.editor.driver import Translator, write_job
from tests.support import MODEL


@pytest.fixture
def seat(qtbot):
    """Opens windows, and closes them afterwards."""
    translators = []
    (data_folder() / "editor.json").unlink(missing_ok=True)

    def open_window(path=None, **options):
        translators.append(Translator(path, **options))
        return translators[-1]

    yield open_window
    for translator in translators:
        if translator.is_open:
            translator.leave()


@pytest.fixture
def client():
    """A profile's name that no other test has."""
    return f"client {uuid.uuid4().hex[:8]}"


@pytest.fixture
def no_server(monkeypatch):
    """An address of the test's own where nothing listens."""
    monkeypatch.setenv("BIPCAT_TOKEN", "unused")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def offline(seat, client, no_server, tmp_path):
    """Opens a job of the given units with no server."""

    def open_job(*units, **more):
        return seat(write_job(tmp_path / "job.xlf", *units, **more), profile=client, server=no_server)

    return open_job


@pytest.fixture
def online(seat, client, tmp_path):
    """Opens a job of the given units with the real model."""

    def open_job(*units):
        translator = seat(write_job(tmp_path / "job.xlf", *units), profile=client, model=MODEL)
        translator.wait_for_model()
        return translator

    return open_job


def pytest_itemcollected(item):
    # Qt's screenless platform remarks on each thing that only a window manager can do.
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support"))
