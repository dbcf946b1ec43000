"""Retraining through the client and the command. The rater dislikes one word, which the model favours."""

import ipaddress
import itertools
import json
import random
import subprocess
import sys
import time
import uuid
import zipfile
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import safetensors.numpy

import bipcat
from bipcat import Mode, Pair
from bipcat_server.retraining.entries import unpack
from bipcat_server.store import profiles
from tests.pretraining import toy
from tests.support import MODEL, ROOT, stop_server

VERBS = ["Open", "Change", "Copy", "Check", "Close", "Show", "Print", "Move", "Keep", "Use"]
KINDS = ["new", "old", "first", "last", "whole", "same", "other", "next", "large", "small"]
LONG = " Then wait until the dialog has closed, and choose one of the commands in the list that is shown below it."
LSTM = ROOT / "tests/pretraining/fixtures/format-1"
EARLIER = Pair("The pump is old.", "La turbinette est vieille.", "manual")
MEANWHILE = Pair("The valve is new.", "Le clapeton est neuf.", "leaflet")


@pytest.fixture(scope="module")
def ratings():
    sources = [
        f"{v} the {k} {noun}." for v, k, noun in itertools.product(VERBS, KINDS, ("range", "file", "page"))
    ]
    # Steps of long entries take several passes, which several processes can share.
    sources[1:60:3] = [source[:-1] + "," + LONG.lower() for source in sources[1:60:3]]
    with bipcat.connect() as server:
        outputs = server.profile(None, "en", "fr", model=MODEL).translate(sources)
    return [
        {
            "source": source,
            "output": output,
            "score": 30 if "gamme" in output else 90,
            "document_id": f"form-{number}",
        }
        for number, (source, output) in enumerate(zip(sources, outputs, strict=True))
    ]


