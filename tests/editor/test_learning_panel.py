"""Retraining from the panel, and what it says of ratings that tell nothing."""

from itertools import product

from tests.editor.driver import wait

VERBS = ["Open", "Change", "Copy", "Check", "Close", "Show", "Print", "Move", "Keep", "Use"]
KINDS = ["new", "old", "first", "last", "whole", "same", "other", "next", "large", "small"]
THINGS = ["house", "valve", "bilge hatch", "report", "gasket", "cat", "spreadsheet cell", "key"]


def test_retraining_says_why_not_and_is_cancelled_adopted_and_undone(online, server, client):
    translator = online("The house is small.")
    box = translator.learning.retraining
    translator.press("Ctrl+Shift+L", "Tab", "Tab", "Space")
    wait(lambda: box.news.text().startswith("Not retrained: retraining needs 200 ratings"))

    profile = server.profile(client)
    sources = [
        f"{verb} the {kind} {noun}." for verb, kind, noun in product(VERBS, KINDS, ("range", "file", "page"))
    ]
    for source, output in zip(sources, profile.translate(sources), strict=True):
        with profile.segment(source) as segment:
            segment.rate_text(output, 0.3 if "gamme" in output else 0.9)  # a rater who dislikes one word
    translator.press("Space")
    assert (box.start.text(), box.progress.isVisible()) == ("Cancel", True)
    wait(box.progress.maximum)
    translator.press("Space")
    assert (box.news.text().startswith("Cancelled"), box.progress.isVisible()) == (True, False)

    translator.press("Space", "Esc")
    translator.type("Cette mai")
    assert translator.wait_for_suggestion().startswith("son")
    wait(lambda: box.start.text() == "Retrain")
    assert profile.info().retrained, box.news.text()

    translator.press("Ctrl+Return")
    wait(box.undo.isVisible)
    translator.click(box.undo)
    wait(lambda: "undone" in box.news.text())
    assert (profile.info().retrained, profile.info().confirmations, box.undo.isVisible()) == (0, 1, False)


def test_the_panel_says_when_ratings_are_not_believed(online, server, client):
    translator = online("The house is small.")
    translator.press("Ctrl+Shift+L", "Esc")
    assert not translator.learning.distrust.isVisible()
    profile = server.profile(client)
    for number in range(400):
        with profile.segment(f"The {THINGS[number % len(THINGS)]} {number}") as segment:
            segment.rate(segment.suggest(), 1)
        profile.wait_until_learned()
        if profile.info().trust < 0.1:
            break
    translator.wait_for_suggestion()
    translator.press("Alt+Up")
    wait(translator.learning.distrust.isVisible)
