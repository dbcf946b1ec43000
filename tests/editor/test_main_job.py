"""The real editor against a real server and model: complete, rate, confirm, and keep what was learned."""

import os
import random
import signal
import time

import pytest

import bipcat
from bipcat import Term, local
from bipcat_desktop.assist.outbox import Outbox
from bipcat_desktop.documents import open_document
from bipcat_desktop.editor.work.engine import Status
from tests.editor.driver import wait, write_job
from tests.support import MODEL, stop_server

SOURCE = "The outdoor sensor sends a new reading to the display."
OURS = "La sonde extérieure transmet un nouveau relevé à la console."
LONG = "Choose the units that the display uses for the temperature and the speed of the wind."


def feedback(name):
    """Rewards and confirmed targets, oldest first."""
    with bipcat.connect() as server:
        entries = reversed(server.stored_profile(name).feedback())
        return [entry.target.text if entry.reward is None else entry.reward for entry in entries]


def test_learning_outlasts_a_restart_of_editor_and_server(own_home, seat, tmp_path):
    path = write_job(tmp_path / "first.xlf", "The house is small.", SOURCE)
    translator = seat(path, profile="acme", model=MODEL)
    assert translator.wait_for_suggestion() == "La maison est petite."
    translator.type("La m")
    translator.press("Tab")
    assert (translator.typed, translator.grey) == ("La maison ", "est petite.")
    translator.press("Alt+5", "Shift+Return", "Ctrl+Return")
    assert "sonde" not in translator.wait_for_suggestion()
    translator.type(OURS)
    translator.press("Ctrl+Return", "Ctrl+S")
    wait(lambda: translator.engine.info.confirmations == 2)
    translator.leave()
    stop_server()

    assert [each.target.text for each in open_document(path).segments] == ["La maison est petite.", OURS]
    path = write_job(tmp_path / "second.xlf", SOURCE, SOURCE.replace("sends", "has sent"))
    translator = seat(path, profile="acme")
    assert translator.wait_for_suggestion() == OURS
    translator.press("Down")
    translator.wait_for_suggestion()
    assert translator.completion.offer.suggestion.version > 0  # the adapter has learned, not only the memory
    assert feedback("acme") == [1, "La maison est petite.", OURS]


def test_grey_text_is_never_saved_confirmed_or_copied(online, qapp):
    translator = online("The house is small.")
    translator.type("La ")
    translator.wait_for_suggestion()
    translator.press("Ctrl+S")
    assert open_document(translator.job.path).segments[0].target.text == "La "
    translator.press("Ctrl+A", "Ctrl+C", "End")
    assert qapp.clipboard().text() == "La "
    qapp.clipboard().clear()
    assert translator.grey
    translator.press("Ctrl+Return")
    assert translator.targets == ["La "]


def test_the_pieces_of_a_first_word_are_shown_but_cannot_be_taken(online):
    translator, seen = online(LONG), []
    translator.wait_for_suggestion()
    completion = translator.completion
    hear = completion._hear

    def hear_and_press(prefix, suggestion):
        hear(prefix, suggestion)
        if not suggestion.words:
            completion.accept_word()
            completion.accept_all()
            seen.append((translator.typed, translator.grey))

    completion._hear = hear_and_press
    translator.grid.target.insert(bipcat.Content("Il faut "))
    whole = translator.wait_for_suggestion()
    assert seen
    assert all(typed == "Il faut " and grey and whole.startswith(grey) for typed, grey in seen)


def test_typing_that_agrees_costs_no_call_and_moves_nothing(online):
    translator = online(LONG, "Next.")
    whole = translator.wait_for_suggestion()
    offer, box = translator.completion.offer, translator.grid.target.geometry()
    for count, char in enumerate(whole, 1):
        translator.type(char)
        assert (translator.grey, translator.grid.target.geometry()) == (whole[count:], box)
    assert translator.completion.offer is offer


