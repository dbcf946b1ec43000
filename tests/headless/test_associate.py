"""`bipcat associate`, on a desktop folder of the test's own."""

import shlex
import shutil
import subprocess
import sys
from configparser import RawConfigParser

import pytest

from bipcat_desktop.documents.formats import BILINGUAL_SUFFIXES
from tests.headless.commands import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it changes the user's own desktop")


def test_the_menu_entry_starts_the_editor_and_can_be_removed(tmp_path):
    run("associate", XDG_DATA_HOME=str(tmp_path))
    entry = RawConfigParser()
    entry.read(tmp_path / "applications/bipcat.desktop")
    command = shlex.split(entry["Desktop Entry"]["Exec"].replace("%f", "--help"))
    assert "Open the editor" in subprocess.run(command, capture_output=True, text=True).stdout
    assert (tmp_path / f"icons/hicolor/scalable/apps/{entry['Desktop Entry']['Icon']}.svg").exists()
    definitions = (tmp_path / "mime/packages/bipcat.xml").read_text()
    undefined = {suffix for suffix in BILINGUAL_SUFFIXES if f'"*{suffix}"' not in definitions}
    assert undefined == {".xlf", ".xliff", ".po", ".pot"}  # which every desktop knows
    if shutil.which("update-mime-database"):
        assert "application/x-sdlxliff+xml:*.sdlxliff" in (tmp_path / "mime/globs2").read_text()
    run("associate", "--remove", XDG_DATA_HOME=str(tmp_path))
    assert list(tmp_path.rglob("bipcat.*")) == []
