"""Files as this release stores them, which every later one must open. Newer ones are refused untouched."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bipcat import Conflict, Pair
from bipcat_desktop.assist.forgetting import bar, not_barred
from bipcat_desktop.assist.outbox import Outbox
from bipcat_desktop.editor.work import preferences


@pytest.fixture
def job(own_home, tmp_path):
    shutil.copytree(Path(__file__).parent / "fixtures/format-1", tmp_path, dirs_exist_ok=True)
    return tmp_path / "job/letter.txt"


def test_the_first_formats_open(seat, job, no_server):
    translator = seat(job, profile="other", source_language="en", target_language="fr", server=no_server)
    assert (translator.targets, translator.states) == (["Bonjour.", "À bientôt."], ["confirmed", "draft"])
    assert preferences.get("text_size", 0) == 17
    [letter] = Outbox("acme").letters()
    assert (letter.target.text, len(letter.target.codes), letter.undone) == ("Bonjour.", 1, False)
    ratings = [letter._replace(feedback_id="a", reward=0.0, undone=undone) for undone in (False, True)]
    for rating in ratings:
        Outbox("acme").add(rating)
    assert list(Outbox("acme").letters()) == [letter, *ratings]
    kept = Pair("Secret.", "Secret.")
    assert not_barred("acme", [Pair("Secret.", "Mystère."), kept]) == [kept]


def test_newer_formats_are_refused_untouched(seat, job, no_server, own_home):
    [letter] = Outbox("acme").letters()
    [journal], [barred] = job.parent.glob(".*.bipcat-unsaved"), own_home.glob("forgotten/*.json")
    for path in (journal, barred):
        path.write_text('{"format": 2}')
    with closing(sqlite3.connect(outbox := own_home / "outbox.sqlite")) as database:
        database.execute("PRAGMA user_version = 3")
    translator = seat(profile="other", source_language="en", target_language="fr", server=no_server)
    assert f"{journal.name} was written by a newer" in translator.open(job)
    assert journal.read_text() == '{"format": 2}'
    for path, use in (
        (barred, lambda: bar("acme", [letter])),
        (outbox, lambda: Outbox("acme")),
    ):
        before = path.read_bytes()
        with pytest.raises(Conflict, match=f"{path.name} was written by a newer"):
            use()
        assert path.read_bytes() == before