def test_a_deviation_is_completed_and_esc_dismisses_until_the_next_key(online):
    translator = online("The house is small 😀 and the garden is big.")
    translator.type("😀 Cette mai")
    assert translator.wait_for_suggestion().startswith("son ")
    translator.press("Esc", "Tab", "Shift+Return")
    assert (translator.typed, translator.grey) == ("😀 Cette mai", "")
    translator.type("s")
    translator.wait_for_suggestion()
    translator.press("Left")
    assert translator.grey == ""
    translator.press("End", "Tab")
    assert translator.typed == "😀 Cette maison "


def test_taking_word_by_word_gives_the_whole_suggestion_with_its_tags(online):
    translator = online('<source>Press the <g id="1">Menu</g> button, then wait.</source>')
    translator.wait_for_suggestion()
    whole = translator.grid.target.grey
    presses = 0
    while translator.grid.target.grey:
        translator.press("Tab")
        presses += 1
    assert translator.job.target(0) == whole
    assert presses >= len(whole.text.split())
    assert whole.codes == translator.job.segments[0].source.codes


def test_the_space_after_a_taken_word_gives_way(online):
    translator = online("The house is small.")
    translator.wait_for_suggestion()
    translator.press("Tab", "Space", "Tab")
    translator.type(", ")
    assert translator.typed == "La maison, "
    translator.press("Ctrl+A", "Del")
    wait(lambda: translator.grey == "La maison est petite.")
    translator.press("Tab", "Tab", "Ctrl+Return")
    assert translator.targets == ["La maison"]


def test_typing_through_grey_text_brings_its_tags(online):
    translator = online('<source>Press the <g id="1">Menu</g> button, then wait.</source>')
    text = translator.wait_for_suggestion()
    whole = translator.grid.target.grey
    translator.type(text)
    assert translator.job.target(0) == whole != bipcat.Content(text)


def test_undo_to_an_earlier_confirmation_teaches_that_one_again(online, client):
    translator = online("One.")
    for text in ("Un", "e"):
        translator.type(text)
        translator.press("Ctrl+Return")
    wait(lambda: feedback(client) == ["Une"])
    translator.press("Ctrl+Z", "Ctrl+Z")
    assert (translator.targets, translator.states) == (["Un"], ["confirmed"])
    wait(lambda: feedback(client) == ["Un"])


def test_another_word_is_chosen_from_a_list(online, qapp):
    translator = online("The house is big.")
    translator.type("La maison est ")
    translator.press("Ctrl+Space")
    words = [action.text() for action in wait(qapp.activePopupWidget).actions()]
    translator.press("Down", "Return")
    assert len(set(words)) > 2
    assert translator.typed.strip() == f"La maison est {words[1]}"


def test_a_prompt_names_its_words_and_a_low_rating_changes_them(online, client):
    translator = online(*(f"{LONG[:-1]} in room {number}." for number in range(12)))
    assert translator.learning.asking.currentText() == "Ask often"
    translator.learning.asking.textActivated.emit("Ask very often")
    wait(lambda: translator.engine.info.settings.prompts_per_segment > bipcat.Settings().prompts_per_segment)
    prompt = translator.grid.prompt
    for _ in range(11):
        before = translator.wait_for_suggestion()
        if prompt.words:
            break
        translator.press("Down")
    offer = translator.completion.offer
    assert prompt.words == before[slice(*offer.suggestion.request)] != ""
    translator.click(prompt.stars[2])
    assert translator.grid.target.hasFocus()
    assert translator.wait_for_suggestion(other_than=offer) != before
    assert prompt.words  # what has replaced them is asked about in turn
    assert feedback(client) == [0.6]
    translator.press("Alt+0")
    wait(lambda: translator.engine.info.ratings == 0)


def test_a_good_rating_keeps_the_grey_text_and_the_next_question_can_come(online):
    translator = online(f"{LONG[:-1]}, and then wipe the hatch of the bilge with a damp rag.")
    whole = translator.wait_for_suggestion()
    offer = translator.completion.offer
    assert translator.grid.prompt.words
    translator.press("Alt+4")
    wait(lambda: translator.engine.info.ratings)
    assert (translator.completion.offer, translator.grid.prompt.words) == (offer, "")
    while len(translator.typed) <= len(offer.judged):
        translator.press("Tab")
    assert translator.typed + translator.wait_for_suggestion(other_than=offer) == whole


