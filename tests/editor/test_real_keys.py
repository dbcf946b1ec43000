"""The installed program on an X server of its own, driven by real key events."""

import os
import subprocess
import sys

import pytest

import bipcat
from bipcat_desktop.documents import open_document
from tests.editor.driver import PATIENCE_SECONDS, write_job
from tests.editor.screen import new_screen
from tests.support import MODEL


@pytest.fixture
def screen():
    with new_screen() as started:
        yield started


def test_a_job_is_translated_with_real_keys(screen, client, tmp_path):
    path = write_job(tmp_path / "job.xlf", "The house is small.", '<source>A <g id="1">party</g></source>')

    command = [sys.executable, "-m", "bipcat_desktop", path, "--profile", client, "--model", MODEL]
    with subprocess.Popen(
        command, env=os.environ | screen.variables, stderr=subprocess.PIPE, text=True
    ) as editor:
        try:
            screen.focus("job.xlf")
            # Tab does nothing until there is grey text, nor once all of it has been taken.
            screen.press_until(
                ["Tab", "ctrl+s"], lambda: open_document(path).segments[0].target.text.endswith(".")
            )
            screen.xdotool("key", "alt+4", "ctrl+Return", "U", "n", "e", "space", "F9")
            screen.xdotool("key", "--delay", "200", "f", "dead_circumflex", "e")
            screen.xdotool("key", "t", "e", "F9", "ctrl+KP_Enter", "ctrl+s", "ctrl+q")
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
