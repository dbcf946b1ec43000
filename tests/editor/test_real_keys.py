"""The installed program on an X server of its own, driven by real key events."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import bipcat
from bipcat_desktop.documents import open_document
from tests.editor.driver import PATIENCE_SECONDS, write_job
from tests.support import MODEL

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["Xvfb", "xdotool"])), reason="needs Xvfb and xdotool"
)


@pytest.fixture
def screen():
    """The environment for programs on a new X server."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        display = f":{server.stdout.readline().strip()}"
        yield os.environ | {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "LC_ALL": "C.UTF-8"}
        server.terminate()


def test_a_job_is_translated_with_real_keys(screen, client, tmp_path):
    path = write_job(tmp_path / "job.xlf", "The house is small.", '<source>A <g id="1">party</g></source>')

    def xdotool(*arguments):
        run = subprocess.run(
            ["xdotool", *arguments], env=screen, capture_output=True, timeout=PATIENCE_SECONDS
        )
        assert run.returncode == 0, run.stderr
        return run.stdout.decode().strip()

    def press_until(keys, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            xdotool("key", *keys)
            time.sleep(0.2)

    command = [sys.executable, "-m", "bipcat_desktop", path, "--profile", client, "--model", MODEL]
    with subprocess.Popen(command, env=screen, stderr=subprocess.PIPE, text=True) as editor:
        try:
            window = xdotool("search", "--sync", "--onlyvisible", "--name", "job.xlf")
            xdotool("windowfocus", "--sync", window)
            # Tab does nothing until there is grey text, nor once all of it has been taken.
            press_until(["Tab", "ctrl+s"], lambda: open_document(path).segments[0].target.text.endswith("."))
            xdotool("key", "alt+4", "ctrl+Return", "U", "n", "e", "space", "F9")
            xdotool("key", "--delay", "200", "f", "dead_circumflex", "e")
            xdotool("key", "t", "e", "F9", "ctrl+KP_Enter", "ctrl+s", "ctrl+q")
            errors = editor.communicate(timeout=PATIENCE_SECONDS)[1]
        finally:
            editor.kill()
    assert (editor.returncode, "Traceback" in errors) == (0, False), errors
    first, second = open_document(path).segments
    opening, closing = second.source.codes
    assert first.target.text == "La maison est petite."
    assert second.target == bipcat.Content("Une ", opening, "fête", closing)
    assert first.state.name == second.state.name == "CONFIRMED"
    with bipcat.connect() as server:
        rewards = [entry.reward for entry in server.stored_profile(client).feedback()]
    assert 0.8 in rewards