def test_guided_mode_builds_a_draft_from_ratings_alone(online, client):
    translator = online(LONG)
    translator.press("Ctrl+F2")
    offer, shown = None, []
    while not translator.typed:
        shown.append(translator.wait_for_suggestion(other_than=offer))
        offer = translator.completion.offer
        assert translator.grid.prompt.words
        if len(shown) > 1:
            assert shown[-1][: offer.suggestion.kept].strip() == shown[-2].strip()
        translator.press("Alt+Up")
    assert (translator.typed, translator.grey, translator.states) == (shown[-1], "", ["draft"])
    assert translator.job.segments[0].machine
    wait(lambda: feedback(client) == [1] * len(shown))


def test_post_edit_mode_fills_empty_targets_only(online):
    translator = online(
        "The house is small.",
        "<source>Big.</source><target state='needs-review-translation'>Gr</target>",
        "The cat is black.",
    )
    translator.press("Ctrl+F3")
    assert wait(lambda: translator.typed) == "La maison est petite."
    translator.press("Down", "Down")
    wait(lambda: translator.typed)
    translator.type(" Oui.")
    assert translator.targets == ["La maison est petite.", "Gr", "Le chat est noir. Oui."]
    assert [segment.machine for segment in translator.job.segments] == [True, False, False]
    translator.press("Ctrl+A", "Del", "Up", "Down", "Ctrl+F1")
    translator.wait_for_suggestion()
    assert translator.targets[2] == ""


def test_a_new_term_reaches_the_model(online):
    translator = online("Clean the sensor.")
    assert "sonde" not in translator.wait_for_suggestion()
    offer = translator.completion.offer
    translator.press("Ctrl+E")
    translator.type("sensor")
    translator.press("Return")
    translator.type("sonde")
    translator.press("Return")
    assert translator.glossary.terms == [Term("sensor", "sonde")]
    assert "sonde" in translator.wait_for_suggestion(other_than=offer)


def test_pretranslation_fills_empty_targets_in_one_step_of_undo(online):
    draft = "<source>Big.</source><target state='needs-review-translation'>Gr</target>"
    translator = online(("Hello.", "Salut."), "The house is small.", draft, "Hello.", "The house is small.")
    wait(lambda: len(translator.aids.memory))
    translator.choose("pretranslate")
    wait(lambda: translator.pretranslation.message.text() == "Pre-translated 3 segments.")
    assert translator.targets == ["Salut.", "La maison est petite.", "Gr", "Salut.", "La maison est petite."]
    assert translator.states == ["confirmed", *["draft"] * 4]
    translator.press("Ctrl+Z")
    assert translator.targets == ["Salut.", "", "Gr", "", ""]
    translator.pretranslation.start()
    translator.pretranslation.buttons["Cancel"].click()
    translator.wait_for_suggestion()
    assert translator.targets == ["Salut.", "", "Gr", "", ""]


def test_the_learning_panel_counts_forgets_and_pauses(online, client):
    translator = online("The house is small.", SOURCE)
    panel = translator.learning
    translator.wait_for_suggestion()
    translator.press("Shift+Return", "Ctrl+Return", "Ctrl+Shift+L")
    assert (
        panel.savings.text() == f"Keystrokes saved: {1 - 1 / len('La maison est petite.'):.0%} in 1 segment"
    )
    assert [card.target.text for card in wait(lambda: panel.list.cards)] == ["La maison est petite."]
    assert MODEL in panel.about.text()
    panel.list.setCurrentRow(0)
    translator.click(panel.forget)
    wait(lambda: not panel.list.cards)
    translator.press("Ctrl+Shift+L", "Space", "Esc")
    translator.type(OURS)
    translator.press("Ctrl+Return", "Ctrl+Shift+L")
    wait(lambda: translator.engine.info.settings.paused)
    translator.press("Space")
    wait(lambda: not translator.engine.info.settings.paused)
    assert feedback(client) == []


