"""The record of confirmations in half-finished units. tests/editor and tests/assist hold the other fixtures."""

import json

import pytest

from bipcat import Conflict
from bipcat_desktop.documents import State, open_document
from tests.faults.test_formats import FIXTURES


def test_the_first_record_of_confirmations_opens_and_a_newer_one_is_left_untouched(own_home, tmp_path):
    (job := tmp_path / "job.xlf").write_bytes(data := (FIXTURES / "half-finished.xlf").read_bytes())
    (document := open_document(job)).update(0, "Un.", State.CONFIRMED)
    document.save()  # the record's name depends on where the job is
    [record] = (own_home / "confirmed").iterdir()
    job.write_bytes(data)
    record.write_bytes((FIXTURES / "confirmed-1.json").read_bytes())
    assert [segment.state for segment in open_document(job).segments] == [State.DRAFT, State.CONFIRMED]
    record.write_text(newer := json.dumps({"version": 2}))
    with pytest.raises(Conflict, match="newer BipCAT"):
        open_document(job)
    assert record.read_text() == newer
