"""What a profile keeps, and what it lets go: restarts, replay, rollback, forgetting, export."""

import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from datetime import UTC, datetime

import pytest

import bipcat
from bipcat import Mode, Pair
from tests.networks import SENTENCES, stored_marian
from tests.support import MODEL, stop_server

PROBE = "The new pump is in the cellar."
WORK = [
    Pair("The pump is old.", "La turbinette est vieille.", "job", "1"),
    Pair("Clean the pump every week.", "Nettoyez la turbinette chaque semaine.", "job", "2"),
    Pair("The cellar is dry.", "Le caveau est sec.", "other", "1"),
]


@pytest.fixture
def named(server, request):
    return server.profile(request.node.name, "en", "fr", model=MODEL)


def confirm(profile, *pairs):
    for source, target, document_id, segment_id in pairs:
        with profile.segment(source, document_id=document_id, segment_id=segment_id) as segment:
            segment.confirm(target)


def behaviour(profile, source=PROBE):
    """A suggestion with its entropies, in which any change of adapter, gate or memory shows."""
    profile.wait_until_learned()
    with profile.segment(source) as segment:
        suggestion = segment.suggest()
    return suggestion.text, suggestion.words


def taught(server, *pairs):
    profile = server.profile(None, "en", "fr", model=MODEL)
    confirm(profile, *pairs)
    return profile


