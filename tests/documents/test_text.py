"""Plain text, and through it the unfinished work that DOCX shares."""

import json
import os
import random

import pytest

import bipcat
from bipcat_desktop.documents import State, open_document
from tests.documents.samples import job, reopened, sources, states

OPEN, DRAFT, CONFIRMED, _ = State
TEXT = "  Fill the kettle.  Dr. Lee pays 3.50 at EXAMPLE.COM today.\n\n---\nSwitch it on.\tWait.\n"


def targets(document):
    return [segment.target.text for segment in document.segments]


def started(folder, text=TEXT):
    document = job(folder, "kettle.txt", text)
    document.set_languages("en", "fr")
    document.update(0, "Remplissez la bouilloire.", CONFIRMED)
    document.update(2, "Allumez-la.", DRAFT, machine=True)
    return document


def test_the_translation_goes_beside_the_original_with_untranslated_text_as_it_was(tmp_path):
    document = started(tmp_path)
    assert sources(document) == [
        "Fill the kettle.",
        "Dr. Lee pays 3.50 at EXAMPLE.COM today.",
        "Switch it on.",
        "Wait.",
    ]
    assert document.save() == tmp_path / "kettle.fr.txt"
    expected = TEXT.replace("Fill the kettle", "Remplissez la bouilloire").replace(
        "Switch it on", "Allumez-la"
    )
    assert ((tmp_path / "kettle.fr.txt").read_text(), document.path.read_text()) == (expected, TEXT)
    again = open_document(document.path)
    assert (again.segments, again.target_language, again.id) == (document.segments, "fr", document.id)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("cp1252", "")],
)
def test_encoding_and_line_ends_are_kept(tmp_path, encoding, mark, line_end):
    def spelled(text):
        return (mark + text.replace("\n", line_end)).encode(encoding)

    text = "L’été dernier, le café était fermé.\nÇa coûte très cher à Noël.\n"
    document = job(tmp_path, "a.txt", spelled(text))
    assert sources(document) == text.splitlines()
    document.update(1, "Zu\nteuer für uns.", DRAFT)
    assert document.render() == spelled("L’été dernier, le café était fermé.\nZu\nteuer für uns.\n")


@pytest.mark.parametrize(("encoding", "written"), [("ascii", "utf-8"), ("cp1252", "utf-8-sig")])
def test_a_target_that_outgrows_the_encoding_turns_the_file_to_utf_8(tmp_path, encoding, written):
    document = job(tmp_path, "a.txt", "The café is closed today.".encode(encoding, "ignore"))
    document.update(0, "Café 閉店。", DRAFT)
    assert document.render() == "Café 閉店。".encode(written)


@pytest.mark.parametrize("text", ["a +AOk- b", "a ~{ab~} b", "é", "a" * 300_000 + "é"], ids=len)
def test_utf_8_is_never_taken_for_anything_else(tmp_path, text):
    assert sources(job(tmp_path, "a.txt", text)) == [text]


def test_cutting_loses_nothing(tmp_path):
    chance = random.Random(5)
    pool = [
        "Word",
        "e.g.",
        ". ",
        "!",
        "\n",
        "\r\n",
        " ",
        "\t",
        "“",
        "”",
        "(",
        "😀",
        "。",
        "語",
        "3.5",
        "\u2028",
        "\xa0",
    ]
    for _ in range(150):
        text = "\ufeff" + "".join(chance.choices(pool, k=40))
        document = job(tmp_path, "a.txt", text)
        for index, segment in enumerate(document.segments):
            document.update(index, segment.source.text.replace("Word", "Mot"), DRAFT)
        assert document.render() == text.replace("Word", "Mot").encode()


def test_the_original_is_never_overwritten(tmp_path):
    document = started(tmp_path)
    (tmp_path / "link.txt").symlink_to(document.path)
    for name in ("kettle.txt", "link.txt"):
        with pytest.raises(bipcat.Conflict, match="never overwritten"):
            document.export(tmp_path / name)
    assert document.path.read_text() == TEXT


def test_only_our_own_untouched_output_is_overwritten(tmp_path):
    (tmp_path / "kettle.fr.txt").write_text("The client's")
    document = started(tmp_path)
    assert document.save() == open_document(document.path).save() == tmp_path / "kettle.fr (2).txt"
    (tmp_path / "kettle.fr (2).txt").write_text("Polished by hand")
    assert document.save() == tmp_path / "kettle.fr (3).txt"
    kept = [(tmp_path / name).read_text() for name in ("kettle.fr.txt", "kettle.fr (2).txt")]
    assert kept == ["The client's", "Polished by hand"]


