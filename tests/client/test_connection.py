"""Finding, starting and trusting the local server."""

import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

import bipcat
from bipcat import local
from tests.faults.servers import wait_until
from tests.support import MODEL, stop_server


def run_server(*arguments):
    return subprocess.run([sys.executable, "-m", "bipcat_server", *arguments], capture_output=True, text=True)


def test_callers_at_once_get_one_server_which_leaves_when_idle(own_home, monkeypatch):
    monkeypatch.setenv("BIPCAT_IDLE_SECONDS", "3")
    with ThreadPoolExecutor() as threads:
        first, *others = threads.map(lambda _: bipcat.connect(), range(3))
    script = "import bipcat\nwith bipcat.connect() as server: print(server.address)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == first.address
    for other in others:
        assert other.address == first.address
        other.close()
    time.sleep(4)
    assert first.profiles() == []  # a connected client holds it
    first.close()
    wait_until(lambda: local.running() is None)


def test_leaving_a_block_never_raises_because_the_server_has_gone(own_home):
    with (
        bipcat.connect() as server,
        server.profile(None, "en", "fr", model=MODEL).segment("Hello.") as segment,
    ):
        stop_server(signal.SIGKILL)
        with pytest.raises(bipcat.ServerUnavailable):
            segment.suggest()
    assert local.running() is None
    with bipcat.connect() as server:
        assert server.profiles() == []


def test_a_scratch_profile_goes_with_its_connection(server):
    with bipcat.connect() as other:
        name = other.profile(None, "en", "fr", model=MODEL).name
        assert server.stored_profile(name).info().scratch

    def gone():
        try:
            return not server.stored_profile(name)
        except bipcat.NotFound:
            return True

    wait_until(gone)


def test_the_server_is_on_loopback_and_wants_a_token_that_only_the_user_can_read(server, home):
    assert server.address.startswith("127.0.0.1:")
    if os.name == "posix":
        assert stat.S_IMODE((home / "run" / "server.json").stat().st_mode) == 0o600
        assert stat.S_IMODE((home / "profiles").stat().st_mode if server.profiles() else 0o700) == 0o700
    with pytest.raises(bipcat.Unauthorised):
        bipcat.connect(server.address, token="wrong")
    with bipcat.connect(server.address) as named:
        assert named.profiles() == server.profiles()


def test_a_proxy_in_the_environment_is_not_used(server, monkeypatch):
    monkeypatch.setenv("grpc_proxy", f"http://{server.address}")  # no proxy at all, so its use would fail
    monkeypatch.setenv("no_grpc_proxy", "")
    with bipcat.connect() as again:
        assert again.profiles() == server.profiles()


def test_the_health_service_answers(server):
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        request = health_pb2.HealthCheckRequest(service="bipcat.v1.TranslatorService")
        assert (
            health_pb2_grpc.HealthStub(channel).Check(request).status
            == health_pb2.HealthCheckResponse.SERVING
        )


def test_the_server_is_stopped_on_request_and_no_library_has_kept_telemetry(own_home, tmp_path, monkeypatch):
    """ONNX Runtime keeps a device id and its queue of reports under the user's home."""
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    for name in ("ORT_DISABLE_TELEMETRY", "CI"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "user").mkdir()
    with bipcat.connect() as server:
        server.profile(None, "en", "fr", model=MODEL).translate(["Hello."])
    assert run_server("stop").stdout == "Stopped the server.\n"
    assert not local.occupied()
    assert run_server("stop").stdout == "No server is running.\n"
    assert list((tmp_path / "user").rglob("*onnxruntime*")) == []


def test_a_second_server_is_refused_in_one_line(server):
    result = run_server("serve")
    assert result.returncode == 1
    assert "already running" in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert local.running().address == server.address


@pytest.mark.parametrize(
    "address", ["localhost", "localhost:port", "unix:/tmp/socket", "a@localhost:1", ":1"]
)
def test_an_address_is_a_host_and_a_port(address):
    with pytest.raises(bipcat.InvalidInput, match="HOST:PORT"):
        bipcat.connect(address, token="any")
