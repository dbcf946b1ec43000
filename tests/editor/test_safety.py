"""No work is lost and no file is harmed, whatever happens to the program, the disk or the server."""

import json
import os
import subprocess
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from bipcat import Conflict
from bipcat.home import data_folder
from bipcat_desktop.documents import open_document
from tests.editor.driver import PATIENCE_SECONDS, wait, write_job
from tests.headless.commands import failure
from tests.support import ROOT

TYPE_AND_DIE = """
import os, sys, time
from pathlib import Path
from PySide6.QtWidgets import QApplication
from tests.editor.driver import Translator, wait
app = QApplication([])
translator = Translator(Path(sys.argv[1]), profile=sys.argv[2], server=sys.argv[3])
translator.type("Un.")
translator.press("Ctrl+Return")
translator.type("Deux 😀")
translator.press("F9")
end = time.monotonic() + 2
wait(lambda: time.monotonic() > end)
os._exit(9)
"""


def answer(button):
    QTimer.singleShot(0, lambda: QApplication.activeModalWidget().button(button).click())


def saved_targets(path):
    return [segment.target.text for segment in open_document(path).segments]


def test_work_comes_back_after_a_kill(seat, client, no_server, tmp_path):
    path = write_job(tmp_path / "job.xlf", "One.", '<source>Two<x id="1"/></source>')
    before = path.read_bytes()
    run = subprocess.run([sys.executable, "-c", TYPE_AND_DIE, path, client, no_server], cwd=ROOT)
    assert (run.returncode, path.read_bytes()) == (9, before)
    [journal] = tmp_path.glob(".*.bipcat-unsaved")
    journal.write_text(journal.read_text() + '\n{"format": 1, "key": "cut sh')
    translator = seat(path, server=no_server)
    assert (translator.targets, translator.states) == (["Un.", "Deux 😀"], ["confirmed", "draft"])
    assert translator.job.target(1).codes == translator.job.segments[1].source.codes
    assert "Restored unsaved work in 2 segments" in translator.notice.message.text()
    translator.press("Ctrl+S")
    assert saved_targets(path) == ["Un.", "Deux 😀"]
    assert not journal.exists()


def test_work_is_journalled_elsewhere_if_it_cannot_be_beside_the_job(own_home, offline, tmp_path):
    translator = offline("One.")
    translator.type("U")
    [beside] = wait(lambda: list(tmp_path.glob(".*.bipcat-unsaved")))
    translator.press("Ctrl+S")
    beside.symlink_to(tmp_path / "elsewhere")  # never followed, so it cannot be written, even by root
    translator.type("n.")
    translator.job.close()  # as a crash leaves it
    translator = offline("One.")
    assert translator.targets == ["Un."]
    translator.press("Ctrl+S")
    assert not (tmp_path / "elsewhere").exists()
    assert not list(data_folder("recovery").glob("*.jsonl"))


def test_unsaved_work_never_lands_on_another_source(offline):
    translator = offline("One.", "Two.")
    translator.type("Un.")
    translator.press("Down")
    translator.type("Deux.")
    translator.job.close()  # as a crash leaves it
    assert offline("Ten.", "Two.").targets == ["", "Deux."]


@pytest.mark.parametrize(("button", "kept"), [("Save", "Un."), ("Discard", "")])
def test_closing_asks_about_unsaved_work(offline, button, kept):
    translator = offline("One.")
    path = translator.job.path
    translator.type("Un.")
    answer(QMessageBox.StandardButton.Cancel)
    assert not translator.window.close()
    translator.focus()
    answer(QMessageBox.StandardButton[button])
    translator.press("Ctrl+W")
    assert translator.window.workspace is None
    translator.open(path)
    assert translator.targets == saved_targets(path) == [kept]


def test_a_failed_save_says_why_and_keeps_the_work(offline, tmp_path):
    translator = offline("One.")
    translator.type("Un.")
    theirs = write_job(translator.job.path, ("One.", "Une.")).read_bytes()
    answer(QMessageBox.StandardButton.Save)
    assert not translator.window.close()
    banner = translator.window.banner
    assert "changed" in banner.message.text()
    assert (translator.job.path.read_bytes(), translator.targets) == (theirs, ["Un."])
    translator.click(banner.buttons["Save a copy…"])
    translator.pick(tmp_path / "mine.xlf")
    assert saved_targets(tmp_path / "mine.xlf") == ["Un."]


