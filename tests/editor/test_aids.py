"""The memory, glossary and checks, as the translator meets them."""

from PySide6.QtWidgets import QApplication

from bipcat import Pair, Term
from bipcat_desktop import documents
from bipcat_desktop.assist import dictionary_folder
from tests.editor.driver import wait


def marked(content, marks, look):
    return [content[mark.start : mark.end].text for mark in marks if mark.look == look]


def faults(translator, index):
    footer = translator.grid.painter.cells(index)[2].footer
    return footer.toPlainText() if footer else ""


def test_a_confirmed_segment_is_a_match_for_the_next_with_a_diff(offline):
    translator = offline("Open the main door slowly.", "Open the back door slowly.")
    translator.type("Ouvrez la porte.")
    translator.press("Ctrl+Return")
    (card,) = wait(lambda: translator.matches.list.cards)
    assert card.badge == "88%"
    assert [marked(card.source, card.source_marks, look) for look in ("removed", "added")] == [
        ["main"],
        ["back"],
    ]
    translator.press("Ctrl+1")
    assert (translator.targets[1], translator.states[1]) == ("Ouvrez la porte.", "draft")


def test_an_added_memory_is_searched_on_both_sides_and_remembered(offline, tmp_path):
    documents.write_tmx(tmp_path / "old.tmx", [Pair("Replace the filter.", "Changez le filtre.")], "en", "fr")
    translator = offline("Replace the filter.")
    translator.matches.menu.aboutToShow.emit()
    translator.matches.menu.actions()[0].trigger()
    translator.pick(tmp_path / "old.tmx")
    wait(lambda: translator.matches.list.cards)
    translator.leave()

    translator = offline("Replace the filter.")
    assert wait(lambda: translator.matches.list.cards)[0].badge == "100%"
    translator.press("F6", "Ctrl+Shift+Right", "F3")
    (hit,) = wait(lambda: translator.concordance.list.cards)
    assert marked(hit.source, hit.source_marks, "found") == ["Replace"]
    translator.press("Esc")
    translator.type("FILTRE")
    translator.press("Ctrl+A", "Ctrl+K")
    (hit,) = wait(lambda: [card for card in translator.concordance.list.cards if card.target_marks])
    assert marked(hit.target, hit.target_marks, "found") == ["filtre"]


def test_confirmed_work_is_exported_as_tmx(offline, tmp_path):
    translator = offline(("One.", "Un."), "Two.", "Three.")
    translator.type("Deux.")
    translator.press("Ctrl+Return")
    translator.type("Brouillon")
    translator.matches.menu.aboutToShow.emit()
    translator.matches.menu.actions()[1].trigger()
    translator.pick(tmp_path / "out.tmx")
    wait(lambda: "Wrote 2 segments" in translator.status.currentMessage())
    assert sorted(pair.target.text for pair in documents.read_memory(tmp_path / "out.tmx", "en", "fr")) == [
        "Deux.",
        "Un.",
    ]


def test_a_term_is_added_from_a_selection_then_marked_and_checked(offline):
    translator = offline("Sensor", ("Clean the sensors.", "Nettoyez les capteurs."))
    translator.type("sonde")
    translator.press("Ctrl+A", "F6", "Ctrl+A", "Ctrl+E", "Return")
    assert translator.glossary.terms == [Term("Sensor", "sonde")]
    assert translator.grid.target.hasFocus()
    marks = translator.grid.painter.remarks(1).source
    assert marked(translator.job.segments[1].source, marks, "term") == ["sensors"]
    assert "sonde" in faults(translator, 1)
    translator.glossary.list.setCurrentItem(translator.glossary.list.topLevelItem(0))
    translator.glossary.remove()
    assert "sonde" not in faults(translator, 1)


def test_an_imported_term_is_inserted_from_the_list(offline, tmp_path):
    (tmp_path / "terms.csv").write_text("en,fr\nsensor,sonde\nlid,capot\n")
    translator = offline("The sensor.")
    translator.glossary.import_file(tmp_path / "terms.csv")
    assert wait(lambda: translator.glossary.terms) == [Term("sensor", "sonde")]
    translator.press("F6", "F6", "F6", "Tab", "Down", "Return")
    assert translator.typed == "sonde"


def test_findings_show_in_the_row_and_the_list_and_never_stop_confirming(offline):
    translator = offline("Wait 30 seconds.", "Next.", ("Next.", "Suivant."))
    translator.press("F8", "Esc")
    translator.type("Attendez 20 secondes.")
    assert faults(translator, 0) == ""
    translator.press("Ctrl+Return")
    assert (translator.states[0], QApplication.activeModalWidget()) == ("confirmed", None)
    assert "30" in faults(translator, 0)
    translator.type("Ensuite.")
    translator.press("Ctrl+Return")
    wait(lambda: len(translator.checks.listed) == 3)
    assert [finding.kind.value for _, finding in translator.checks.listed] == [
        "Numbers",
        *["Inconsistent"] * 2,
    ]
    translator.press("F8", "Return")
    translator.type("30")
    translator.press("Ctrl+Return")
    assert translator.targets[0] == "Attendez 30 secondes."
    wait(lambda: len(translator.checks.listed) == 2)


def test_spelling_is_corrected_or_accepted_by_keyboard(offline):
    (dictionary_folder() / "eo.aff").write_text("SET UTF-8\nTRY aoe\n")
    (dictionary_folder() / "eo.dic").write_text("2\nbona\nmateno\n")
    translator = offline("Good morning, friend", languages=("en", "eo"))
    wait(lambda: translator.aids.speller)
    translator.type("bona matenno amiko")
    for _ in range(2):
        translator.press("F7")
        wait(QApplication.activePopupWidget)
        translator.press("Return")
    assert translator.typed == "bona mateno amiko"
    assert translator.aids.findings(0) == []
