"""Downloads, from a small hub of the test's own on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

import bipcat
from bipcat_server.models import catalogue
from tests.networks import stored_marian
from tests.support import stop_server

NAME, REVISION = "Helsinki-NLP/opus-mt-en-it", "ab" * 20


@pytest.fixture
def hub(tmp_path, monkeypatch, own_home, own_models):
    folder = stored_marian(tmp_path / "marian")
    (folder / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    (folder / "tf_model.h5").write_text("not wanted")

    class Hub(BaseHTTPRequestHandler):
        def answer(self):
            server.asked.append(self.path)
            if NAME not in self.path:
                return self.send_error(404)
            if self.path.startswith("/api/"):
                files = [{"rfilename": path.name} for path in folder.iterdir()]
                body = json.dumps({"id": NAME, "sha": REVISION, "siblings": files}).encode()
            else:
                body = (folder / self.path.rpartition("/")[2]).read_bytes()
            self.send_response(200)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body) if self.command == "GET" else None

        do_GET = do_HEAD = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        Thread(target=server.serve_forever).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once_with_progress_and_then_works_offline(hub):
    news = []
    with bipcat.connect() as server:
        assert server.models("en", "it")[0].download_bytes > 0
        profile = server.profile("acme", "en-GB", "it", progress=news.append)
        assert profile.model == bipcat.ModelInfo(NAME, REVISION, "apache-2.0")
        assert server.models("en", "it") == [profile.model]
        with pytest.raises(bipcat.NotFound, match="opus-mt-en-es cannot be had: the hub answered 404"):
            server.profile("other", "en", "es")
        assert [info.name for info in server.profiles()] == ["acme"]
    assert news[-1].done_bytes == news[-1].total_bytes > 0
    assert not any("tf_model" in path for path in hub.asked)
    stop_server()
    hub.asked.clear()
    with bipcat.connect() as server:
        assert server.profile("acme").translate(["Press Save."])[0]
    assert not hub.asked


def test_the_catalogue_lists_opus_first_and_never_guesses():
    assert [entry.name for entry in catalogue.candidates("en-US", "de")] == [
        "Helsinki-NLP/opus-mt-en-de",
        "google-t5/t5-small",
    ]
    assert catalogue.candidates("en", "no")[0].name.endswith("en-gmq")
    with pytest.raises(bipcat.NotFound, match="no model is known for en to ko"):
        catalogue.candidates("en", "ko")