@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_pressed_the_screen_shows_the_job_and_undo_leads_back(online, qapp, seed):
    tagged = '<source>Press <g id="1">Save</g> or <x id="2"/>.</source>'
    locked = "<source>Two.</source><target>Deux.</target><!--locked-->"
    translator = online("The house is small.", tagged, locked, ("Yes.", "Oui."), "The house is small.", "42")
    before, chance = list(translator.job.segments), random.Random(seed)
    keys = (
        "Tab Tab Shift+Return Ctrl+Return Esc Backspace Del Left Shift+Left Home End Up Down F9 F6 Space "
        "Ctrl+A Ctrl+X Ctrl+V Ctrl+Z Ctrl+Y Ctrl+R Ctrl+1 Ctrl+G Ctrl+Shift+S Alt+Up Alt+Down Alt+0 Alt+Return "
        "Ctrl+F1 Ctrl+F2 Ctrl+F3 Ctrl+S"
    )
    for _ in range(300):
        translator.grid.target.setFocus()
        if chance.random() < 0.3:
            translator.type(chance.choice(translator.grey[:1] * 5 + "aé😀,"))
        else:
            translator.press(chance.choice(keys.split()))
        time.sleep(chance.choice([0, 0, 0, 0.02]))
        target = translator.grid.target
        assert target.page.content() == target.content == translator.job.target(translator.grid.index)
        assert translator.job.segments[2] == before[2]
    qapp.clipboard().clear()
    while translator.job.undo() is not None:
        pass
    assert translator.job.segments == before


def test_work_goes_on_while_the_server_hangs_or_dies(own_home, seat, tmp_path):
    path = write_job(tmp_path / "job.xlf", "One.", "Two.", "The house is small.")
    translator = seat(path, profile="acme", model=MODEL)
    translator.wait_for_suggestion()
    os.kill(local.running().pid, signal.SIGSTOP)
    translator.type("Uno.")
    translator.press("Ctrl+Return", "Ctrl+S")
    assert open_document(path).segments[0].target.text == "Uno."
    stop_server(signal.SIGKILL)
    translator.type("Dos.")
    translator.press("Ctrl+Return")
    assert "maison" in translator.wait_for_suggestion()
    wait(lambda: translator.engine.info.confirmations == 2)
    assert feedback("acme") == ["Uno.", "Dos."]

    os.kill(local.running().pid, signal.SIGSTOP)
    translator.type("Tres.")
    translator.press("Ctrl+Return", "Ctrl+S")
    translator.leave()
    stop_server(signal.SIGKILL)
    translator = seat(path)
    wait(lambda: translator.engine.status is Status.READY and translator.engine.info.confirmations == 3)
    assert feedback("acme") == ["Uno.", "Dos.", "Tres."]
    assert b"Tres." not in (own_home / "outbox.sqlite").read_bytes()


def test_ratings_outlast_the_server_and_the_window(own_home, seat, tmp_path):
    translator = seat(
        path := write_job(tmp_path / "job.xlf", "The house is small."), profile="acme", model=MODEL
    )
    first = translator.wait_for_suggestion()
    offer = translator.completion.offer
    stop_server(signal.SIGKILL)
    translator.press("Alt+5")
    translator.wait_for_suggestion(other_than=offer)
    wait(lambda: translator.engine.info.ratings == 1)
    os.kill(local.running().pid, signal.SIGSTOP)
    translator.press("Alt+2", "Alt+0", "Alt+4")
    translator.leave()
    stop_server(signal.SIGKILL)
    translator = seat(path)
    wait(lambda: not list(Outbox("acme").letters()))
    assert feedback("acme") == [1, 0.8]
    with bipcat.connect() as server:
        assert all(first.startswith(entry.target.text) for entry in server.stored_profile("acme").feedback())