def test_work_survives_a_change_to_the_original(tmp_path):
    document = started(tmp_path)
    document.update(3, "Attendez.", CONFIRMED)
    document.path.write_text("Safety first.\nSwitch it on now.\nUnpack. Fill the kettle.\n")
    with pytest.raises(bipcat.Conflict, match="your work is kept"):
        document.save()
    document = open_document(document.path)
    assert targets(document) == ["", "Allumez-la.", "", "Remplissez la bouilloire."]
    assert states(document) == [OPEN, DRAFT, OPEN, CONFIRMED]
    assert document.segments[1].notes == ("Translated when the source read: Switch it on.",)
    assert "no longer in the original: 1" in document.warnings[0]
    document.save()
    document.path.write_text(TEXT)
    assert targets(open_document(document.path)) == [
        "Remplissez la bouilloire.",
        "",
        "Allumez-la.",
        "Attendez.",
    ]


def test_a_confirmed_sentence_that_was_reworded_is_a_draft_again(tmp_path):
    document = started(tmp_path)
    document.save()
    document.path.write_text(TEXT.replace("Fill", "Never fill"))
    assert open_document(document.path).segments[0][2:4] == (document.segments[0].target, DRAFT)


def test_work_follows_a_renamed_original_but_not_a_copy(tmp_path):
    document = started(tmp_path, text := f"{TEXT}{tmp_path}")
    document.save()
    assert not any(targets(job(tmp_path, "copy.txt", text)))
    moved = open_document(document.path.rename(tmp_path / "moved.txt"))
    assert targets(moved) == targets(document)
    moved.save()
    assert [path.name for path in tmp_path.glob("*.bipcat-work")] == ["moved.txt.bipcat-work"]


def test_work_travels_with_its_folder_and_stays_out_of_the_data_folder(tmp_path, own_home):
    (tmp_path / "here").mkdir()
    document = started(tmp_path / "here")
    document.save()
    assert not own_home.exists()
    assert (
        open_document((tmp_path / "here").rename(tmp_path / "there") / "kettle.txt").segments
        == document.segments
    )


def test_each_target_language_has_its_own_work(tmp_path):
    french = reopened(started(tmp_path))
    document = open_document(french.path)
    document.set_languages("en", "de")
    assert not any(targets(document))
    document.update(1, "Er zahlt.", CONFIRMED)
    assert document.save().name == "kettle.de.txt"
    document = open_document(french.path)
    document.set_languages("en-GB", "fr-FR")
    assert document.segments == french.segments


def test_splits_and_merges_last(tmp_path):
    document = started(tmp_path)
    name = document.id
    document.update(1, "Il paie.", CONFIRMED)
    assert [document.can_merge(index) for index in range(4)] == [True, False, True, False]
    document.merge(0)
    assert (targets(document)[0], states(document)[0]) == ("Remplissez la bouilloire.  Il paie.", DRAFT)
    document.split(1, 6)
    assert sources(document)[1:] == ["Switch", "it on.", "Wait."]
    assert (reopened(document).segments, document.id) == (document.segments, name)
    assert len({segment.id for segment in document.segments}) == 4
    with pytest.raises(bipcat.InvalidInput, match="both sides"):
        document.split(1, 6)
    with pytest.raises(bipcat.InvalidInput, match="one paragraph"):
        document.merge(0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: json.dumps({**record, "version": 2}), "newer BipCAT"),
        (lambda record: json.dumps(record)[:-9], "damaged"),
        (lambda record: json.dumps({**record, "sittings": {"fr": {"work": [[]]}}}), "damaged"),
    ],
)
def test_work_that_cannot_be_read_is_left_untouched(tmp_path, change, cause):
    document = reopened(started(tmp_path))
    place = tmp_path / "kettle.txt.bipcat-work"
    place.write_text(text := change(json.loads(place.read_text())))
    with pytest.raises(bipcat.BipcatError, match=cause):
        open_document(document.path)
    assert place.read_text() == text


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_what_is_saved_beside_a_private_original_is_private(tmp_path):
    started(tmp_path).path.chmod(0o600)
    document = open_document(tmp_path / "kettle.txt")
    document.set_languages("en", "fr")
    document.update(0, "Remplissez la bouilloire.", CONFIRMED)
    document.save()
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 3
