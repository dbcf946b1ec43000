import json
from datetime import date, timedelta

import pytest

from bipcat import Term
from bipcat_desktop.assist import Resources
from tests.headless.commands import (
    FRENCH,
    PAIRS,
    attempt,
    confirmed,
    failure,
    new_name,
    run,
    stored_anywhere,
    write_job,
    write_pairs,
)


@pytest.fixture
def name(tmp_path):
    """A profile that has learned `done.tsv`."""
    name = new_name()
    run("learn", write_pairs(tmp_path / "done.tsv"), "--profile", name, *FRENCH)
    return name


def test_list_and_show(name, server):
    server.stored_profile(name).configure(log_only=True)
    [row] = [line.split() for line in run("profile", "list").splitlines() if line.startswith(name)]
    assert row[1:5] == ["en", "fr", "3", "0"]
    shown = run("profile", "show", name)
    assert all(
        fact in shown for fact in ("en to fr", "t5-small", "log_only True", "done.tsv#", "Rincez le clapet")
    )
    assert "Rincez" not in run("--profile", name, "profile", "show", "--recent", 0)
    assert "nobody" in failure("profile", "show", "nobody")


def test_an_export_becomes_a_new_profile(name, tmp_path, server):
    copy = new_name()
    Resources(name, "en", "fr").add_terms([Term("keel", "quille")], ["motopompe"])
    run("profile", "export", name, "-o", tmp_path / "a.bipcat")
    assert "3 confirmed segments" in run("profile", "import", tmp_path / "a.bipcat", "--profile", copy)
    assert confirmed(server, copy) == sorted(PAIRS.items())
    moved = Resources(copy, "en", "fr")
    assert (list(moved.glossary), moved.words) == ([Term("keel", "quille")], {"motopompe"})
    server.stored_profile(name).export(tmp_path / "bare.bipcat")
    assert "3 confirmed" in run("profile", "import", tmp_path / "bare.bipcat", "--profile", new_name())
    assert name in failure("profile", "import", tmp_path / "a.bipcat")
    failure("profile", "import", tmp_path / "done.tsv", "--profile", new_name())


def test_a_file_is_forgotten_by_its_path_even_when_it_is_gone(name, tmp_path, server, home):
    job = write_job(tmp_path / "job.xlf")
    secret = write_pairs(tmp_path / "secret.tsv", {"Project Quillwort": "Projet Isoète"})
    run("learn", job, secret, "--profile", name)
    (tmp_path / "other").mkdir()
    assert "namesake" in failure(
        "profile", "forget", name, "--document", write_pairs(tmp_path / "other/done.tsv")
    )
    secret.unlink()
    for path in (job, secret):
        assert run("profile", "forget", name, "--document", path) == "Forgot 1 event\n"
    assert confirmed(server, name) == sorted(PAIRS.items())
    assert stored_anywhere(home, "Quillwort") == []
    assert "nothing was forgotten" in failure("profile", "forget", name, "--document", job)


def test_a_segment_is_forgotten_by_its_source_or_its_event(name, server):
    first, second, _ = PAIRS.items()
    run("profile", "forget", name, "--event", server.stored_profile(name).feedback()[0].event)
    run("profile", "forget", name, "--source", second[0])
    assert confirmed(server, name) == [first]


def test_a_rollback_keeps_the_day_or_the_event_that_it_names(name, server):
    oldest = server.stored_profile(name).feedback()[-1]
    assert "Set aside 0 events" in run("profile", "rollback", name, "--to", date.today())
    assert "Set aside 2 events" in run("profile", "rollback", name, "--to", oldest.event)
    assert "Set aside 1 event " in run("profile", "rollback", name, "--to", date.today() - timedelta(2))
    assert confirmed(server, name) == []


def test_delete_asks_and_takes_the_glossary_too(name, server, home):
    Resources(name, "en", "fr").add_terms([Term("bilge", "sentine")])
    assert "bilge  sentine" in run("profile", "glossary", name)
    for answer in ("n\n", "\n", ""):
        assert attempt("profile", "delete", name, input=answer).returncode == 1
    assert len(confirmed(server, name)) == 3
    run("profile", "delete", name, input="y\n")
    assert stored_anywhere(home, "sentine") == []
    assert name not in run("profile", "list")
    run("profile", "delete", server.profile(name, "en", "fr", model=FRENCH[-1]).name, "--yes")


def test_scores_are_imported_once_and_the_log_is_exported(name, tmp_path, server):
    scores = tmp_path / "scores.csv"
    scores.write_text(
        "Source;MT;Score\nIt leaks.;Ça fuit.;80\nIt is old.;Il a l'âge.;12,5\n", encoding="utf-8"
    )
    for _ in range(2):
        run("profile", "import-log", scores, "--profile", name)
    run("profile", "export-log", name, "-o", tmp_path / "log.jsonl")
    _, *lines = map(json.loads, (tmp_path / "log.jsonl").read_text(encoding="utf-8").splitlines())
    assert {line["output"]: line["score"] for line in lines if "score" in line} == {
        "Ça fuit.": 0.8,
        "Il a l'âge.": 0.125,
    }
    assert len(lines) == 5
    assert "--best" in failure("profile", "import-log", scores, "--profile", name, "--best", 5)
    assert server.stored_profile(name).info().ratings == 2
