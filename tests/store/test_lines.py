"""Logs as JSON Lines, and other systems' scores as people save them."""

import json

import pytest

import bipcat
from bipcat import Code, CodeKind, Content, Mode, ModelInfo, Scale, Settings
from bipcat_server.store.lines import Incoming
from bipcat_server.store.log import Identity
from tests.support import MODEL

IDENTITY = Identity("acme", "en", "fr", ModelInfo(MODEL, "", ""), Settings())
ROWS = [
    ("Open it, now.", "Ouvrez-le, maintenant.", 0.8),
    ("Save.", "Sauvé.", 0.4),
    ("Stop.", "Arrêtez.", 1.0),
]
SAVED = {
    "tabs": "Open it, now.\tOuvrez-le, maintenant.\t80\nSave.\tSauvé.\t40.0\nStop.\tArrêtez.\t100\n",
    "stars, with a title and a row that nobody rated": (
        "Review of May;;\r\n\r\nRating;Source text;MT\r\n4;Open it, now.;Ouvrez-le, maintenant.\r\n"
        ";Skip.;Passez.\r\n2;Save.;Sauvé.\r\n5;Stop.;Arrêtez.\r\n"
    ),
    "decimal commas": "Open it, now.;Ouvrez-le, maintenant.;0,8\nSave.;Sauvé.;0,4\nStop.;Arrêtez.;1\n",
    "their own scales": (
        'id,source,output,score\n1,"Open it, now.","Ouvrez-le, maintenant.",80 %\n'
        "2,Save.,Sauvé.,2/5\n3,Stop.,Arrêtez.,100%"
    ),
    "JSON": "\n\n".join(
        json.dumps({"src": source, "MT": output, "score": 10 * score, "model": 4}, ensure_ascii=False)
        for source, output, score in ROWS
    ),
}


def read(tmp_path, text, encoding="utf-8", scale=None):
    (path := tmp_path / "log").write_bytes(text.encode(encoding))
    return [(e.source.text, e.target.text, e.reward) for _, e in Incoming(path, IDENTITY, scale)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", SAVED)
def test_scores_are_read_however_they_were_saved(tmp_path, kind, encoding):
    assert read(tmp_path, SAVED[kind], encoding) == ROWS


def test_a_stated_scale_may_run_either_way(tmp_path):
    assert read(tmp_path, "A b.\tC d.\t-5\n", scale=Scale(-25, 0)) == [("A b.", "C d.", 0.8)]
    assert read(tmp_path, "A b.\tC d.\t5\n", scale=Scale(25, 0)) == [("A b.", "C d.", 0.8)]


GOOD = '{"source": "A.", "output": "B.", "score": 1}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no scored"),
        (GOOD + '\n{"source": "A.", "outp', "line 3 is not one whole JSON object"),
        ("# May\n" + GOOD, "line 1 is not one whole JSON object"),
        (GOOD.replace("1", "null"), "holds no scored"),
        (GOOD + "[1]", "line 2 is not one whole JSON object"),
        (GOOD + '{"source": "A.", "score": 1}', "line 2: it has no output"),
        (GOOD + GOOD.replace("1", "NaN"), "line 2: its score, 'nan', is not a number"),
        (GOOD + GOOD.replace("1", "-0.3"), "line 2: its score, -0.3, is not from 0 to 1; give --worst"),
        (GOOD + GOOD.replace('"A."', "7"), "line 2: a value is of the wrong kind"),
        (GOOD + GOOD.replace("B.", "\\ud800"), "line 2: a value is of the wrong kind"),
        (GOOD + GOOD.replace("}", ', "traces": [{}]}'), "line 2: a value is of the wrong kind"),
        (GOOD.replace("A.", "x" * 20_001), "line 1: the source has 20,001 characters"),
        ("A b.\tC d.\t1\nE f.\tG h.\nI.\tJ.\t0\n", "line 2 has 2 of the table's 3 columns"),
        ("A b.\tC d.\t1\nE f.\tG h.\tgood\nI.\tJ.\t0\n", "line 2: its score, 'good', is not a number"),
        ("1\tA b.\tC d.\t3\n", "add a header row"),
        ('{"bipcat_log": 2}\n' + GOOD, "from a newer BipCAT"),
        ('{"bipcat_log": 1, "target_language": "de"}\n' + GOOD, "target language is de"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_malformed_log_is_named(tmp_path, text, message):
    with pytest.raises(bipcat.BipcatError, match=message):
        read(tmp_path, text)


def test_a_malformed_line_adds_nothing(profile, tmp_path):
    (path := tmp_path / "log.jsonl").write_text(GOOD * 600 + "{")
    with pytest.raises(bipcat.InvalidInput, match="line 601"):
        profile.import_log(path)
    assert not profile.feedback()


def test_a_log_comes_back_whole_and_only_once(server, profile, tmp_path):
    profile.configure(log_only=True)
    with profile.segment(
        "Select the cells that you want to copy.", document_id="help", segment_id="1"
    ) as segment:
        segment.retract(segment.rate_text("Non.", 0.1))
        for reward in (0.9, 0.2):
            segment.rate(segment.suggest("Sélectionnez ", Mode.GUIDED), reward)
        segment.confirm(Content("Sélectionnez ", Code(CodeKind.STANDALONE, "1"), "."))
    other, first, second = server.profile(None, "en", "fr", model=MODEL), tmp_path / "1", tmp_path / "2"
    profile.export_log(str(first))
    assert other.import_log(str(first)) == (2, 1, 0, (0, 1))
    assert other.import_log(first) == profile.import_log(first) == (0, 0, 3, (0, 1))
    other.export_log(second)
    ours, theirs = (
        [json.loads(line) for line in path.read_bytes().splitlines()[1:]] for path in (first, second)
    )
    assert (ours[1]["follows"], theirs[1]["follows"]) == (ours[0]["event"], theirs[0]["event"])
    own = dict.fromkeys(["event", "time", "follows"])
    assert [record | own for record in ours] == [record | own for record in theirs]
    assert ours[0]["traces"][0]["log_probabilities"]