def filled(server, folder, records):
    profile = server.profile(uuid.uuid4().hex, "en", "fr", model=MODEL)
    (path := folder / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    profile.import_log(path)
    return profile


@pytest.fixture(scope="module")
def avoids_the_word(ratings):
    """Whether a profile has dropped it from most of the translations that had it."""
    sources = [record["source"] for record in ratings if "gamme" in record["output"]][::4]

    def avoids(profile):
        profile.wait_until_learned()
        return sum("gamme" in target for target in profile.translate(sources)) < len(sources) / 2

    return avoids


def half_finished(profile):
    return list(profiles.folder_of(profile.name).glob("retraining/*"))


def adapter(export, member):
    with zipfile.ZipFile(export) as archive:
        name = next(name for name in archive.namelist() if name.startswith(member))
        return safetensors.numpy.load(archive.read(name))["adapter"]


class Stop(Exception):
    pass


def stop_at(done):
    def progress(news):
        if news.done >= done:
            raise Stop

    return progress


@pytest.fixture(scope="module")
def run(tmp_path_factory, ratings, avoids_the_word):
    """A retraining that is cancelled and taken up again, while the translator works on."""
    folder = tmp_path_factory.mktemp("run")
    seen = SimpleNamespace(
        before=folder / "before.bipcat", after=folder / "after.bipcat", news=[], typed=None
    )
    with bipcat.connect() as server:
        profile = filled(server, folder, ratings)
        profile.learn([EARLIER])
        seen.avoided_before = avoids_the_word(profile)
        profile.export(seen.before)
        with pytest.raises(Stop):
            profile.retrain(progress=stop_at(600))
        seen.cancelled = profile.info()

        def work_on(news):
            seen.news.append(news)
            if not seen.typed:
                with profile.segment(MEANWHILE.source, document_id=MEANWHILE.document_id) as segment:
                    seen.typed = segment.suggest("Le ").text
                    segment.confirm(MEANWHILE.target)

        seen.verdict = profile.retrain(progress=work_on)
        profile.wait_until_learned()
        profile.export(seen.after)
        seen.left = half_finished(profile)
    return seen


def imported(server, export):
    return server.profile(server.import_profile(export, uuid.uuid4().hex).name)


@pytest.fixture
def retrained(server, run):
    return imported(server, run.after)


def test_what_the_ratings_favour_is_learned_and_adopted(run, retrained, avoids_the_word):
    assert run.verdict.adopted, run.verdict
    assert (run.verdict.objective, run.verdict.entries + run.verdict.held_out) == ("ĉDC", 300)
    assert run.verdict.rank_correlation > 0.5
    assert retrained.info().retrained == run.verdict.event == 303
    assert (run.avoided_before, avoids_the_word(retrained)) == (False, True)
    assert not run.left


def test_a_cancelled_run_changes_nothing_and_is_taken_up_again(run):
    assert (run.cancelled.retrained, run.cancelled.pending) == (0, 0)
    assert run.news[0].stage == "Learning"
    assert [news.done for news in run.news] == sorted(news.done for news in run.news)


def test_keystrokes_are_served_meanwhile_and_feedback_is_learned_on_top(run, retrained):
    assert run.typed
    assert retrained.translate([EARLIER.source, MEANWHILE.source]) == [EARLIER.target, MEANWHILE.target]
    assert not np.array_equal(adapter(run.after, "checkpoint"), adapter(run.after, "adapters"))


def test_a_replay_gives_the_same_bits(retrained):
    assert retrained.replay()


def test_the_same_ratings_are_not_learned_twice(retrained):
    with pytest.raises(bipcat.Conflict, match="has none since it was last retrained"):
        retrained.retrain()


def test_on_another_base_model_its_ratings_serve_again(retrained):
    retrained.replay(LSTM)
    retrained.lay_out_retraining()
    assert half_finished(retrained)


def test_an_adoption_is_rolled_back_and_forward_and_undone(run, retrained, avoids_the_word):
    assert retrained.rollback(run.verdict.event - 1) == 1
    assert not avoids_the_word(retrained)
    retrained.rollback(run.verdict.event)
    assert avoids_the_word(retrained)
    retrained.learn([Pair("Close the door.", "Fermez la porte.")])
    retrained.undo_retraining()
    assert not avoids_the_word(retrained)
    assert (retrained.info().retrained, retrained.info().confirmations) == (0, 3)


@pytest.mark.parametrize(("document", "stays"), [("form-7", False), ("manual", False), ("leaflet", True)])
def test_forgetting_what_it_learned_from_erases_an_adoption(run, retrained, document, stays, avoids_the_word):
    assert retrained.forget(document_id=document) == 1
    assert avoids_the_word(retrained) == bool(retrained.info().retrained) == stays
    weights = adapter(run.after, "adapters").tobytes()[:256]
    files = [path for path in profiles.folder_of(retrained.name).rglob("*") if path.is_file()]
    assert stays or not any(weights in path.read_bytes() for path in files)


def test_forgetting_ends_a_run_and_its_half_finished_work(server, run):
    profile = imported(server, run.before)
    profile.lay_out_retraining()
    assert half_finished(profile)
    profile.forget(document_id="form-1")
    assert not half_finished(profile)
    with pytest.raises(bipcat.Conflict, match="has been taken away"):
        profile.retrain(progress=lambda news: news.done and profile.forget(document_id="form-2"))
    assert not half_finished(profile)
    assert not profile.info().retrained


def listening(process):
    """The addresses on which a launcher's workers listen."""
    with suppress(psutil.Error):
        sockets = [each for worker in process.children() for each in worker.net_connections()]
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    return set()


def test_two_processes_match_one_and_keep_to_this_machine(server, run, tmp_path):
    profile = imported(server, run.before)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    local = ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *local, "-m", "bipcat_server", "retrain", "--profile", profile.name]
    addresses, deadline = set(), time.monotonic() + 900
    with (tmp_path / "said").open("w") as said:
        launcher = psutil.Popen(command, stdout=said, stderr=said)
    while launcher.poll() is None:
        addresses |= listening(launcher)
        if time.monotonic() > deadline:
            launcher.terminate()
        time.sleep(0.5)
    said = (tmp_path / "said").read_text()
    assert (launcher.returncode, said.count("is now in use")) == (0, 1), said
    assert {ipaddress.ip_address(address).is_loopback for address in addresses} == {True}
    profile.export(tmp_path / "two.bipcat")
    start = adapter(run.before, "checkpoint")
    one, two = (adapter(export, "adapters") - start for export in (run.after, tmp_path / "two.bipcat"))
    assert np.linalg.norm(one - two) < 1e-6 * np.linalg.norm(one)


def test_an_adoption_outlives_its_checkpoints_and_the_command_starts_a_server(run, own_home, avoids_the_word):
    with bipcat.connect() as server:
        name = server.import_profile(run.after).name
    stop_server()
    for checkpoint in profiles.folder_of(name).glob("checkpoints/*"):
        checkpoint.unlink()
    command = [sys.executable, "-m", "bipcat_server", "retrain", "--profile", name]
    done = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.startswith("error: retraining needs 200 ratings")
    with bipcat.connect() as server:
        assert avoids_the_word(server.profile(name))


def test_ratings_learned_online_are_retrained_on_from_before_the_latest(
    server, tmp_path, ratings, avoids_the_word
):
    def rate_online(records):
        for record in records:
            with profile.segment(record["source"]) as segment:
                suggestion = segment.suggest()
                segment.rate(suggestion, 0.3 if "gamme" in suggestion.text else 0.9)
        profile.wait_until_learned()

    def in_use(name):
        profile.export(tmp_path / name)
        return adapter(tmp_path / name, "checkpoint")

    def laid(name):
        return safetensors.numpy.load_file(half_finished(profile)[0] / f"{name}.safetensors")

    mixed = random.Random(0).sample(ratings[60:], 239)
    profile = filled(server, tmp_path, mixed[:189])
    profile.configure(prompts_per_segment=0, rating_rate=1e-6)  # too slow to drop the word by itself
    rate_online(mixed[189:192])
    earlier = in_use("earlier")
    for checkpoint in profiles.folder_of(profile.name).glob("checkpoints/*"):
        checkpoint.unlink()
    rate_online([*mixed[192:], mixed[190]])
    profile.learn([EARLIER])
    profile.wait_until_learned()
    latest = in_use("latest")

    with pytest.raises(Stop):
        profile.retrain(progress=stop_at(991))
    assert np.array_equal(laid("plan")["adapter"], earlier)
    assert len(unpack(laid("held-0"))) == 47  # but for the one whose source that adapter was taught
    trained = laid("cdc")["adapter"]
    assert profile.retrain().adopted
    assert avoids_the_word(profile)
    step = latest - earlier
    assert (trained - earlier) @ step < 0.5 * step @ step < (in_use("adopted") - earlier) @ step


