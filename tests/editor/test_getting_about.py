"""Moving, filtering, finding, counting and reshaping, with no server."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QApplication, QComboBox, QWidget

from bipcat import Content
from bipcat_desktop.editor.keys import BY_NAME
from tests.editor.driver import wait


def shown(translator):
    return list(translator.grid.rows.indexes)


def test_the_model_keeps_qts_rules(offline, qtmodeltester):
    qtmodeltester.check(offline("One.", ("Two.", "Deux.")).grid.rows)


def test_the_active_row_stays_in_sight_and_rows_fit_their_text(offline):
    translator = offline(*(f"Sentence {number}. " + "More words. " * (number % 17) for number in range(400)))
    grid = translator.grid
    moves = {"Ctrl+End": 399, "Up": 398, "PgUp": 390, "Ctrl+Home": 0, "PgDown": 8, "Ctrl+G": 9}
    for key, index in moves.items():
        translator.press(key)
        assert grid.index == index
        assert grid.viewport().rect().contains(grid.target.geometry().united(grid.prompt.geometry()))
        assert grid.source.height() >= grid.source.wanted_height()
    translator.press("Ctrl+L")
    translator.focus()
    translator.type("250")
    translator.press("Return")
    translator.focus()
    translator.type("Longue phrase. " * 30)
    assert translator.targets[249].startswith("Longue")
    assert grid.target.height() >= grid.target.wanted_height()


def test_the_cursor_stays_in_sight_in_a_row_taller_than_the_window(offline):
    translator = offline("Short.", ("Long " * 900, "Longue " * 900))
    grid = translator.grid
    for keys in (["Ctrl+End"], ["Ctrl+A", "Left"], ["Ctrl+A", "Right", "x"]):
        translator.press(*keys)
        assert grid.viewport().rect().contains(grid.target.cursorRect().translated(grid.target.pos()))
    assert grid.target.height() > grid.viewport().height()


def test_typing_in_the_source_goes_to_the_target(offline):
    translator = offline("One.")
    translator.press("F6")
    translator.type("Un.")
    assert (translator.grid.source.toPlainText(), translator.targets) == ("One.", ["Un."])


def test_confirming_goes_round_to_what_is_still_open(offline):
    translator = offline("One.", ("Two.", "Deux."), "Three.")
    translator.press("Ctrl+G")
    translator.type("Trois.")
    translator.press("Ctrl+Return")
    translator.type("Un.")
    translator.press("Ctrl+Return")
    assert translator.targets == ["Un.", "Deux.", "Trois."]
    assert translator.status.currentMessage() == "Every segment is confirmed."
    assert translator.progress.text() == "3 of 3 segments done"


def test_repetitions_are_filled_but_never_over_the_translators_work(offline):
    translator = offline("Yes.", "Yes.", ("Yes.", "Si."), "Yes.", "<source>Yes.</source><!--locked-->")
    translator.press("Ctrl+End", "Up")
    translator.type("Ouais")
    translator.press("Ctrl+Home")
    translator.type("Oui")
    translator.press("Ctrl+Return", "Up")
    translator.type(".")
    translator.press("Ctrl+Return")
    assert translator.targets == ["Oui.", "Oui.", "Si.", "Ouais", ""]
    assert translator.states == ["confirmed", "draft", "confirmed", "draft", "open"]


def test_the_filter_narrows_the_rows_that_are_worked_on(offline):
    note = "<source>A bird.</source><note>Any bird.</note>"
    translator = offline("A cat.", "A dog.", ("The pet.", "Le CATalogue."), "Two cats.", note)
    translator.press("Ctrl+Shift+F")
    translator.type("cat")
    translator.press("Return")
    assert shown(translator) == [0, 2, 3]
    translator.type("Un chat.")
    translator.press("Ctrl+Return")
    assert translator.grid.index == 3
    translator.filter.kind.setCurrentText("With notes")
    assert shown(translator) == []
    translator.press("Ctrl+Return", "Ctrl+Shift+S", "F9", "Ctrl+R", "F7", "Ctrl+1", "Ctrl+G", "Alt+1")
    translator.filter.text.clear()
    wait(lambda: shown(translator) == [4])
    assert translator.grid.painter.cells(4)[1].footer.toPlainText() == "Any bird."
    translator.press("Ctrl+Z")
    assert (translator.grid.index, translator.targets[0], translator.states[0]) == (0, "Un chat.", "draft")


def test_a_large_job_is_filtered_while_the_window_goes_on(offline):
    translator = offline(*(f"Room {number}." for number in range(2500)))
    translator.press("Ctrl+Shift+F")
    translator.type("m 249")
    translator.press("Return")
    wait(translator.grid.target.hasFocus)
    assert shown(translator) == [249, *range(2490, 2500)]


def test_replacing_keeps_tags_and_spares_locked_text(offline):
    tagged = '<source>A <g id="1">file</g></source><target>Un fi<g id="1">chier</g></target>'
    locked = "<source>File</source><target>Fichier</target><!--locked-->"
    translator = offline(("File, file", "Fichier, fichier"), tagged, locked)
    translator.press("Ctrl+Home", "Home", "Ctrl+F")
    translator.type("fichier")
    translator.press("Return", "Tab")
    translator.type(r"d\1c")
    translator.press("Return")
    assert translator.targets[0] == r"d\1c, fichier"
    translator.press("Tab", "Tab", "Tab", "Tab", "Space")
    assert translator.targets == [r"d\1c, d\1c", r"Un d\1c", "Fichier"]
    assert translator.job.target(1) == Content(r"Un d\1c", *translator.job.segments[1].source.codes)
    translator.press("Esc", "Ctrl+Z")
    assert translator.targets == [r"d\1c, fichier", "Un fichier", "Fichier"]
    assert translator.find_bar.isHidden()


def test_words_are_counted_by_band(offline):
    translator = offline(
        ("Close the big door.", "Fermez."), "Close the big doors.", "Hello there.", "Hello there."
    )
    wait(lambda: translator.matches.list.cards)
    translator.choose("count_words")
    dialog = translator.focus()
    wait(dialog.list.topLevelItemCount)
    words = {line[0]: line[2] for line in dialog.lines[1:] if line[2] != "0"}
    assert words == {"Finished": "4", "95–99%": "4", "New": "2", "Repetitions": "2", "Total": "12"}


def test_sentences_of_a_text_are_split_and_merged(seat, client, no_server, tmp_path):
    (tmp_path / "a.txt").write_text("Come in; sit down. Thanks.")
    options = {"profile": client, "source_language": "en", "target_language": "fr", "server": no_server}
    translator = seat(tmp_path / "a.txt", **options)
    translator.press("F6", *["Right"] * 8, "Ctrl+T")
    translator.type("Entrez ;")
    translator.press("Ctrl+Return", "Ctrl+J")
    assert [segment.source.text for segment in translator.job.segments] == ["Come in;", "sit down. Thanks."]
    assert (translator.targets, translator.grid.source.content.text) == (
        ["Entrez ;", ""],
        "sit down. Thanks.",
    )


def test_every_action_has_a_command_and_no_key_is_used_twice(offline):
    actions = offline("One.").window.keymap.actions
    assert {name for name in BY_NAME if not actions[name].isEnabled()} == {"split", "merge"}
    keys = [key.toString() for action in actions.values() for key in action.shortcuts()]
    assert "" not in keys
    assert len(keys) == len(set(keys))


def test_every_control_has_a_name_and_can_be_reached_by_keyboard(offline):
    translator = offline("One.")
    window = translator.window
    wait(translator.model_notice.isVisible)
    translator.press("Ctrl+F", "F6")

    def controls():
        inner = (QComboBox, QAbstractItemView)  # whose own parts they name and reach themselves
        return {
            widget
            for widget in window.findChildren(QWidget)
            if widget.isVisible()
            and widget.isEnabled()
            and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not widget.focusProxy()
            and not isinstance(widget.parent(), inner)
        }

    for keys in ((), ("F3", "F8"), ("Ctrl+Shift+L",)):
        translator.press(*keys)
        reached = set()
        for _ in range(60):
            translator.press("Shift+Backtab")
            reached.add(QApplication.focusWidget())
        assert controls() - reached <= set(translator.ways.values())  # arrows move between those
        assert all(widget.accessibleName() for widget in controls())
    translator.press("Esc")
    assert translator.grid.target.hasFocus()
