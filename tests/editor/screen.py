"""An X server of a test's own, and real key events on it."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.editor.driver import PATIENCE_SECONDS


class Screen:
    def __init__(self, display):
        self.variables = {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "LC_ALL": "C.UTF-8"}

    def xdotool(self, *arguments):
        environment = os.environ | self.variables
        run = subprocess.run(
            ["xdotool", *arguments], env=environment, capture_output=True, timeout=PATIENCE_SECONDS
        )
        assert run.returncode == 0, run.stderr
        return run.stdout.decode().strip()

    def focus(self, title):
        self.xdotool(
            "windowfocus", "--sync", self.xdotool("search", "--sync", "--onlyvisible", "--name", title)
        )

    def press_until(self, keys, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            self.xdotool("key", *keys)
            time.sleep(0.2)


@contextmanager
def new_screen():
    if not all(map(shutil.which, ["Xvfb", "xdotool"])):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield Screen(f":{server.stdout.readline().strip()}")
        finally:
            server.terminate()
