"""A full disk, a damaged checkpoint, a cut-off download and an update that is not finite harm nothing."""

import hashlib
import json
import random
import signal
import sqlite3
import sys
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest
import safetensors.numpy

import bipcat
from bipcat import Pair
from bipcat_server.models import download
from bipcat_server.store import checkpoints, profiles
from bipcat_server.store.journal import Journal
from tests.faults.servers import holders, serving, wait_until
from tests.support import MODEL, stop_server

PUMP = Pair("The pump is old.", "La turbinette est vieille.", "job", "1")
CELLAR = Pair("The cellar is dry.", "Le caveau est sec.", "job", "2")


def behaviour(profile):
    profile.wait_until_learned()
    with profile.segment("The pump is new.") as segment:
        suggestion = segment.suggest()
    return suggestion.text, suggestion.words


@contextmanager
def full_disk(process, room=0):
    """No file of the process can be written past `room` bytes."""
    import resource

    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, before[1]))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_a_full_disk_refuses_feedback_and_the_work_goes_on(own_home, tmp_path):
    export = tmp_path / "acme.bipcat"
    with serving() as process, bipcat.connect() as server:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        profile.learn([PUMP])
        before, segment = behaviour(profile), profile.segment(CELLAR.source)
        with full_disk(process, room=1 << 20):  # enough for the log, but not for a checkpoint
            profile.export(export)
            assert "checkpoint could not be saved" in profile.info().notice
        profile.export(export)
        assert profile.info().notice == ""
        exported = export.read_bytes()
        with full_disk(process):
            for attempt in (
                lambda: segment.confirm(CELLAR.target, feedback_id="once"),
                lambda: segment.rate(segment.suggest(), 1),
                lambda: profile.configure(mu=0.1),
                lambda: profile.rollback(0),
                lambda: profile.forget(document_id="job"),
                lambda: profile.export(export),
                lambda: server.import_profile(export, "copy"),
                lambda: server.profile("new", "en", "fr", model=MODEL),
            ):
                with pytest.raises(bipcat.BipcatError, match=r"disk|too large"):
                    attempt()
            assert behaviour(profile) == before
        segment.confirm(CELLAR.target, feedback_id="once")
        assert [(each.name, each.confirmations, each.ratings) for each in server.profiles()] == [
            ("acme", 2, 0)
        ]
        assert export.read_bytes() == exported
        assert not [*own_home.rglob("*.part"), *(own_home / "work").iterdir()]


def test_a_damaged_unknown_or_unfit_checkpoint_is_learned_again_from_the_log(own_home, monkeypatch):
    chance = random.Random(0)

    def flipped(journal, path):
        data = bytearray(path.read_bytes())
        data[chance.randrange(len(data))] ^= 1
        path.write_bytes(data)

    def resealed(journal, path, **changes):
        arrays = safetensors.numpy.load(path.read_bytes())
        del arrays["seal"]
        arrays |= {name: change(arrays[name]) for name, change in changes.items()}
        journal.checkpoints.save(1, arrays, journal.history.fingerprint(1))

    def newer(journal, path):
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints, "FORMAT", 99)
            resealed(journal, path, adapter=np.ones_like)

    with serving("--unload-after", 0), bipcat.connect() as server:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        profile.learn([PUMP])
        before = behaviour(profile)
        for damage in (
            flipped,
            lambda _, path: path.write_bytes(path.read_bytes()[:1000]),
            lambda _, path: path.write_bytes(path.read_bytes().replace(b'"adapter"', b'"adaptes"', 1)),
            newer,
            lambda *found: resealed(*found, adapter=lambda vector: vector * np.float32("nan")),
            lambda *found: resealed(*found, adapter=lambda vector: vector[1:]),
        ):
            wait_until(lambda: not any(own_home.rglob("*-wal")))
            journal = Journal(profiles.folder_of("acme"))
            with closing(journal.log):
                damage(journal, *own_home.rglob("*.safetensors"))
            assert behaviour(profile) == before


