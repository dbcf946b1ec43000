import signal
import subprocess
import sys

import pytest

from bipcat_desktop.cli import with_command
from tests.headless.commands import FRENCH, failure, new_name, run, running

linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("", "edit"),
        ("job.xlf --profile acme", "edit job.xlf --profile acme"),
        ("--profile learn --to=fr job.xlf", "edit --profile learn --to=fr job.xlf"),
        ("--to fr translate a.txt", "translate --to fr a.txt"),
        ("--server localhost:1 profile list", "profile list --server localhost:1"),
        ("-- -odd.txt", "edit -- -odd.txt"),
        ("--help", "--help"),
    ],
)
def test_the_editor_is_the_default_command(given, meant):
    assert with_command(given.split()) == meant.split()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["tranlsate", "a.txt"], "Did you mean 'translate'?"),
        (["--colour"], "No such option: --colour"),
        (["simulate", "a.tsv"], "--user"),
        (["translate", "[red]a\n\x1b[2J.txt", "-o", "b.txt"], "[red]a \ufffd[2J.txt: no such file"),
        (["learn", "gone.tsv", "--profile", "a"], "gone.tsv: No such file"),
        (["learn", "--profile", "a"], "name the files"),
        (["translate", "a.txt", "-o", "b.txt", "--to", "French"], "'French' is not a language code"),
        (["profile", "rollback", "a", "--to", "01/02/2031"], "not an event's number"),
        (["profile", "forget", "a"], "say what to forget"),
        (["profile", "export", "a", "-o", "."], "is a folder"),
        (["profile", "show", "caf\udce9"], "not text"),
        (["gone.xlf"], "gone.xlf: no such file"),
    ],
)
def test_a_failure_is_one_line_that_names_the_cause(arguments, cause):
    assert cause in failure(*arguments)


def test_help_and_version():
    assert "translate" in run("--help")
    assert run("--version").startswith("BipCAT 0")


def test_heavy_libraries_wait_until_they_are_needed():
    code = "import sys, bipcat_desktop.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"PySide6", "torch", "sacrebleu", "lxml", "uvicorn", "numpy", "rich"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_is_one_line(tmp_path):
    with running("learn", "--watch", tmp_path, "--profile", new_name(), *FRENCH) as process:
        next(line for line in process.stdout if line.startswith("Watching"))
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == ("error: interrupted\n", 130)


@linux
@pytest.mark.parametrize(
    ("library", "platform"), [("libxcb-cursor.so.0", "xcb"), ("libEGL.so.1", "offscreen")]
)
def test_a_library_that_qt_cannot_load_is_named_with_its_remedy(tmp_path, library, platform):
    (tmp_path / library).touch()
    line = failure(LD_LIBRARY_PATH=str(tmp_path), QT_QPA_PLATFORM=platform, DISPLAY="")
    assert library in line
    assert "install with: sudo " in line


@linux
def test_a_missing_display_is_named():
    line = failure(QT_QPA_PLATFORM="", DISPLAY="", WAYLAND_DISPLAY="")
    if "Qt needs" in line:
        pytest.skip(line)
    assert "there is no display" in line
