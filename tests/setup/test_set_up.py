"""`packaging/run.py` on a miniature project, with the real venv and pip but no network."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT

BACKEND = """
import os, shutil
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    return os.path.basename(shutil.copy("mini-1-py3-none-any.whl", wheel_directory))
"""
PROGRAM = "import sys, pinned\ndef main():\n    print(pinned.VERSION, sys.argv[1:])\n    return 3\n"


def write_wheel(folder, name, version, files=(), metadata=""):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
        for path, text in dict(files).items():
            wheel.writestr(path, text)


@pytest.fixture
def project(tmp_path):
    root, wheels = tmp_path / "a project", tmp_path / "wheels"
    (root / "packaging").mkdir(parents=True)
    wheels.mkdir()
    shutil.copy(ROOT / "packaging/run.py", root / "packaging")
    (root / "backend.py").write_text(BACKEND)
    (root / "pyproject.toml").write_text(
        '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]\n'
    )
    files = {
        "mini.py": PROGRAM,
        "mini-1.dist-info/entry_points.txt": "[console_scripts]\nbipcat = mini:main\n",
    }
    write_wheel(root, "mini", 1, files, "Requires-Dist: pinned\n")
    for name in ("hatchling", "editables"):
        write_wheel(wheels, name, 1)
    for version in (1, 2, 3):
        write_wheel(wheels, "pinned", version, {"pinned.py": f"VERSION = {version}"})
    return root


def test_set_up_installs_the_pins_once_and_again_when_they_change(project):
    def run(pin):
        (project / "packaging/pins.txt").write_text(f"pinned=={pin}\nunneeded==1\n")
        offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (project.parent / "wheels").as_uri()}
        command = [sys.executable, project / "packaging/run.py", "a b", "--help"]
        return subprocess.run(command, env=os.environ | offline, capture_output=True, text=True)

    failed = run(9)
    assert failed.returncode == 1
    assert failed.stderr.splitlines()[-1].startswith("error: pip could not finish")
    first, second, third = run(1), run(1), run(2)
    assert (first.returncode, first.stdout) == (3, "1 ['a b', '--help']\n")
    assert "Installing" in first.stderr
    assert (second.returncode, second.stdout, second.stderr) == (3, first.stdout, "")
    assert third.stdout.startswith("2 ")


def test_the_stubs_check_sees_a_changed_contract(tmp_path):
    for folder in ("packaging", "protos"):
        shutil.copytree(ROOT / folder, tmp_path / folder)

    def stubs(*options):
        return subprocess.run(
            [sys.executable, tmp_path / "packaging/stubs.py", *options], capture_output=True
        )

    with (tmp_path / "protos/bipcat/v1/translator.proto").open("a") as contract:
        contract.write("message Added {}\n")
    assert b"translator_pb2.py" in stubs("--check").stderr
    assert (stubs().returncode, stubs("--check").returncode) == (0, 0)
