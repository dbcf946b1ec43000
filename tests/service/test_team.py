"""A team's server, on loopback: TLS, tokens, what their holders may do, stopping and unloading."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import bipcat
from bipcat import Pair, local
from bipcat_server.service.server import protection
from bipcat_server.store import tokens
from tests.faults.servers import diagnostics, holders, listening, serving, wait_until
from tests.faults.test_formats import changed_export
from tests.support import MODEL, private_home

PAIRS = [Pair(f"The pump number {n} is old.", f"La turbinette numéro {n} est vieille.") for n in range(6)]


def certify(folder, host="IP:127.0.0.1"):
    if not shutil.which("openssl"):
        pytest.skip("openssl is absent")
    certificate, key = folder / "team.pem", folder / "team.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=BipCAT"
    options = ["-addext", f"subjectAltName={host}", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return certificate, key


def token_command(*arguments):
    command = [sys.executable, "-m", "bipcat_server", "token", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def join(own_home, tmp_path):
    """Connects with a new token for some profiles."""
    certificate, key = certify(tmp_path)
    tokens.issue("first", ["unused"])
    with serving("--certificate", certificate, "--key", key):
        yield lambda *names: bipcat.connect(
            listening(), token=tokens.issue(f"for {names}", list(names)), certificate=certificate
        )


def test_beyond_loopback_it_needs_a_certificate_its_key_and_a_token(own_home, tmp_path):
    """This is the check that comes before listening. It opens no socket."""
    certificate, key = certify(tmp_path)
    assert protection("127.0.0.1:0", None, None) is None
    for given, cause in (
        ((None, None), "only a loopback address"),
        ((certificate, None), "both --certificate and --key"),
        ((key, certificate), "not a PEM certificate"),
        ((certificate, key), "needs a token"),
    ):
        with pytest.raises(bipcat.InvalidInput, match=cause):
            protection("team.invalid:50051", *given)


def test_a_token_is_issued_listed_and_revoked_while_the_server_runs(join, tmp_path, monkeypatch):
    secret = token_command("issue", "laptop", "--profile", "Acme", "--profile", "Beta").stdout
    assert not holders(secret.strip())
    assert "exists already" in token_command("issue", "laptop", "--profile", "Acme").stderr
    assert token_command("list").stdout.splitlines()[1].split("\t")[::2] == ["laptop", "Acme, Beta"]
    monkeypatch.setenv("BIPCAT_TOKEN", secret)
    monkeypatch.setenv("BIPCAT_CERTIFICATE", str(tmp_path / "team.pem"))
    with bipcat.connect(listening()) as server, bipcat.connect() as owner:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        assert profile.translate(["Press Save."])[0]
        assert token_command("revoke", "laptop").returncode == 0
        with pytest.raises(bipcat.Unauthorised):
            profile.info()
        assert [each.name for each in owner.profiles()] == ["acme"]


def test_the_client_trusts_only_the_certificate_that_it_is_given(join, tmp_path):
    secret, address = tokens.issue("laptop", ["acme"]), listening()
    (tmp_path / "other").mkdir()
    other, key = certify(tmp_path / "other", "DNS:team.invalid")
    for certificate, error, cause in (
        (other, bipcat.ServerUnavailable, "not trusted"),
        (None, bipcat.ServerUnavailable, "does not answer"),
        (key, bipcat.InvalidInput, "not a certificate"),
        (tmp_path / "absent.pem", bipcat.NotFound, "cannot be read"),
    ):
        with pytest.raises(error, match=cause):
            bipcat.connect(address, token=secret, certificate=certificate)
    with private_home(tmp_path / "elsewhere"):
        secret = tokens.issue("laptop", ["acme"])
        with (
            serving("--certificate", other, "--key", key),
            pytest.raises(bipcat.ServerUnavailable, match="another host"),
        ):
            bipcat.connect(listening(), token=secret, certificate=other)


def test_a_token_reaches_only_its_own_profiles(join, tmp_path):
    with join("acme") as one, join("beta") as other:
        theirs = [one.profile(name, "en", "fr", model=MODEL) for name in ("acme", None)]
        other.profile("beta", "en", "fr", model=MODEL).export(export := tmp_path / "beta.bipcat")
        assert [each.name for each in other.profiles()] == ["beta"]
        for profile, error in zip(theirs, (bipcat.Unauthorised, bipcat.NotFound), strict=True):
            segment = profile.segment("Press Save.")
            suggestion = segment.suggest()
            borrowed = bipcat.Profile(other._channel, profile.info())
            opened = bipcat.OpenSegment(other._channel, segment._message)
            for call, *arguments in (
                (other.profile, profile.name),
                *(
                    (call,)
                    for call in (borrowed.info, borrowed.configure, borrowed.feedback, borrowed.delete)
                ),
                *((call,) for call in (borrowed.replay, borrowed.wait_until_learned, borrowed.forget)),
                (borrowed.export, tmp_path / "taken"),
                (borrowed.learn, PAIRS),
                (borrowed.rollback, 0),
                (borrowed.translate, ["Press Save."]),
                (borrowed.segment, "Press Save."),
                *(
                    (call, "A")
                    for call in (opened.suggest, opened.alternatives, opened.confirm, opened.retract)
                ),
                (opened.rate, suggestion, 1),
            ):
                with pytest.raises(error):
                    call(*arguments)
        for attempt in (
            lambda: other.profile("new", "en", "fr", model=MODEL),
            lambda: other.import_profile(export, "new"),
            lambda: one.import_profile(export),
        ):
            with pytest.raises(bipcat.Unauthorised, match="not for the profile"):
                attempt()


def test_a_token_cannot_name_a_model_outside_the_catalogue(join, tmp_path):
    with join("acme", "copy") as server:
        profile = server.profile("acme", "en", "fr", model=MODEL)
        profile.export(export := tmp_path / "acme.bipcat")

        def carried(**model):
            def change(manifest, _):
                manifest["profile"]["model"] |= model

            return server.import_profile(changed_export(export, tmp_path, change), "copy")

        for attempt in (
            lambda: server.profile("copy", "en", "fr", model=tmp_path),
            lambda: server.profile(None, "en", "fr", model=tmp_path),
            lambda: profile.replay(tmp_path),
            lambda: carried(name=str(tmp_path)),
            lambda: carried(revision="0" * 40),
        ):
            with pytest.raises(bipcat.Unauthorised, match=r"catalogue|revision"):
                attempt()
        assert carried().model == profile.model
        assert profile.replay(MODEL)


def test_on_sigterm_it_learns_and_saves_what_it_acknowledged(own_home):
    with serving() as process, bipcat.connect() as server:
        server.profile("acme", "en", "fr", model=MODEL).learn(PAIRS[:3])
        process.terminate()
        process.join()
        assert (process.exitcode, local.running()) == (0, None)
    with serving(), bipcat.connect() as server:
        assert [(each.confirmations, each.pending) for each in server.profiles()] == [(3, 0)]


def test_idle_segments_profiles_and_models_are_unloaded_and_come_back(own_home):
    with serving("--unload-after", 1), bipcat.connect() as server:
        both = [server.profile(name, "en", "fr", model=MODEL) for name in ("acme", None)]
        for profile in both:
            profile.learn(PAIRS[:1])
            profile.wait_until_learned()
        segments = [profile.segment("The pump is old.") for profile in both]
        before = [segment.suggest() for segment in segments]
        start = len(diagnostics())
        wait_until(lambda: "1 profiles and 0 models are open" in diagnostics()[start:])
        assert [(each.confirmations, each.pending) for each in server.profiles()] == [(1, 0)]
        for segment, suggestion in zip(segments, before, strict=True):
            assert segment.suggest().words == suggestion.words
            with pytest.raises(bipcat.NotFound):
                segment.rate(suggestion, 1)


def test_replays_and_deletions_at_once_leave_one_sound_profile(own_home):
    def work(number):
        for _ in range(3):
            try:
                profile = server.profile("acme", "en", "fr", model=MODEL)
                with profile.segment(PAIRS[number].source) as segment:
                    segment.confirm(PAIRS[number].target)
                    (profile.replay, profile.replay, profile.delete, segment.suggest)[number]()
            except bipcat.BipcatError as error:
                assert "the server failed" not in str(error)

    with serving(), bipcat.connect() as server:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(work, range(4)))
        profile = server.profile("acme", "en", "fr", model=MODEL)
        profile.learn(PAIRS[4:])
        assert profile.replay()  # though the feedback was still pending
        profile.delete()
        assert not holders("turbinette")
    assert "ERROR" not in diagnostics()
