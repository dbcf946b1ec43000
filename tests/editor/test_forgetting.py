"""What is forgotten or deleted is in no file of the data folder. Nothing teaches it again, or what is undone."""

import os
import signal

import bipcat
from bipcat import local
from tests.editor.driver import wait, write_job
from tests.headless.commands import confirmed, run, stored_anywhere
from tests.support import MODEL, stop_server

SECRET = "Isoetum"


def confirm(translator, *texts):
    for text in texts:
        translator.type(text)
        translator.press("Ctrl+Return")


def taught(name):
    with bipcat.connect() as server:
        return [target for _, target in confirmed(server, name)]


def caught_up(translator):
    """Waits until all that the editor has to tell the profile is told."""
    done = []
    translator.engine.instruct(lambda profile: None, lambda: done.append(True))
    wait(lambda: done)


def test_waiting_confirmations_go_with_what_is_forgotten_or_deleted(own_home, seat, tmp_path):
    path = write_job(tmp_path / "job.xlf", "One.", "Two.", "Three.")
    translator = seat(path, profile="acme", model=MODEL)
    translator.wait_for_model()
    os.kill(local.running().pid, signal.SIGSTOP)
    confirm(translator, f"Un {SECRET}.", "Deux.")
    translator.press("Ctrl+S")
    translator.leave()
    stop_server(signal.SIGKILL)
    assert stored_anywhere(own_home, SECRET) == [own_home / "outbox.sqlite"]
    assert "Forgot 1" in run("profile", "forget", "ACME", "--source", "One.")
    assert stored_anywhere(own_home, SECRET) == []
    translator = seat(path)
    caught_up(translator)
    assert taught("acme") == ["Deux."]


def test_a_profile_that_never_reached_a_server_can_be_deleted(offline, client, home):
    translator = offline("One.")
    confirm(translator, f"Un {SECRET}.")
    assert stored_anywhere(home, SECRET)
    run("profile", "delete", client, "--yes")
    assert stored_anywhere(home, SECRET) == []


def test_an_open_editor_does_not_deliver_what_was_deleted_while_it_waited(seat, client, tmp_path):
    model = tmp_path / "absent"
    translator = seat(write_job(tmp_path / "job.xlf", "One.", "Two."), profile=client, model=str(model))
    wait(lambda: translator.engine.reason)
    confirm(translator, f"Un {SECRET}.")
    run("profile", "delete", client, "--yes")
    with bipcat.connect() as server:
        server.profile(client, "en", "fr", model=MODEL)
    translator.engine.client = type(translator.engine.client)(client, "en", "fr")
    translator.engine.retry()
    confirm(translator, "Deux.")
    caught_up(translator)
    assert taught(client) == ["Deux."]


def test_forget_in_the_editor_leaves_nothing_though_the_work_is_unsaved(seat, client, tmp_path, home):
    (path := tmp_path / "letter.txt").write_text("One. Two.\n")
    translator = seat(path, profile=client, source_language="en", target_language="fr", model=MODEL)
    translator.press("Ctrl+S")
    confirm(translator, f"Un {SECRET}.")
    wait(lambda: stored_anywhere(tmp_path, SECRET))  # the journal
    translator.press("Ctrl+Shift+L")
    wait(lambda: translator.learning.list.cards)
    translator.learning.list.setCurrentRow(0)
    translator.click(translator.learning.forget)
    caught_up(translator)
    assert stored_anywhere(home, SECRET) == []
    translator.press("Ctrl+S", "Ctrl+W")
    assert stored_anywhere(home, SECRET) == []
    assert {each.name for each in tmp_path.iterdir()} == {
        path.name,
        "letter.fr.txt",
        "letter.txt.bipcat-work",
    }
    translator.open(path)
    caught_up(translator)
    assert (translator.targets, taught(client)) == ([f"Un {SECRET}.", ""], [])


def test_undoing_a_confirmation_unteaches_it_alone_and_redoing_teaches_it(online, client):
    translator = online("The hatch is open.", "Two.")
    translator.wait_for_suggestion()
    translator.press("Alt+5")
    confirm(translator, SECRET)
    caught_up(translator)
    source = translator.job.segments[0].source
    translator.press("Ctrl+Z")
    caught_up(translator)
    assert (translator.states[0], taught(client), translator.engine.info.ratings) == ("draft", [], 1)
    assert translator.aids.memory.matches(source) == []
    translator.press("Ctrl+Y")
    translator.type("s")  # an edit makes a draft too, and redoing it unteaches nothing
    translator.press("Ctrl+Z", "Ctrl+Y")
    caught_up(translator)
    assert taught(client) == [SECRET]
    run("profile", "delete", client, "--yes")


def test_undoing_what_a_paused_profile_never_took_keeps_what_it_had(online, client):
    translator = online("One.")
    confirm(translator, "Un")
    caught_up(translator)
    translator.engine.instruct(lambda profile: profile.configure(paused=True))
    confirm(translator, "e")
    translator.press("Ctrl+Z")
    caught_up(translator)
    assert taught(client) == ["Un"]


def test_an_undoing_outlasts_the_window(own_home, seat, tmp_path):
    translator = seat(path := write_job(tmp_path / "job.xlf", "One."), profile="acme", model=MODEL)
    confirm(translator, SECRET)
    caught_up(translator)
    os.kill(local.running().pid, signal.SIGSTOP)
    translator.press("Ctrl+Z")
    translator.leave()
    stop_server(signal.SIGKILL)
    caught_up(seat(path))
    assert taught("acme") == []
