"""The window is drawn during long work, and a closed job leaves nothing for other threads to clear away."""

import gc
import time
import weakref
from threading import Event

import pytest
import shiboken6
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMessageBox

from bipcat_desktop.documents import open_document
from bipcat_desktop.editor import search
from tests.editor.driver import PATIENCE_SECONDS, wait


@pytest.fixture
def letter(seat, client, no_server, tmp_path):
    (path := tmp_path / "a.txt").write_text("Come in; sit down. Thanks. Goodbye.")
    return seat(path, profile=client, source_language="en", target_language="fr", server=no_server)


def slow_disk(document):
    """Saves last until the event is set."""
    ready, save = Event(), document.save
    document.save = lambda: ready.wait(PATIENCE_SECONDS) and save()
    return ready


def test_the_window_lives_while_closing_saves_and_a_second_close_waits_its_turn(offline, tmp_path):
    translator = offline("One.")
    translator.type("Un")
    window, ready, answers = translator.window, slow_disk(translator.job.document), []
    window._ask_to_save = lambda job: QTimer.singleShot(0, meanwhile) or QMessageBox.StandardButton.Save

    def meanwhile():
        answers.append(window.close())
        ready.set()

    assert window.close_job()
    assert answers == [False]
    assert open_document(tmp_path / "job.xlf").segments[0].target.text == "Un"


def test_typing_goes_on_while_a_merge_is_saved(letter):
    ready = slow_disk(letter.job.document)
    letter.choose("merge")
    letter.type("Entrez")
    assert (letter.targets, letter.window.writes) == (["Entrez", ""], 1)
    QTimer.singleShot(0, ready.set)
    letter.choose("merge")  # waits for the first save
    letter.pause()
    assert [segment.target.text for segment in open_document(letter.job.path).segments] == ["Entrez"]


def test_a_crash_restores_no_older_text_of_a_segment_that_was_split_and_merged_again(letter, seat, no_server):
    letter.type("Entrez")
    letter.press("F6", *["Right"] * 8)
    ready = slow_disk(letter.job.document)
    letter.choose("split")
    letter.type(" !")
    QTimer.singleShot(0, ready.set)
    letter.job.finish_writing()
    ready.clear()
    letter.choose("merge")
    letter.choose("next")
    letter.type("Merci")
    ready.set()
    letter.pause()
    wait(lambda: not letter.job._timer.isActive())
    letter.job.abandon()
    assert seat(letter.job.path, server=no_server).targets == ["Entrez !", "Merci", ""]


def test_the_window_lives_while_all_is_replaced_in_one_step_of_undo(offline, monkeypatch):
    translator = offline(*[(f"Valve {n}.", f"Vanne {n}.") for n in range(5)])
    monkeypatch.setattr(search, "_REPLACED_AT_ONCE", 2)
    translator.job.changed.connect(lambda _: time.sleep(0.05))
    translator.find_bar.sought.setText("vanne")
    translator.find_bar.replacement.setText("Clapet")
    before, halfway = translator.targets, []
    QTimer.singleShot(0, lambda: halfway.extend(translator.states))
    translator.find_bar.replace_all()
    assert halfway == ["draft"] * 2 + ["confirmed"] * 3
    assert translator.targets == [f"Clapet {n}." for n in range(5)]
    translator.choose("undo")
    assert translator.targets == before


def test_a_closed_job_is_freed_and_leaves_no_qt_object_to_the_garbage_collector(offline):
    translator = offline(("Open the valve.", "Ouvrez la vanne."), "Open the valves.")
    wait(lambda: translator.matches.list.cards)
    document = weakref.ref(translator.job.document)

    def is_freed():
        time.sleep(0.5)
        gc.collect()
        return document() is None

    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        translator.press("Ctrl+W")
        gc.collect()
        left = [type(each) for each in gc.garbage if isinstance(each, QObject) and shiboken6.isValid(each)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert left == []
    wait(is_freed)
