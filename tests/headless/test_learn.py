import pytest

from tests.headless.commands import (
    FRENCH,
    PAIRS,
    confirmed,
    failure,
    new_name,
    run,
    running,
    wait_until,
    write_job,
    write_pairs,
    write_tmx,
)
from tests.support import MODEL


def test_finished_work_is_learned_once_from_every_kind_of_file(tmp_path, server):
    name, pairs = new_name(), write_pairs(tmp_path / "a.tsv")
    files = [pairs, write_job(tmp_path / "b.xlf"), write_tmx(tmp_path / "c.tmx", {"Stop.": "Halte."})]
    assert "a.tsv: 3 finished segments, 3 new" in run("learn", *files, "--profile", name, "--model", MODEL)
    assert run("learn", *files, "--profile", name).count(", 0 new") == 3
    expected = PAIRS | {"Open the hatch.": "Levez le tampon.", "Stop.": "Halte."}
    assert confirmed(server, name) == sorted(expected.items())


def test_a_source_given_twice_ends_as_its_last_translation(tmp_path, server):
    name = new_name()
    (tmp_path / "a.tsv").write_text("Stop.\tHalte.\nStop.\tStop.\n")
    run("learn", tmp_path / "a.tsv", "--profile", name, *FRENCH)
    assert ", 0 new" in run("learn", tmp_path / "a.tsv", "--profile", name)
    assert confirmed(server, name) == [("Stop.", "Stop.")]
    for target in ("Halte.", "Stop."):  # corrected, and corrected back
        run("learn", write_pairs(tmp_path / "a.tsv", {"Stop.": target}), "--profile", name)
        assert confirmed(server, name) == [("Stop.", target)]


def test_one_bad_file_means_that_nothing_is_learned(tmp_path, server):
    name, good = new_name(), write_pairs(tmp_path / "a.tsv")
    (tmp_path / "cut.tmx").write_text("<tmx><body><tu>")
    assert "cut.tmx" in failure("learn", good, tmp_path / "cut.tmx", "--profile", name, *FRENCH)
    assert "give --from and --to" in failure("learn", good, "--profile", name)
    assert name not in [info.name for info in server.profiles()]


def test_a_paused_profile_does_not_seem_to_learn(tmp_path, server):
    profile = server.profile(new_name(), "en", "fr", model=MODEL)
    profile.configure(paused=True)
    assert "paused" in failure("learn", write_pairs(tmp_path / "a.tsv"), "--profile", profile.name)


def test_a_watched_folder_is_learned_as_it_is_saved(tmp_path, server):
    name, memory = new_name(), tmp_path / "omegat" / "project_save.tmx"
    memory.parent.mkdir()
    write_tmx(memory, {"Stop.": "Halte.", "Secret.": "Mystère."})
    with running("learn", "--watch", tmp_path, "--profile", name, *FRENCH) as process:
        next(line for line in process.stdout if "2 new segments" in line)
        server.stored_profile(name).forget(source="Secret.")
        memory.write_bytes(memory.read_bytes()[:90])
        assert "Not learned yet" in next(process.stdout)
        write_tmx(memory, {"Stop.": "Arrêtez.", "Secret.": "Mystère.", "Go.": "Filez."})
        assert "2 new segments" in next(process.stdout)
        write_tmx(tmp_path / "export.tmx", {"Stop.": "Arrêtez.", "Go.": "Filez.", "Run.": "Courez."})
        wait_until(lambda: ("Run.", "Courez.") in confirmed(server, name))
    assert confirmed(server, name) == [("Go.", "Filez."), ("Run.", "Courez."), ("Stop.", "Arrêtez.")]


@pytest.mark.parametrize(
    "undoing",
    [("forget", "--source", "Secret."), ("rollback", "--to", 0), ("delete", "--yes")],
    ids=lambda words: words[0],
)
def test_a_new_watch_does_not_bring_back_what_was_taken_away(tmp_path, server, undoing):
    name, memory = new_name(), write_tmx(tmp_path / "a.tmx", {"Secret.": "Mystère."})
    run("learn", memory, "--profile", name, *FRENCH)
    run("profile", undoing[0], name.upper(), *undoing[1:])
    write_tmx(memory.rename(tmp_path / "b.tmx"), {"Secret.": "Mystère.", "Go.": "Filez."})
    with running("learn", "--watch", tmp_path, "--profile", name, *FRENCH) as process:
        next(line for line in process.stdout if "passed over 1 forgotten segment" in line)
    assert confirmed(server, name) == [("Go.", "Filez.")]
    assert ", 1 new" in run("learn", tmp_path / "b.tmx", "--profile", name)  # when asked, it does
