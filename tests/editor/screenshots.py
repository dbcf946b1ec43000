"""Takes the manual's pictures from the real editor and model: `python -m tests.editor.screenshots [FOLDER]`."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from PySide6.QtWidgets import QApplication

from bipcat import Term
from bipcat_desktop.editor.start import copy_sample
from tests.editor.driver import Translator, settle, wait
from tests.support import MODEL, ROOT, private_home

DONE = [
    "Merci d'avoir choisi notre station météo.",
    "La station météo mesure la température, l'humidité et la vitesse du vent.",
    "Placez la sonde extérieure à l'ombre, à au moins 2\u00a0mètres du sol.",
    "La sonde extérieure envoie un nouveau relevé à l'écran toutes les 20 secondes.",
]


def translate(translator, text):
    """Takes each word of the grey text that fits, and types the rest."""
    while rest := text.removeprefix(translator.typed):
        wait(lambda: (offer := translator.completion.offer) and offer.answers(translator.grid.target.content))
        word = translator.completion.offer.next_word(translator.grid.target.content).text
        if word and rest.startswith(word):
            translator.press("Tab")
        else:
            translator.type(rest[0])
    translator.press("Ctrl+Return")


def is_worth_showing(question):
    """It leaves room for a typed word before it."""
    return question and question.start > 0


def take(folder, home):
    def shoot(name, widget):
        settle()
        widget.grab().save(str(folder / f"{name}.png"))

    translator = Translator(Path(shutil.copy(copy_sample(), home / "Weather station.xlf")))
    dialog = translator.focus()
    translator.type("Meteo Instruments")
    wait(lambda: MODEL in dialog.model.text())
    shoot("client", dialog)
    translator.leave()

    translator = Translator(home / "Weather station.xlf", profile="Meteo Instruments", model=MODEL)
    translator.window.resize(1280, 760)
    translator.wait_for_model()
    translator.aids.resources.add_terms([Term("sensor", "sonde"), Term("settings", "réglages")])
    translator.aids.checks_changed.emit()
    for text in DONE:
        translate(translator, text)
    for piece in ("Appuyez sur le bouton ", "Menu"):
        translator.type(piece)
        translator.press("F9")
    translator.type(" pour ouvrir les réglages.")
    translator.press("Ctrl+Return")
    while translator.wait_for_suggestion() and not is_worth_showing(translator.completion.offer.question):
        assert translator.grid.index + 1 < len(translator.targets), "the model asked nothing"
        translator.press("Ctrl+G")
    translator.press("Tab")
    if not translator.matches.list.cards:
        translator.press("Ctrl+Shift+L", "Esc")
        wait(lambda: translator.learning.list.cards)
    shoot("editor", translator.window)

    translator.press("Shift+Return", "Ctrl+Return")
    for action in ("theme_dark", "mode_guided", "checks", "learning"):
        translator.choose(action)
    translator.press("Esc")
    translator.grid.activate(10)
    translator.wait_for_suggestion()
    offer = translator.completion.offer
    translator.press("Alt+Up")
    wait(lambda: translator.completion.offer is not offer or translator.typed)
    wait(lambda: translator.learning.list.cards and translator.checks.listed)
    shoot("guided", translator.window)
    translator.leave()


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_SCALE_FACTOR", "1.5")
    app = QApplication([])
    with tempfile.TemporaryDirectory() as scratch, private_home(Path(scratch)) as home:
        take(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs/images", home)
