"""The wheel's contents and, if `BIPCAT_INSTALLED` names its folder of programs, an installation or a bundle."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import bipcat
from bipcat import local
from bipcat_desktop.documents import open_document
from tests.documents.samples import docx, paragraph, run
from tests.editor.driver import PATIENCE_SECONDS, write_job
from tests.editor.screen import new_screen
from tests.headless.commands import FRENCH, wait_until, write_pairs
from tests.support import ROOT


def test_the_wheel_has_every_file_of_the_packages(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = set(wheel.namelist())
    wanted = {
        path.relative_to(ROOT / folder).as_posix()
        for folder in ("protos", "server", "desktop")
        for path in (ROOT / folder).glob("bipcat*/**/*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "bipcat_server/learning/gate.safetensors" in wanted
    assert wanted - shipped == set()


@pytest.fixture
def start(own_home, tmp_path):
    """Starts an installed program outside the checkout, with no display and nothing on the PATH."""
    if not (folder := os.environ.get("BIPCAT_INSTALLED")):
        pytest.skip("BIPCAT_INSTALLED is not set")
    bare = {name: value for name, value in os.environ.items() if name.startswith("BIPCAT_")}
    bare |= {"PATH": str(tmp_path), "HOME": str(tmp_path), "LC_ALL": "C.UTF-8"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    started = []

    def start(program, *arguments, **variables):
        command = [Path(folder, program).absolute(), *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, env=bare | variables, **pipes))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def output(process, status=0):
    text = process.communicate(timeout=600)[0]
    assert (process.returncode, "Traceback" in text) == (status, False), text
    return text


def test_a_machine_with_no_display_serves_translates_and_learns(start, tmp_path):
    server = start("bipcat-server", "serve")
    wait_until(lambda: server.poll() is not None or local.running())
    assert "BipCAT" in output(start("bipcat", "--version"))
    assert "no display" in output(start("bipcat"), 1)
    (tmp_path / "a.docx").write_bytes(docx(paragraph(run("The house is small."))))
    (tmp_path / "a.txt").write_bytes("The café is “closed” today. Thank you.".encode("cp1252"))
    for name, word in (("a.docx", "maison"), ("a.txt", "merci")):
        output(start("bipcat", "translate", name, "-o", f"fr-{name}", *FRENCH))
        assert word in open_document(tmp_path / f"fr-{name}").segments[-1].source.text.lower()
    pairs = write_pairs(tmp_path / "a.tsv")
    assert "chrF" in output(start("bipcat", "simulate", pairs, "--user", "rater", "--limit", 1, *FRENCH))
    assert "Listening" in start("bipcat", "bridge", "--port", 0).stdout.readline()
    server.terminate()
    output(server)


def test_the_editor_starts_its_server_suggests_and_learns(start, tmp_path):
    path = write_job(tmp_path / "job.xlf", "The house is small.", "The hatch is open.")
    with new_screen() as screen:
        editor = start(
            "bipcat", "edit", "--no-terminal", path, "--profile", "acme", *FRENCH, **screen.variables
        )
        screen.focus("job.xlf")
        screen.press_until(
            ["Tab", "ctrl+s"], lambda: open_document(path).segments[0].target.text.endswith(".")
        )
        screen.xdotool("key", "ctrl+Return")
        screen.xdotool("type", "Le tampon est ouvert.")
        screen.xdotool("key", "ctrl+Return", "ctrl+s", "ctrl+q")
        assert editor.wait(PATIENCE_SECONDS) == 0
        assert "Traceback" not in output(editor)
    assert open_document(path).segments[0].target.text == "La maison est petite."
    with bipcat.connect() as server:
        (profile := server.profile("acme")).wait_until_learned()
        assert (profile.info().confirmations, profile.info().notice) == (2, "")
        assert profile.segment("Shut the hatch.").suggest().version > 0  # the adapter has taken its steps
    (tmp_path / "a.txt").write_text("The hatch is open.")
    output(start("bipcat", "translate", "a.txt", "-o", "b.txt", "--profile", "acme"))
    assert (tmp_path / "b.txt").read_text() == "Le tampon est ouvert."
    assert "Traceback" not in (Path(os.environ["BIPCAT_HOME"]) / "logs/server.log").read_text()
