"""The target as a text box: tags, undo, input methods, scripts and the clipboard."""

import random

import pytest
from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QFont, QInputMethodEvent
from PySide6.QtWidgets import QApplication

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents import open_document
from bipcat_desktop.editor.view.page import Page

TAGGED = '<source>Press <g id="1" ctype="bold">Save</g> or <x id="2"/>.</source>'
OPEN, CLOSE, ALONE = Code(CodeKind.OPEN, "1"), Code(CodeKind.CLOSE, "1"), Code(CodeKind.STANDALONE, "2")


def test_any_content_comes_back_from_a_page_as_it_went_in(qapp):
    chance = random.Random(1)
    units = [*"ab é\n\r\t\u00a0\u202f\u2028\u2029\ufffc\ufdd0😀漢م<&", OPEN, CLOSE, ALONE]
    page = Page(QFont())
    for _ in range(300):
        content = Content(*chance.choices(units, k=chance.randrange(12)))
        page.fill(content, content)
        assert page.content() == content
        start, end = sorted(chance.randint(0, len(content)) for _ in range(2))
        cursor = page.select(content, start, end)
        assert page.content(cursor.selectionStart(), cursor.selectionEnd()) == content[start:end]


def test_the_keyboard_starts_in_the_first_open_segment(offline):
    translator = offline(("One.", "Un."), "<source>Two.</source><!--locked-->", "Three.", "Four.")
    translator.type("Trois.")
    translator.press("Ctrl+Return")
    translator.type("Quatre")
    assert translator.targets == ["Un.", "", "Trois.", "Quatre"]
    assert translator.states == ["confirmed", "open", "confirmed", "draft"]


def test_f9_inserts_the_next_tag_and_a_tag_is_deleted_whole(offline):
    translator = offline(TAGGED)
    translator.type("Sur ")
    translator.press("F9")
    translator.type("OK")
    translator.press("F9", "F9", "F9")
    assert translator.job.target(0) == Content("Sur ", OPEN, "OK", CLOSE, ALONE)
    translator.press("Backspace", "Left", "Left", "Left", "Left", "Del")
    assert translator.job.target(0) == Content("Sur OK", CLOSE)
    translator.press("F9", "End", "F9", "Ctrl+S")
    saved = open_document(translator.job.path).segments[0]
    assert saved.target == Content("Sur ", OPEN, "OK", CLOSE, ALONE)


def test_a_pair_of_tags_goes_round_the_selection(offline):
    translator = offline(TAGGED)
    translator.type("Sur OK")
    translator.press("Shift+Left", "Shift+Left", "F9")
    assert translator.job.target(0) == Content("Sur ", OPEN, "OK", CLOSE)


def test_tags_move_through_the_clipboard_but_are_never_doubled(offline):
    translator = offline(TAGGED, "Plain.")
    translator.press("Ctrl+Shift+S", "Ctrl+A", "Ctrl+X", "Ctrl+V", "Ctrl+V", "Ctrl+Down", "Ctrl+V")
    assert translator.job.target(0) == translator.job.segments[0].source + "Press Save or ."
    assert translator.job.target(1) == Content("Press Save or .")


def test_pasting_takes_plain_text(offline):
    translator = offline("One.")
    data = QMimeData()
    data.setHtml("<b>gras</b>")
    data.setText("<i>un</i>\r\ndeux")
    QApplication.clipboard().setMimeData(data)
    translator.press("Ctrl+V")
    QApplication.clipboard().clear()
    assert translator.targets == ["<i>un</i>\ndeux"]


def test_special_spaces_and_line_breaks_are_saved_as_typed(offline):
    translator = offline("One: two")
    translator.type("Un")
    translator.press("Ctrl+Shift+Space")
    translator.type(":")
    translator.press("Return", "Tab", "Alt+Return")
    translator.type("😀x")
    translator.press("Left", "Backspace", "Ctrl+S")
    assert open_document(translator.job.path).segments[0].target.text == "Un\u00a0:\nx"


def test_undo_takes_back_a_word_at_a_time_and_crosses_segments(offline):
    translator = offline("One.", "Two.")
    translator.type("Un mot")
    translator.press("Ctrl+Return")
    translator.type("Deux")
    history = []
    for _ in range(4):
        translator.press("Ctrl+Z")
        history.append((translator.grid.index, translator.typed, translator.states[0]))
    assert history == [(1, "", "confirmed"), (0, "Un mot", "draft"), (0, "Un", "draft"), (0, "", "open")]
    translator.press(*["Ctrl+Y"] * 4)
    translator.type("!")
    assert (translator.targets, translator.states) == (["Un mot", "Deux!"], ["confirmed", "draft"])


def test_editing_a_confirmed_segment_in_the_middle_makes_it_a_draft(offline):
    translator = offline(("One cat.", "Un chat."))
    translator.press("Home", "Right", "Right")
    translator.type(" gros")
    assert (translator.targets, translator.states) == (["Un gros chat."], ["draft"])


def test_an_input_method_changes_the_job_only_when_it_commits(offline):
    translator = offline("Japan", languages=("en", "ja"))
    QApplication.sendEvent(translator.grid.target, QInputMethodEvent("にほん", []))
    assert translator.targets == [""]
    assert not translator.grid.target.at_end
    commit = QInputMethodEvent()
    commit.setCommitString("日本")
    QApplication.sendEvent(translator.grid.target, commit)
    assert translator.targets == ["日本"]
    assert translator.grid.target.at_end


@pytest.mark.parametrize(("language", "word", "leftwards"), [("ar", "مرحبا", True), ("de", "Hallo", False)])
def test_the_target_runs_in_its_languages_direction(offline, language, word, leftwards):
    translator = offline("Hello", languages=("en", language))
    target = translator.grid.target
    start = target.cursorRect().x()
    translator.type(word)
    assert (start > target.width() / 2, target.cursorRect().x() < start) == (leftwards, leftwards)


def test_locked_and_empty_segments_are_not_confirmed(offline):
    translator = offline("One.", "<source>Two.</source><!--locked-->")
    translator.press("Ctrl+Return", "Down")
    translator.type("Deux")
    translator.press("Ctrl+Shift+S", "Ctrl+Return")
    assert (translator.targets, translator.states) == (["", ""], ["open", "open"])


def test_a_click_opens_a_segment_at_that_place(offline, qtbot):
    translator = offline("One.", ("Two.", "Deux."))
    cell = translator.grid.visualRect(translator.grid.rows.index(1, 2))
    qtbot.mouseClick(translator.grid.viewport(), Qt.MouseButton.LeftButton, pos=cell.topLeft())
    translator.type("Et ")
    assert translator.targets == ["", "Et Deux."]


def test_a_remapped_key_is_kept_and_leaves_its_old_action(offline):
    translator = offline("One.", "Two.")
    translator.press("F1")
    dialog = translator.focus()
    dialog.list.setCurrentItem(dialog.items["confirm"])
    translator.press("Return", "Ctrl+G", "Esc")
    translator.leave()
    translator = offline("One.", "Two.")
    translator.type("Un.")
    translator.press("Ctrl+Return")
    assert translator.states[0] == "draft"
    translator.press("Ctrl+G")
    assert translator.states[0] == "confirmed"
    assert translator.window.keymap.shown("next_open") == "Ctrl+U"
