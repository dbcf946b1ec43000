import json
import os
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from libretranslatepy import LibreTranslateAPI

from bipcat import Pair
from bipcat_desktop.headless.bridge import markers
from bipcat_desktop.headless.bridge.listener import Bridge
from tests.headless.commands import FRENCH, confirmed, failure, new_name, run, running
from tests.support import MODEL, stop_server

SOURCE, PLAIN, OWN = "The house is red.", "La maison est rouge.", "La bâtisse est écarlate."
LANGUAGES = {"tokenCode": "", "srcLangCode": "en", "trgLangCode": "fr"}


@pytest.fixture(scope="module")
def bridge():
    with Bridge(source_language="en", target_language="fr", model=MODEL, port=0) as bridge:
        yield bridge.url


@pytest.fixture
def taught(server):
    profile = server.profile(new_name(), "en-GB", "fr", model=MODEL)
    profile.learn([Pair(SOURCE, OWN)])
    return profile.name


def call(url, path, query=(), *, body=None, headers=()):
    """The status and the JSON of an answer. With a body it is a POST."""
    connection = HTTPConnection(urlsplit(url).netloc, timeout=300)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body)
    headers = {"Content-Type": "application/json"} | dict(headers)
    connection.request("GET" if body is None else "POST", f"{path}?{urlencode(query)}", data, headers)
    response = connection.getresponse()
    answer = response.read()
    connection.close()
    return response.status, json.loads(answer) if answer else None


ANOTHER_PROGRAM = """
import encodings.idna, http.client, os, sys, urllib.parse
url = urllib.parse.urlsplit(sys.argv[1])
os.setuid(int(sys.argv[2]))
connection = http.client.HTTPConnection(sys.argv[3], url.port)
connection.request("GET", url.path + "languages", headers={"Host": url.netloc})
print(connection.getresponse().status)
"""


def status_for(url, user, host="127.0.0.1"):
    return int(subprocess.check_output([sys.executable, "-c", ANOTHER_PROGRAM, url, str(user), host]))


def opus(url, text, **query):
    status, answer = call(url, "/MtRestService/TranslateJson", LANGUAGES | {"input": text} | query)
    assert status == 200, answer
    return answer


def test_memoq_gets_a_translation_that_it_can_rebuild(bridge):
    answer = opus(bridge, SOURCE, srcLangCode="eng-US", trgLangCode="fre", modelTag='""')
    assert answer["translation"] == answer["Translation"] == PLAIN
    assert "".join(answer["SegmentedTranslation"]).replace("▁", " ").strip() == PLAIN
    assert answer["SegmentedAlignmentSourceToTarget"] == {str(n): [n] for n in range(4)}
    assert opus(bridge, "")["translation"] == ""


def test_the_plain_model_writes_the_variety_that_is_asked_for():
    with Bridge(model=MODEL, port=0) as bridge:
        texts = [
            opus(bridge.url, "Is it red?", trgLangCode=code)["translation"] for code in ("fre", "fre-CA")
        ]
    assert [text[-2].isspace() for text in texts] == [True, False]


def test_trados_gets_its_markers_back(bridge):
    answer = opus(bridge, "The  TAGPAIRSTART house TAGPAIREND  is red. PLACEHOLDER")["translation"]
    assert answer == "La TAGPAIRSTART maison TAGPAIREND est rouge. PLACEHOLDER"


@pytest.mark.parametrize(
    ("sent", "returned"),
    [
        ("Press  TAGPAIRSTART Save TAGPAIREND .", "Press TAGPAIRSTART Save TAGPAIREND."),
        ("a TAGPAIREND b TAGPAIRSTART c", "a TAGPAIREND b TAGPAIRSTART c"),
        ("PLACEHOLDER PLACEHOLDER PLACEHOLDERS", "PLACEHOLDER PLACEHOLDER PLACEHOLDERS"),
        (
            "TAGPAIRSTART TAGPAIRSTART a TAGPAIREND TAGPAIREND",
            "TAGPAIRSTART TAGPAIRSTART a TAGPAIREND TAGPAIREND",
        ),
        ("TAGPAIRSTART TAGPAIREND", "TAGPAIRSTART TAGPAIREND"),
    ],
)
def test_markers_are_hidden_from_the_model_and_written_as_whole_words(sent, returned):
    assert not {"PLACEHOLDER", "TAGPAIRSTART", "TAGPAIREND"} & set(markers.read_trados(sent).text.split())
    assert markers.translate_trados(sent, list) == returned


def test_profiles_are_model_tags_and_answer_only_when_named(bridge, taught):
    assert "en-fr" in call(bridge, "/MTRestService/ListSupportedLanguagePairs")[1]
    assert taught in call(bridge, "/MTRestService/GetLanguagePairModelTags", LANGUAGES)[1]
    assert "ready" in call(bridge, "/MTRestService/CheckModelStatus", LANGUAGES | {"modelTag": taught})[1]
    assert opus(bridge, SOURCE, modelTag=taught)["translation"] == OWN
    posted = call(bridge, "/MTRestService/TranslatePost", LANGUAGES | {"input": SOURCE}, body=b"")
    assert posted[1]["translation"] == PLAIN


