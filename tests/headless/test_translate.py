import pytest

from bipcat_desktop.documents import State, open_document
from tests.headless.commands import FRENCH, PAIRS, failure, new_name, run, write_job, write_pairs
from tests.support import MODEL


@pytest.fixture
def letter(tmp_path):
    (tmp_path / "letter.txt").write_bytes(b"The house is small.\r\n\r\nThe house is red.\r\n")
    return tmp_path / "letter.txt"


def test_plain_text_keeps_its_layout(letter, tmp_path):
    run("translate", letter, "-o", tmp_path / "out.txt", *FRENCH)
    assert (
        tmp_path / "out.txt"
    ).read_bytes().decode() == "La maison est petite.\r\n\r\nLa maison est rouge.\r\n"


def test_a_job_gains_drafts_and_keeps_what_it_had(tmp_path):
    job = write_job(tmp_path / "job.xlf")
    original, before = job.read_bytes(), open_document(job).segments
    assert "Translated 3 of 6 segments" in run("translate", job, "-o", tmp_path / "out.xlf", "--model", MODEL)
    after = open_document(tmp_path / "out.xlf").segments
    assert job.read_bytes() == original
    assert after[:3] == before[:3]
    assert [(segment.state, segment.machine) for segment in after[3:]] == [(State.DRAFT, True)] * 3
    assert (after[3].target.text, after[3].target.codes) == ("La maison est rouge.", before[3].source.codes)
    assert after[4].target == after[5].target
    run("translate", job, "-o", job, "--model", MODEL)
    assert open_document(job).segments == after


def test_an_empty_file_gives_an_empty_file(tmp_path):
    (tmp_path / "empty.txt").touch()
    run("translate", tmp_path / "empty.txt", "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_bytes() == b""


def test_a_failure_writes_nothing(letter, tmp_path):
    original, out = letter.read_bytes(), tmp_path / "out.txt"
    (tmp_path / "link.txt").hardlink_to(letter)
    assert "never overwritten" in failure("translate", letter, "-o", letter, *FRENCH)
    assert "never overwritten" in failure("translate", letter, "-o", tmp_path / "link.txt", *FRENCH)
    assert "no folder" in failure("translate", letter, "-o", tmp_path / "gone/out.txt", *FRENCH)
    assert "give --to" in failure("translate", letter, "-o", out, "--from", "en")
    assert "no profile 'typo'" in failure("translate", letter, "-o", out, "--profile", "typo")
    assert "xx" in failure("translate", letter, "-o", out, "--from", "en", "--to", "xx", "--model", MODEL)
    assert "not into de" in failure(
        "translate", write_job(tmp_path / "job.xlf"), "-o", out.with_suffix(".xlf"), "--to", "de"
    )
    assert (letter.read_bytes(), list(tmp_path.glob("out.*"))) == (original, [])


def test_only_a_named_profile_is_used_and_it_knows_its_languages(tmp_path):
    name, (source, target) = new_name(), next(iter(PAIRS.items()))
    run("learn", write_pairs(tmp_path / "done.tsv"), "--profile", name, *FRENCH)
    (tmp_path / "new.txt").write_text(source)
    run("translate", tmp_path / "new.txt", "-o", tmp_path / "own.txt", "--profile", name)
    run("translate", tmp_path / "new.txt", "-o", tmp_path / "plain.txt", *FRENCH)
    assert (tmp_path / "own.txt").read_text("utf-8") == target != (tmp_path / "plain.txt").read_text("utf-8")


def test_a_glossary_steers_from_a_file_or_from_the_profile(letter, tmp_path):
    name, terms = new_name(), write_pairs(tmp_path / "terms.tsv", {"house": "résidence"})
    run("translate", letter, "-o", tmp_path / "a.txt", "--glossary", terms, "--profile", name, *FRENCH)
    assert "1 term" in run("profile", "glossary", name, "--add", terms)
    run("translate", letter, "-o", tmp_path / "b.txt", "--profile", name)
    assert all("résidence" in (tmp_path / out).read_text("utf-8") for out in ("a.txt", "b.txt"))


def test_a_job_is_not_written_under_the_name_of_another_format(tmp_path):
    job = write_job(tmp_path / "job.xlf")
    assert "end the name with .xlf" in failure("translate", job, "-o", tmp_path / "job.docx")
    assert not (tmp_path / "job.docx").exists()


@pytest.mark.parametrize("name", ["job.xlf", "job.po"])
def test_an_earlier_output_is_made_again_unless_it_has_been_worked_on(name, tmp_path):
    job, out = write_job(tmp_path / name), tmp_path / f"fr-{name}"
    if job.suffix == ".po":
        job.write_text('msgid ""\nmsgstr "Language: fr\\n"\n\nmsgid "Thank you."\nmsgstr ""\n')
    for _ in range(2):
        run("translate", job, "-o", out, "--model", MODEL)
    worked = open_document(out)
    worked.update(-1, "Mille mercis.", State.CONFIRMED)
    worked.save()
    assert "1 translation that would be lost" in failure("translate", job, "-o", out, "--model", MODEL)
    assert open_document(out).segments[-1].target.text == "Mille mercis."