def test_typing_goes_on_during_a_slow_save_and_stays_unsaved(offline, monkeypatch):
    translator = offline("One.")
    job, disk_is_ready = translator.job, threading.Event()
    sync = os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: disk_is_ready.wait(PATIENCE_SECONDS) and sync(file))
    translator.type("Un")
    translator.window.save()
    translator.type("e")
    assert (translator.targets, saved_targets(job.path)) == (["Une"], [""])
    disk_is_ready.set()
    translator.pause()
    assert (saved_targets(job.path), translator.window.isWindowModified()) == (["Un"], True)
    job.close()  # as a crash leaves it
    assert offline("One.").targets == ["Une"]


def test_a_cancelled_opening_frees_the_job_and_keeps_what_a_crash_left(offline, seat, no_server):
    first = offline("One.")
    first.type("Un.")
    first.job.close()  # as a crash leaves it
    second = seat(server=no_server)
    second.window.open(first.job.path)
    second.window.opening.cancel()
    second.pause()
    assert second.window.workspace is None
    second.open(first.job.path)
    assert second.targets == ["Un."]


def test_a_job_is_open_in_one_window_only(offline, seat, no_server, tmp_path):
    first, second = offline("One."), seat(server=no_server)
    (tmp_path / "link").symlink_to(tmp_path)
    link = tmp_path / "link" / "job.xlf"
    assert "already open" in second.open(link)
    assert "already open" in failure("translate", link, "-o", link)
    first.leave()
    second.open(link)
    assert second.targets == [""]


def test_a_bad_file_leaves_the_open_job_as_it_is(offline, tmp_path):
    translator = offline("One.")
    translator.type("Un")
    (tmp_path / "cut.xlf").write_bytes(translator.job.path.read_bytes()[:150])
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(tmp_path / "cut.xlf")])
    drag = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for kind in (QDragEnterEvent, QDropEvent):
        QApplication.sendEvent(translator.window, kind(QPointF(300, 300), *drag))
    assert "cut.xlf" in wait(translator.window.banner.message.text)
    assert translator.typed == "Un"


def test_plain_text_is_never_overwritten(seat, client, no_server, tmp_path):
    path = tmp_path / "letter.txt"
    path.write_text("Good morning. See you soon.\n")
    translator = seat(path, profile=client, source_language="en", target_language="fr", server=no_server)
    translator.type("Bonjour.")
    translator.press("Ctrl+Return", "Ctrl+S")
    assert path.read_text() == "Good morning. See you soon.\n"
    assert (tmp_path / "letter.fr.txt").read_text() == "Bonjour. See you soon.\n"


def test_a_template_is_translated_in_a_po_file_beside_it(seat, client, no_server, tmp_path):
    def work_on(message):
        (tmp_path / "app.pot").write_text(template := f'msgid "{message}"\nmsgstr ""\n')
        translator = seat(
            tmp_path / "app.pot", profile=client, source_language="en", target_language="fr", server=no_server
        )
        translator.type("Un")
        translator.press("Ctrl+S", "Ctrl+W")
        assert (tmp_path / "app.pot").read_text() == template

    for message in ("One", "One", "Two"):
        work_on(message)
    assert {path.name: saved_targets(path) for path in tmp_path.glob("*.po")} == {
        "app.fr.po": ["UnUn"],
        "app.fr (2).po": ["Un"],
    }


def test_clients_text_is_never_read_as_markup(offline):
    markup = "<h1>Big</h1> &amp; <img src=x>"
    translator = offline((markup, markup))
    assert translator.grid.source.toPlainText() == translator.grid.target.toPlainText() == markup
    labels = translator.window.findChildren(QLabel)
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}


def test_settings_from_a_newer_release_are_refused_untouched(seat):
    settings = data_folder() / "editor.json"
    settings.write_text(newer := json.dumps({"format": 99}))
    with pytest.raises(Conflict, match="newer release"):
        seat()
    assert settings.read_text() == newer