def test_customize_and_suggest_teach_the_very_next_translation(bridge, taught, server):
    query = LANGUAGES | {"modelTag": taught}
    assert call(bridge, "/MTRestService/PreOrderBatch", query, body=["Stop."]) == (200, None)
    work = {
        "Input": [{"Source": "Stop.", "Target": "Halte."}],
        "Validation": [{"Source": "Go.", "Target": "Filez."}],
    }
    assert call(bridge, "/MTRestService/Customize", query, body=work) == (200, None)
    better = {"q": "Run.", "s": "Détalez.", "source": "en", "target": "fr"}
    assert call(bridge, "/suggest", body=better)[0] == 403
    assert call(bridge, "/suggest", body=better | {"api_key": taught}) == (200, {"success": True})
    assert len(confirmed(server, taught)) == 4
    assert opus(bridge, "Stop.", modelTag=taught)["translation"] == "Halte."


def test_a_libretranslate_client_from_pypi(bridge, taught):
    assert LibreTranslateAPI(bridge).translate(f"{SOURCE}\n\n{SOURCE}", "en", "fr") == f"{PLAIN}\n\n{PLAIN}"
    assert LibreTranslateAPI(bridge, api_key=taught).translate(SOURCE, "en", "fr") == OWN
    assert "fr" in {entry["code"]: entry for entry in LibreTranslateAPI(bridge).languages()}["en"]["targets"]


def test_libretranslate_lists_and_html(bridge):
    page = '<p class="a">The <a href="x?a&amp;b">house</a> is red.</p><script>a < b</script>'
    answer = call(
        bridge, "/translate", body={"q": [page, SOURCE], "source": "en", "target": "fr", "format": "html"}
    )
    expected = '<p class="a">La <a href="x?a&amp;b">maison</a> est rouge.</p><script>a < b</script>'
    assert answer == (200, {"translatedText": [expected, PLAIN]})


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8500"},
        {"Host": "localhost.rebound.example"},
        {"Origin": "https://page.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_web_pages_are_refused(bridge, headers):
    assert call(bridge, "/languages", headers=headers)[0] == 403


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="needs POSIX users")
@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "::ffff:127.0.0.1"])
def test_the_users_own_programs_need_no_key(bridge, host):
    try:
        socket.create_connection((host, urlsplit(bridge).port)).close()
    except OSError:
        pytest.skip("needs IPv6")
    assert status_for(f"{bridge}/", os.getuid(), host) == 200


@pytest.mark.skipif(not hasattr(os, "getuid") or os.getuid(), reason="only root can act as another user")
def test_another_users_program_needs_the_key(bridge, home):
    keyed = run("bridge", "--show-key", "--port", urlsplit(bridge).port).strip()
    assert [status_for(url, 65534) for url in (f"{bridge}/", f"{bridge}/{'0' * 32}/", keyed)] == [
        403,
        403,
        200,
    ]
    assert (home / "bridge.json").stat().st_mode & 0o077 == 0
    assert call(bridge, urlsplit(keyed).path + "languages", headers={"Origin": "null"})[0] == 403


@pytest.mark.parametrize(
    ("stored", "cause"), [('{"format": 2}', "newer"), ('{"format": 1, "key": ""}', "damaged")]
)
def test_a_key_that_cannot_be_read_opens_nothing(tmp_path, stored, cause):
    (tmp_path / "bridge.json").write_text(stored)
    assert cause in failure("bridge", "--port", 0, BIPCAT_HOME=str(tmp_path))
    assert (tmp_path / "bridge.json").read_text() == stored


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"q": ""}, 400),
        ({"q": [1]}, 400),
        ({"q": "\ud800"}, 400),
        ({"q": "a" * 30_000}, 400),
        ({"source": None}, 400),
        ({"target": "not a language"}, 400),
        ({"format": "pdf"}, 400),
        ({"api_key": "nobody"}, 404),
    ],
)
def test_a_bad_request_gets_its_status_and_a_cause(bridge, server, change, status):
    answer = call(bridge, "/translate", body={"q": SOURCE, "source": "en", "target": "fr"} | change)
    assert answer[0] == status
    assert answer[1]["error"]
    assert "nobody" not in [info.name for info in server.profiles()]


def test_other_bad_requests(bridge, taught):
    assert call(bridge, "/translate", body=b"{cut")[0] == 400
    assert call(bridge, "/MTRestService/PreOrderBatch", LANGUAGES, body=[])[0] == 400
    assert call(bridge, "/nothing")[0] == 404
    assert (
        call(bridge, "/translate", body={"q": "a", "source": "en", "target": "de", "api_key": taught})[0]
        == 409
    )
    assert "is in use" in failure("bridge", "--port", urlsplit(bridge).port)


def test_the_command_serves_apertium_outlives_the_server_and_logs_no_text(own_home):
    query = {"q": SOURCE, "langpair": "en_US|fr", "markUnknown": "no", "key": "any"}
    with running("bridge", "--port", 0, "--profile", "acme", *FRENCH) as process:
        url = next(line for line in process.stdout if line.startswith("Listening")).split()[2]
        assert call(url, "/suggest", body={"q": SOURCE, "s": OWN, "source": "auto", "target": "fr"})[0] == 200
        stop_server(signal.SIGKILL)
        answer = call(url, "/translate", query)[1]
        assert (answer["responseStatus"], answer["responseData"]) == (200, {"translatedText": OWN})
        process.terminate()
        assert process.stdout.read() == ""
