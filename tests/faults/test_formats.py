"""The server's stored formats. Every later release must open these fixtures, so none may be made anew."""

import json
import math
import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import safetensors.numpy

import bipcat
from bipcat import Code, CodeKind, Content, local
from bipcat_server.store import profiles, tokens
from bipcat_server.store.events import Adoption
from bipcat_server.store.log import Log
from tests.faults.servers import serving

FIXTURES = Path(__file__).parent / "fixtures"
EXPORT = FIXTURES / "export-1.bipcat"
CONFIRMATION, RETRACTION, RATING = 0, 4, 5
"""Places in the fixtures' log, which also holds a replaced, a forgotten and a rolled back confirmation."""


def changed_export(export, folder, change):
    """A copy, after `change` has edited its manifest and its rows, with the JSON inside them parsed."""
    with zipfile.ZipFile(export) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        rows = [json.loads(line) for line in archive.read("events.jsonl").splitlines()]
    manifest["profile"] = json.loads(manifest["profile"])
    rows = [[*row[:4], row[4] and json.loads(row[4])] for row in rows]
    change(manifest, rows)
    with zipfile.ZipFile(path := folder / "changed.bipcat", "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | {"profile": json.dumps(manifest["profile"])}))
        archive.writestr(
            "events.jsonl", "\n".join(json.dumps([*row[:4], json.dumps(row[4])]) for row in rows)
        )
    return path


def check(profile):
    start, end = Code(CodeKind.OPEN, "1"), Code(CodeKind.CLOSE, "1")
    assert [(each.event, each.reward) for each in profile.feedback()] == [(6, 0.8), (3, None), (2, None)]
    assert profile.translate([Content("The pump is old."), Content("Press ", start, "Save", end, ".")]) == [
        Content("La turbinette est vieille."),
        Content("Appuyez sur ", start, "Enregistrer", end, "."),
    ]
    with profile.segment("A secret.", document_id="secret", segment_id="9") as segment:
        segment.confirm("Un secret.", feedback_id="confirm-9-10")  # a late retry of what was forgotten
    profile.wait_until_learned()
    info = profile.info()
    assert (info.confirmations, info.settings.mu, info.notice) == (2, 0.6, "")


def test_the_first_log_export_and_tokens_open(own_home):
    (folder := own_home / "profiles" / "acm-ecac1fc82321").mkdir(parents=True)
    shutil.copy(FIXTURES / "log-1.sqlite", folder / "log.sqlite")
    shutil.copy(FIXTURES / "tokens-1.json", own_home / "tokens.json")
    with serving(), bipcat.connect() as owner:
        with bipcat.connect(local.running().address, token="bipcat_example") as member:
            check(member.profile("ACMÉ"))
        check(owner.profile(owner.import_profile(EXPORT, "carried").name))


def test_the_first_log_is_migrated_with_every_event_as_it_was(tmp_path):
    def stored(path):
        with closing(sqlite3.connect(path)) as database:
            return [
                database.execute(query).fetchall()
                for query in ("PRAGMA user_version", "SELECT * FROM events")
            ]

    version, events = stored(path := shutil.copy(FIXTURES / "log-1.sqlite", tmp_path))
    for _ in range(2):
        with closing(Log(Path(path))) as log:
            assert (log.identity.settings.log_only, log.feedback(6).follows) == (False, 0)
    assert (version, stored(path)) == ([(1,)], [[(2,)], events])


def test_the_second_log_and_export_open(server, tmp_path):
    with closing(Log(Path(shutil.copy(FIXTURES / "log-2.sqlite", tmp_path)))) as log:
        assert log.event(adoption := log.last()) == Adoption(adoption - 1, "0" * 40, "ĉDC")
        assert safetensors.numpy.load(log.adapter(adoption))["adapter"].tolist() == [0, 1, 2, 3]
    check(
        profile := server.profile(server.import_profile(FIXTURES / "export-2.bipcat", "second format").name)
    )
    assert profile.info().retrained == adoption


def test_newer_tokens_are_refused_untouched(own_home):
    tokens.path().write_text(newer := '{"format": 2}')
    with pytest.raises(bipcat.Conflict, match="newer BipCAT"):
        tokens.issue("laptop", ["acme"])
    assert tokens.path().read_text() == newer


ODD_VALUES = [
    (("profile", "name"), 7),
    (("profile", "source_language"), "english!"),
    (("profile", "model", "revision"), "../x"),
    (("profile", "model", "licence"), "\ud800"),
    (("profile", "model", "download_bytes"), -1),
    (("profile", "settings", "rating_rate"), math.nan),
    (("profile", "settings", "paused"), 0.5),
    (("checkpoint",), 10**9),
    ((CONFIRMATION, 0), 3),
    ((-1, 0), 2**63 - 1),
    ((CONFIRMATION, 1), 1e18),
    ((CONFIRMATION, 2), "confirm-9-10"),
    ((CONFIRMATION, 3), "other"),
    ((CONFIRMATION, 4, "target"), ["x" * 20_001]),
    ((CONFIRMATION, 4, "source"), ["\ud800"]),
    ((CONFIRMATION, 4, "source"), [[1]]),
    ((CONFIRMATION, 4, "source"), [[1, 1]]),
    ((CONFIRMATION, 4, "document_id"), None),
    ((CONFIRMATION, 4, "online"), "yes"),
    ((CONFIRMATION, 4, "settings", "confirmation_rate"), 1e9),
    ((RETRACTION, 4, "event"), "4"),
    ((RATING, 4, "reward"), math.nan),
    ((RATING, 4, "kept_tokens"), -1),
    ((RATING, 4, "traces", 0, 1), [-1]),
    ((RATING, 4, "traces", 0, 5), [1] * 5000),
]


def with_value(folder, place, value):
    def change(manifest, rows):
        holder = manifest if isinstance(place[0], str) else rows
        for step in place[:-1]:
            holder = holder[step]
        holder[place[-1]] = value

    return changed_export(EXPORT, folder, change)


@pytest.mark.parametrize(("place", "value"), ODD_VALUES, ids=[str(place) for place, _ in ODD_VALUES])
def test_an_export_with_an_odd_value_makes_no_profile(server, tmp_path, place, value):
    with pytest.raises(bipcat.InvalidInput):
        server.import_profile(with_value(tmp_path, place, value))
    assert not profiles.folder_of("Acmé").exists()


def test_an_imported_event_that_the_model_cannot_read_holds_up_no_other(own_home, tmp_path):
    with serving(), bipcat.connect() as server:
        server.import_profile(with_value(tmp_path, (RATING, 4, "traces", 0, 1), [10**6]))
        (profile := server.profile("Acmé")).wait_until_learned()
        assert "event 6 does not fit the model" in profile.info().notice
