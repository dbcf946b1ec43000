"""Files that real tools wrote, from the data beside the checkout."""

import shutil

import pytest
from lxml import etree

import bipcat
from bipcat_desktop.documents import State, mend_codes, open_document, read_glossary, read_memory
from tests.documents.judges import libreoffice, msgfmt, schema_faults
from tests.documents.samples import pretranslate
from tests.support import shared

NOT_GETTEXT = {"Test02.po", "Test03.po", "Test04.po", "file-POFilter-multiple.po", "msgctxt_notes.po"}


def translations(kind, folder):
    """Each sample of a kind, with a copy of it that has been pre-translated."""
    originals = [path for path in sorted(shared(f"formats/{kind}").iterdir()) if path.name not in NOT_GETTEXT]
    assert originals
    for original in originals:
        document = open_document(shutil.copyfile(original, folder / original.name))
        assert document.render() == original.read_bytes()
        document.set_languages(None, document.target_language or "fr")
        before = document.segments.copy()
        pretranslate(document)
        yield original, before, document, document.save()


@pytest.mark.parametrize("kind", ["xliff12", "xliff2", "sdlxliff", "mqxliff", "mxliff", "po"])
def test_bilingual_samples_keep_their_sources_and_locked_text(tmp_path, kind):
    for original, before, document, saved in translations(kind, tmp_path):
        again = open_document(saved).segments
        assert [(s.id, s.source, s.locked) for s in again] == [(s.id, s.source, s.locked) for s in before], (
            original
        )
        for old, new, read in zip(before, document.segments, again, strict=True):
            assert read.state is (State.DRAFT if old.editable else old.state), original
            assert read.target.text.strip("\nß") == new.target.text.strip("\nß"), original
            assert not old.editable or read.target == mend_codes(read.source, read.target, read.target.codes)
        if kind != "po":
            trees = [etree.parse(path).iter("{*}source", "{*}seg-source") for path in (original, saved)]
            old, new = ([etree.tostring(source, with_tail=False) for source in tree] for tree in trees)
            assert old == new, original


@pytest.mark.parametrize("kind", ["xliff12", "xliff2"])
def test_the_schemas_find_no_new_fault(tmp_path, kind):
    for original, _, _, saved in translations(kind, tmp_path):
        assert schema_faults(saved.read_bytes()) <= schema_faults(original.read_bytes()), original


def test_msgfmt_accepts_what_it_accepted_and_refuses_what_we_refuse(tmp_path):
    for original, _, _, saved in translations("po", tmp_path):
        assert msgfmt(saved)[0] or not msgfmt(original)[0], original
    for name in NOT_GETTEXT:
        assert not msgfmt(shared(f"formats/po/{name}"))[0]
        with pytest.raises(bipcat.InvalidInput, match="line"):
            open_document(shared(f"formats/po/{name}"))


@pytest.mark.parametrize("kind", ["txt", "docx"])
def test_monolingual_samples_come_out_with_every_target(tmp_path, kind):
    for original, _, document, saved in translations(kind, tmp_path):
        expected = "".join(segment.target.text for segment in document.segments)
        found = "".join(segment.source.text for segment in open_document(saved).segments)
        assert "".join(found.split()) == "".join(expected.split()), original


def test_libreoffice_finds_no_text_that_we_missed(tmp_path):
    saved = [path for *_, path in translations("docx", tmp_path)]
    # LibreOffice also shows tracked deletions, and fields that it has computed.
    showing_more = {"843-31.fr.docx", "847-2.fr.docx", "848.fr.docx", "830-3.fr.docx"}
    for path, text in zip(saved, libreoffice(saved, tmp_path), strict=True):
        assert "e" not in text or path.name in showing_more, path


def test_every_memory_and_term_base_is_read_in_its_own_languages():
    for path in [*shared("formats/tmx").iterdir(), *shared("formats/tbx").iterdir()]:
        read = read_glossary if path.suffix == ".tbx" else read_memory
        with pytest.raises(bipcat.Conflict) as caught:
            list(read(path, "zu", "xh"))
        held = str(caught.value).partition("it holds ")[2].split(", ")
        english = next(language for language in held if language.startswith("en"))
        held.remove(english)
        assert list(read(path, english, held[-1])), path
