"""Whatever a target holds, its text is saved and the client's markup stays whole."""

import random

import pytest

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents import State, code_faults, mend_codes
from tests.documents.judges import schema_faults
from tests.documents.samples import MARKED_UP, job, reopened, tagged

SOURCE = tagged("Press |[1|the |[2|red|2]|1]| key|*3| now")


@pytest.mark.parametrize(
    ("target", "faults", "mended"),
    [
        ("*3|[2|a|2]|[1|b|1]", [], "*3|[2|a|2]|[1|b|1]"),
        ("[1|[2|a|2]|1]", ["Tag 3 is missing"], "[1|[2|a|2]|1]|*3"),
        ("[1|a|[2|b|2]|*3", ["Closing tag 1 is missing"], "[1|a|[2|b|2]|*3|1]"),
        ("*3|[1|[2|a|2]|1]|*3", ["Tag 3 appears 2 times"], "*3|[1|[2|a|2]|1]"),
        ("[1|a|[2|b|1]|c|2]|*3", ["Tags 1 and 2 overlap"], "[1|a|[2|b|2]|1]|c|*3"),
        ("1]|a|[1|[2|2]|*3", ["Closing tag 1 comes before its opening tag"], "a|[1|[2|2]|*3|1]"),
        ("[1|[2|a|2]|1]|*3|*7", ["Tag 7 is not in the source"], "[1|[2|a|2]|1]|*3"),
    ],
)
def test_faults_are_named_and_mended(target, faults, mended):
    assert code_faults(SOURCE, tagged(target)) == faults
    assert mend_codes(SOURCE, tagged(target)) == tagged(mended)


def scrambled(
    source, chance, words=("un ", "a & b", "]]>", "<x/>", "l'été\n", "😀", '"', "\t", "\r", "\u2028")
):
    pool = [*source.codes, *source.codes, Code(CodeKind.OPEN, "9"), *words]
    return Content(*chance.sample(pool, chance.randrange(len(pool))), "fin")


def test_mending_keeps_the_text_and_leaves_no_fault():
    chance = random.Random(1)
    for _ in range(2000):
        target = scrambled(SOURCE, chance)
        mended = mend_codes(SOURCE, target)
        assert (mended.text, code_faults(SOURCE, mended)) == (target.text, [])
        assert mend_codes(SOURCE, mended) == mended


@pytest.mark.parametrize("name", MARKED_UP)
def test_any_draft_comes_back_with_its_text_and_sound_codes(tmp_path, name):
    chance, document = random.Random(2), job(tmp_path, name, MARKED_UP[name])
    for _ in range(40):
        assert document.segments[0].source == SOURCE
        target = scrambled(SOURCE, chance)
        document.update(0, target, State.DRAFT)
        document = reopened(document)
        assert document.segments[0][2:4] == (mend_codes(SOURCE, target), State.DRAFT)


@pytest.mark.parametrize("name", ["job.xlf", "job.xliff"])
def test_any_draft_is_valid_by_the_schema(tmp_path, name):
    chance, document = random.Random(3), job(tmp_path, name, MARKED_UP[name])
    for number in range(40):
        document.update(0, scrambled(SOURCE, chance) + "\x01", State(number % 3), machine=number % 4 == 0)
        assert schema_faults(document.render()) == set()


@pytest.mark.parametrize("name", MARKED_UP)
def test_characters_that_xml_lacks_do_not_stop_a_save(tmp_path, name):
    document = job(tmp_path, name, MARKED_UP[name])
    document.update(0, "a\x00b\x0bc\uffff\ud800d", State.DRAFT)
    expected = "a\x00b\x0bc\uffff\ud800d" if name == "job.xliff" else "ab cd"
    assert reopened(document).segments[0].target.text == expected


@pytest.mark.parametrize("name", MARKED_UP)
def test_an_edit_or_a_machine_draft_is_never_left_confirmed(tmp_path, name):
    document = job(tmp_path, name, MARKED_UP[name])
    for state, machine in [(State.CONFIRMED, False), (State.DRAFT, False)] * 2 + [(State.CONFIRMED, True)]:
        document.update(0, document.segments[0].target + "a", state, machine=machine)
        document = reopened(document)
        assert document.segments[0].state is (State.DRAFT if machine else state)
        assert document.segments[0].machine is machine
    document.update(0, document.segments[0].target, State.CONFIRMED)
    document = reopened(document)
    assert (document.segments[0].state, document.segments[0].machine) == (State.CONFIRMED, False)
    document.update(0, "", State.CONFIRMED)
    assert reopened(document).segments[0][2:4] == (Content(), State.OPEN)
