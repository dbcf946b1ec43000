"""The start page, and whose model a job uses."""

import os
import signal
from pathlib import Path

import pytest

import bipcat
from bipcat import Download, local
from bipcat_desktop.editor import start
from bipcat_desktop.editor.work.engine import Status
from tests.editor.driver import wait, write_job
from tests.headless.commands import failure
from tests.support import MODEL


def test_the_sample_is_a_copy_that_no_client_learns_from(seat, client):
    original = Path(start.__file__).with_name("sample.xlf").read_bytes()
    translator = seat(profile=client, model=MODEL)
    translator.press("Tab", "Space")
    assert translator.focus() is None
    translator.wait_for_suggestion()
    translator.press("Shift+Return", "Ctrl+Return", "Ctrl+S")
    assert translator.engine.info.scratch
    worked_on = translator.job.path
    translator.press("Ctrl+W")
    translator.click(translator.window.start.sample)
    translator.wait_for_model()
    assert translator.job.path.read_bytes() == original != worked_on.read_bytes()


def test_the_client_is_asked_for_once_a_job(seat, client, tmp_path):
    path = write_job(tmp_path / "job.xlf", "One.")
    translator = seat(path)
    dialog = translator.focus()
    assert (dialog.start.isEnabled(), dialog.source.isEnabled()) == (False, False)
    wait(lambda: MODEL in dialog.model.text() and "licence" in dialog.model.text())
    translator.leave()

    translator = seat(path, model=MODEL)
    translator.type(client)
    translator.press("Return")
    translator.wait_for_model()
    assert translator.engine.info.name == client
    translator.focus()
    translator.press("Ctrl+W")
    translator.window.start.recent.setFocus()
    translator.press("Down", "Return")
    assert translator.focus() is None
    translator.wait_for_model()
    assert translator.engine.info.name == client
    translator.leave()

    write_job(path, "Another client's text.")
    assert seat(path).focus().name.currentText() == ""


def test_a_text_takes_its_languages_from_the_profile_or_the_dialog(seat, server, client, tmp_path):
    server.profile(client, "en", "de", model=MODEL)
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text("The house is small.")
    translator = seat(tmp_path / "a.txt", profile=client)
    translator.wait_for_model()
    assert translator.wait_for_suggestion() == "Das Haus ist klein."

    translator.open(tmp_path / "b.txt")
    dialog = translator.focus()
    translator.type(client.upper())
    wait(dialog.start.isEnabled)
    assert (dialog.source.tag, dialog.target.tag) == ("en", "de")
    translator.press("Tab", "Tab", "Ctrl+A")
    translator.type("french")
    assert not dialog.start.isEnabled()
    assert "en → de, not en → fr" in dialog.model.text()
    translator.click(dialog.scratch)
    translator.wait_for_model()
    assert (translator.engine.info.scratch, translator.languages) == (True, ("en", "fr"))


@pytest.mark.parametrize(("typed", "tag"), [("es", "es"), ("ar", "ar"), ("Germ", "de"), ("pt_br", "pt-BR")])
def test_a_language_is_typed_as_a_code_or_a_name(seat, no_server, tmp_path, typed, tag):
    (tmp_path / "a.txt").write_text("One.")
    translator = seat(tmp_path / "a.txt", source_language="en", server=no_server)
    translator.type("acme")
    translator.press("Tab", "Tab")
    translator.type(typed)
    translator.press("Return")
    assert translator.languages == ("en", tag)


def test_a_profile_of_other_languages_is_not_taught(seat, server, client, tmp_path):
    profile = server.profile(client, "en", "de", model=MODEL)
    translator = seat(write_job(tmp_path / "fr.xlf", "One."), profile=client)
    wait(lambda: translator.engine.status is Status.OFFLINE)
    assert {"de", "fr"} <= set(
        translator.model_notice.message.text().replace(",", " ").replace(".", " ").split()
    )
    translator.type("Un.")
    translator.press("Ctrl+Return")
    translator.leave()
    translator = seat(write_job(tmp_path / "de.xlf", "Two.", languages=("en", "de")), profile=client)
    translator.type("Zwei.")
    translator.press("Ctrl+Return")
    wait(lambda: any(entry.target.text == "Zwei." for entry in profile.feedback()))
    assert len(profile.feedback()) == 1


def test_languages_that_clash_with_the_file_are_refused(seat, client, no_server, tmp_path):
    path = write_job(tmp_path / "job.xlf", "One.")
    translator = seat(profile=client, target_language="de", server=no_server)
    assert "fr, not into de" in translator.open(path)
    assert translator.open(path) == ""


def test_a_file_named_on_the_command_line_fails_in_the_terminal(tmp_path):
    assert "absent.xlf: no such file" in failure(tmp_path / "absent.xlf")
    assert "not into de" in failure(write_job(tmp_path / "job.xlf", "One."), "--profile", "a", "--to", "de")


def test_the_window_can_be_typed_in_before_the_model_is_ready(own_home, seat, tmp_path):
    with bipcat.connect():
        os.kill(local.running().pid, signal.SIGSTOP)
        translator = seat(write_job(tmp_path / "job.xlf", "The house is small."), profile="acme", model=MODEL)
        translator.type("La mai")
        assert (translator.window.isVisible(), translator.engine.status) == (True, Status.STARTING)
        assert "You can type meanwhile" in translator.grid.prompt.message.text()
        os.kill(local.running().pid, signal.SIGCONT)
        assert translator.wait_for_suggestion() == "son est petite."


def test_with_no_model_it_is_still_an_editor(seat, client, tmp_path):
    translator = seat(write_job(tmp_path / "job.xlf", "One."), profile=client, model=str(tmp_path))
    wait(lambda: translator.engine.status is Status.OFFLINE)
    assert "No suggestions" in translator.model_notice.message.text()
    translator.type("Première.")
    translator.press("Ctrl+Return", "Ctrl+S")
    assert "Première." in translator.job.path.read_text(encoding="utf-8")


def test_the_client_can_be_changed_and_the_work_stays(offline, client):
    translator = offline("One.")
    translator.type("Un.")
    translator.choose("change_client")
    translator.focus()
    translator.type(f"other {client}")
    translator.press("Return")
    assert (translator.engine.client.profile, translator.targets) == (f"other {client}", ["Un."])


def test_a_download_shows_its_size_and_progress(offline):
    translator = offline("One.")
    translator.engine.downloading.emit(Download(MODEL, 60_000_000, 240_000_000), "apache-2.0")
    banner = translator.model_notice
    assert "(licence apache-2.0): 60 of 240 MB" in banner.message.text()
    assert (banner.progress.value(), list(banner.buttons)) == (250, ["Cancel"])