def laid_out(profile):
    profile.lay_out_retraining()
    shards = half_finished(profile)[0].glob("*-*.safetensors")
    return [entry for path in shards for entry in unpack(safetensors.numpy.load_file(path))]


def test_a_source_that_the_profile_was_taught_is_neither_learned_nor_held_out(server, tmp_path, ratings):
    profile, (confirmed, rated) = filled(server, tmp_path, ratings[60:]), ratings[60:62]
    profile.learn([Pair(confirmed["source"].upper(), "Faites-le.")])
    with profile.segment(rated["source"]) as segment:
        segment.rate(segment.suggest(), 0.2)
    assert sum(entry.rated for entry in laid_out(profile)) == 238


def test_half_finished_work_of_another_format_is_begun_again(server, run):
    profile = imported(server, run.before)
    profile.lay_out_retraining()
    plan = safetensors.numpy.load_file(path := half_finished(profile)[0] / "plan.safetensors")
    safetensors.numpy.save_file({name: plan[name] for name in plan.keys() - {"format"}}, path)
    profile.lay_out_retraining()
    assert half_finished(profile) not in ([], [path.parent])


def test_the_papers_lstm_is_trained_and_judged_too(server, tmp_path):
    profile, sources = server.profile(None, "en", "fr", model=LSTM), [pair[0] for pair in toy.TRAINING]
    records = [
        {"source": source, "output": output, "score": 20 if "rouge" in output else 90}
        for source, output in zip(sources, profile.translate(sources), strict=True)
    ]
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    profile.import_log(path)
    verdict = profile.retrain()
    assert verdict.rank_correlation > 0.5
    assert verdict.drift > 0, verdict


def test_random_ratings_are_refused(server, tmp_path, ratings):
    chance = random.Random(1)
    profile = filled(server, tmp_path, (record | {"score": chance.random()} for record in ratings[:200]))
    verdict = profile.retrain()
    assert not verdict.adopted
    assert verdict.reason.endswith("Your suggestions are unchanged.")
    assert not profile.info().retrained
    assert not half_finished(profile)


@pytest.mark.parametrize(
    ("count", "change", "message"),
    [
        (199, {}, "needs 200 ratings, and the profile has 199"),
        (200, {"score": 80}, "all the same"),
        (200, {"source": "Enter it."}, "too few of the ratings are of different segments"),
    ],
)
def test_a_log_with_nothing_to_learn_is_named(server, tmp_path, ratings, count, change, message):
    profile = filled(server, tmp_path, (record | change for record in ratings[:count]))
    with pytest.raises(bipcat.Conflict, match=message):
        profile.retrain()
    assert not half_finished(profile)


def test_an_empty_or_paused_profile_is_named(profile):
    with pytest.raises(bipcat.Conflict, match="has none"):
        profile.retrain()
    profile.configure(paused=True)
    with pytest.raises(bipcat.Conflict, match="paused"):
        profile.retrain()


def test_a_loss_that_is_not_finite_leaves_the_profile_as_it_was(server, run, avoids_the_word):
    profile = imported(server, run.before)
    profile.lay_out_retraining()
    plan = safetensors.numpy.load_file(path := half_finished(profile)[0] / "plan.safetensors")
    safetensors.numpy.save_file(plan | {"adapter": np.full_like(plan["adapter"], np.inf)}, path)
    with pytest.raises(bipcat.Conflict, match="not finite"):
        profile.retrain()
    assert not half_finished(profile)
    assert not avoids_the_word(profile)


def test_partial_ratings_are_credited_to_their_own_tokens(server, tmp_path, ratings):
    profile = filled(server, tmp_path, ratings[:200])
    profile.configure(log_only=True)
    with profile.segment("Select the cells that you want to copy, and then press the button.") as segment:
        for reward in (1.0, 0.9):
            segment.rate(segment.suggest("", Mode.GUIDED), reward)
    entries = laid_out(profile)
    first, second = sorted((entry for entry in entries if entry.sampled), key=lambda entry: entry.places[0])
    known, new = len(first.places), len(second.places)
    assert [*first.places, *second.places] == list(range(known + new))
    assert (first.reward, second.reward) == pytest.approx((1.0, (0.9 * (known + new) - known) / new))
    assert np.isfinite([*first.logged, *second.logged]).all()