def holds(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_what_was_learned_is_there_after_a_restart(own_home, how):
    with bipcat.connect() as server:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        plain = behaviour(profile)
        confirm(profile, *WORK)
        with profile.segment(SENTENCES[3]) as segment:
            segment.rate(segment.suggest(), 1.0)
        learned = behaviour(profile)
        stop_server(how)
    if how == signal.SIGTERM:  # a damaged checkpoint costs only the time to learn it again
        (checkpoint,) = own_home.rglob("*.safetensors")
        checkpoint.write_bytes(checkpoint.read_bytes()[:-100] + bytes(range(100)))
    with bipcat.connect() as server:
        assert behaviour(server.profile("acme")) == learned != plain


def test_the_memory_serves_the_very_next_suggestion(profile):
    profile.configure(confirmation_rate=0)
    confirm(profile, Pair("Switch off the pump at night.", "Éteignez la manœuvrette la nuit.", "", ""))
    with profile.segment("Switch off the pump at noon.") as segment:
        assert segment.suggest("Éteignez la ").text.startswith("manœuvrette")
    assert "manœuvrette" in profile.translate(["Switch off the pump at noon."])[0]


def test_one_profile_never_affects_another(server, profile):
    plain = behaviour(profile)
    assert "turbinette" in behaviour(taught(server, *WORK))[0]
    assert behaviour(profile) == plain
    assert profile.feedback() == []


def test_confirming_again_replaces_what_a_segment_taught(server):
    wrong = WORK[0]._replace(target="La bombarde est vieille.")
    corrected = taught(server, wrong)
    corrected.wait_until_learned()
    confirm(corrected, WORK[0])
    assert behaviour(corrected) == behaviour(taught(server, WORK[0]))
    assert corrected.info().confirmations == 1


def test_learning_the_same_work_twice_counts_once(profile):
    pairs = [*WORK, Pair("Close.", "Fermer."), Pair("Close.", "Proche."), Pair("Empty.", " ")]
    assert (profile.learn(pairs), profile.learn(pairs)) == (5, 0)
    assert profile.learn([WORK[0]._replace(target="La pompe est vieille.")]) == 1
    assert profile.translate([WORK[0].source, "Close."]) == ["La pompe est vieille.", "Proche."]


def test_replay_gives_the_same_bits_whatever_the_learner_lagged(named):
    confirm(named, *WORK)
    with named.segment(SENTENCES[1]) as segment:
        taken_back = segment.rate(segment.suggest(), 0.2)
        segment.rate(segment.suggest(mode=Mode.GUIDED), 0.9)
        segment.retract(taken_back)
    confirm(named, WORK[1]._replace(target="Lavez la turbinette chaque semaine."))
    before = behaviour(named)
    command = [sys.executable, "-m", "bipcat_server", "replay", "--profile", named.name]
    assert "bit for bit" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert behaviour(named) == before


def test_replay_moves_a_profile_to_another_model_and_back(named, tmp_path):
    confirm(named, *WORK)
    with named.segment(SENTENCES[3]) as segment:
        segment.rate(segment.suggest(), 1.0)
    before = behaviour(named)
    assert not named.replay(stored_marian(tmp_path / "marian"))
    assert (named.model.name, named.info().pending, named.info().notice) == (str(tmp_path / "marian"), 0, "")
    assert named.translate([WORK[0].source]) == [WORK[0].target]
    named.replay(MODEL)
    assert behaviour(named) == before


def test_rollback_to_an_event_or_a_time_and_forward_again(server, profile):
    plain, start = behaviour(profile), datetime.now(UTC)
    confirm(profile, *WORK)
    learned = behaviour(profile)
    assert profile.rollback(1) == 2
    assert behaviour(profile) == behaviour(taught(server, WORK[0]))
    assert profile.rollback(start) == 1
    assert behaviour(profile) == plain
    profile.rollback(3)
    assert behaviour(profile) == learned
    with pytest.raises(bipcat.NotFound, match="no event 99"):
        profile.rollback(99)


def test_forgotten_text_is_in_no_suggestion_and_no_file(server, named, home):
    secret = Pair("The pump is from Quorvatech.", "La zibulette vient de Quorvatech.", "secret", "1")
    confirm(named, WORK[2], secret._replace(target="La zibulette est de Quorvatech."), secret)
    named.replay()  # leaves a checkpoint
    with named.segment("The pump is from Spain.") as still_open:
        echo = still_open.suggest()
        assert "zibulette" in echo.text
        still_open.rate(echo, 1.0)
        assert holds(home, "zibulette")
        assert named.forget(document_id="secret") == 2
        assert "zibulette" not in still_open.suggest().text
        with pytest.raises(bipcat.NotFound):
            still_open.rate(echo, 1.0)
    assert holds(home, "zibulette") == holds(home, "Quorvatech") == []
    assert behaviour(named, secret.source) == behaviour(taught(server, WORK[2]), secret.source)


def test_forgetting_selects_by_segment_source_or_event(profile):
    confirm(profile, *WORK)
    with pytest.raises(bipcat.InvalidInput, match="name a document"):
        profile.forget()
    assert profile.forget(document_id="nothing") == 0
    assert profile.forget(document_id="job", segment_id="1") == 1
    assert profile.forget(source=" The cellar  is dry.") == 1
    assert profile.forget(event=profile.feedback()[0].event) == 1
    assert profile.feedback() == []


def test_an_export_carries_a_profile_and_deleting_leaves_nothing(server, named, home, tmp_path):
    confirm(named, Pair("The pump is new.", "La gargouillette est neuve.", "job", "1"))
    named.configure(mu=0.6)
    before, feedback = behaviour(named), named.feedback()
    named.export(f"{tmp_path}/acme.bipcat")
    with pytest.raises(bipcat.Conflict, match="exists already"):
        server.import_profile(tmp_path / "acme.bipcat")
    named.delete()
    assert holds(home, "gargouillette") == []
    info = server.import_profile(f"{tmp_path}/acme.bipcat", "carried")
    assert (info.settings.mu, info.pending) == (0.6, 0)
    assert (behaviour(server.profile("carried")), server.profile("carried").feedback()) == (before, feedback)


def test_a_file_that_is_no_export_or_a_newer_one_is_refused(server, tmp_path):
    path = tmp_path / "bad.bipcat"
    path.write_bytes(b"not an archive")
    with pytest.raises(bipcat.InvalidInput, match="not an exported profile"):
        server.import_profile(path, "refused")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", '{"format": 3}')
    with pytest.raises(bipcat.Conflict, match="newer BipCAT"):
        server.import_profile(path, "refused")
    assert "refused" not in [info.name for info in server.profiles()]


def test_a_log_from_a_newer_release_is_refused_untouched(own_home):
    with bipcat.connect() as server:
        server.profile("future", "en", "fr", model=MODEL)
    stop_server()
    (log,) = own_home.rglob("log.sqlite")
    with closing(sqlite3.connect(log)) as database:
        database.execute("PRAGMA user_version = 3")
    stored = log.read_bytes()
    with bipcat.connect() as server, pytest.raises(bipcat.Conflict, match="format 3, from a newer BipCAT"):
        server.profile("future", "en", "fr")
    assert log.read_bytes() == stored


def test_the_guard_backs_off_an_adapter_that_has_become_worse_and_says_so(profile):
    profile.configure(confirmation_rate=0.05)
    profile.learn(
        [Pair(f"The box number {n} is heavy.", f"La boîte numéro {n} est lourde.") for n in range(8)]
    )
    profile.wait_until_learned()
    assert "backed off" in profile.info().notice