def test_a_damaged_log_is_named_and_hides_no_other_profile(own_home):
    with serving(), bipcat.connect() as server:
        for name in ("sound", "torn", "garbled"):
            server.profile(name, "en", "fr", model=MODEL)
        stop_server(signal.SIGTERM)
    (profiles.folder_of("torn") / profiles.LOG).write_bytes(b"torn" * 2000)
    with closing(sqlite3.connect(profiles.folder_of("garbled") / profiles.LOG)) as database, database:
        database.execute("UPDATE profile SET body = '{'")
    with serving(), bipcat.connect() as server:
        assert [each.name for each in server.profiles()] == ["sound"]
        for name in ("torn", "garbled"):
            with pytest.raises(bipcat.BipcatError, match=r"log.sqlite (cannot be used|is damaged)"):
                server.profile(name)


def die_before_compacting():
    import os

    from bipcat_server.service.profile import Profile

    Profile._relearn = lambda _: os._exit(1)


def test_forgetting_that_a_crash_cut_short_is_finished_at_the_next_start(own_home):
    with serving(prepare=die_before_compacting), bipcat.connect() as server:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        profile.learn([PUMP])
        with pytest.raises(bipcat.ServerUnavailable):
            profile.forget(document_id="job")
    assert holders("turbinette")
    with serving():
        assert not holders("turbinette")


def spoil_ratings():
    from bipcat_server.learning import objectives

    sound = objectives.anchor
    objectives.anchor = lambda *values: sound(*values) * float("inf")


def test_an_update_that_is_not_finite_is_left_out_and_learning_goes_on(own_home):
    with serving(prepare=spoil_ratings), bipcat.connect() as server:
        profile, twin = (server.profile(None, "en", "fr", model=MODEL) for _ in range(2))
        with profile.segment(CELLAR.source) as segment:
            segment.rate(segment.suggest(), 1)
        for each in (profile, twin):
            each.learn([PUMP])
        assert behaviour(profile) == behaviour(twin)
        assert "event 1 was not finite" in profile.info().notice


WEIGHTS = random.Random(0).randbytes(12 << 20)
NAME, REVISION = "Helsinki-NLP/opus-mt-en-fr", "ab" * 20


class Hub(BaseHTTPRequestHandler):
    """Offers the first model of the catalogue for English to French, and sends what `server.spoil` leaves."""

    def do_GET(self):
        digest, listing = hashlib.sha256(WEIGHTS).hexdigest(), self.path.startswith("/api/")
        file = {
            "rfilename": "model.safetensors",
            "lfs": {"size": len(WEIGHTS), "sha256": digest, "pointerSize": 1},
        }
        body = json.dumps({"id": NAME, "sha": REVISION, "siblings": [file]}).encode() if listing else WEIGHTS
        self.send_response(200)
        for header in {"ETag": digest, "X-Repo-Commit": REVISION, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(body if listing else self.server.spoil(body))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def impatient():
    import time

    sleep = time.sleep
    time.sleep = lambda seconds: sleep(min(seconds, 0.05))


def test_a_download_that_is_cut_off_damaged_or_cancelled_leaves_no_model_and_no_profile(
    own_home, tmp_path, monkeypatch
):
    def cancel(_):
        raise KeyboardInterrupt

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        Thread(target=hub.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("BIPCAT_MODELS", str(tmp_path / "models"))
        with serving(prepare=impatient), bipcat.connect() as server:
            for hub.spoil, cause in (
                (lambda body: body[:1000], "was cut off"),
                (lambda body: body[::-1], "arrived damaged"),
            ):
                with pytest.raises(bipcat.BipcatError, match=f"{NAME} {cause}; try again") as failure:
                    server.profile("acme", "en", "fr")
                assert failure.type is bipcat.BipcatError
                assert download.find(NAME, REVISION) is None
            hub.spoil = lambda body: body
            with pytest.raises(KeyboardInterrupt):
                server.profile("acme", "en", "fr", progress=cancel)
            with pytest.raises(
                bipcat.BipcatError, match=r"config\.json"
            ):  # the weights are all that it offers
                server.profile("acme", "en", "fr")
            assert (download.find(NAME).folder / "model.safetensors").read_bytes() == WEIGHTS
            assert server.profiles() == []
        hub.shutdown()
