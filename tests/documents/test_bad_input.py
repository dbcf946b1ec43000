import random

import pytest

import bipcat
from bipcat_desktop.documents import State, limits, open_document, read_glossary, read_memory
from tests.documents.samples import (
    MARKED_UP,
    docx,
    job,
    paragraph,
    po,
    pretranslate,
    run,
    unit,
    xliff1,
    zipped,
)
from tests.documents.test_docx import RICH
from tests.documents.test_po import ENTRIES
from tests.documents.test_resources import MEMORY

DEEP = '<g id="1">' * 300 + "a" + "</g>" * 300


def read(folder, name, data):
    (path := folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    if path.suffix == ".tmx":
        return list(read_memory(path, "en", "fr"))
    return read_glossary(path, "en", "fr") if path.suffix in (".tbx", ".csv") else open_document(path)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.xlf", "", r"line 1.*not well-formed"),
        ("a.xlf", xliff1(unit("a & b")), r"line 4, column \d+: not well-formed"),
        ("a.xlf", xliff1(unit("a"))[:-20], r"line 5.*not well-formed"),
        ("a.xlf", "<html/>", "not XLIFF.*<html>"),
        ("a.xlf", xliff1(unit(DEEP)), "line 4: nested deeper than the limit of 256"),
        ("a.tmx", f"<tmx><body><tu>{DEEP}</tu></body></tmx>", "line 1: nested deeper"),
        ("a.tmx", "<tmx><body>\n<tu>", "line 2.*not well-formed"),
        ("a.tmx", "<html/>", "not TMX"),
        ("a.tbx", "<html/>", "not TBX"),
        ("a.po", 'msgid "a"\nmsgstr "b', "line 2: a string is missing, unclosed"),
        ("a.po", 'msgid "a"\n\n# next\nmsgid "b"\nmsgstr ""', "line 1: this entry has no msgstr"),
        ("a.po", 'msgid "a"\nmsgstr[0] ""', r"line 2: msgstr\[0\] comes where msgstr is expected"),
        ("a.po", 'msgid "a\\q"\nmsgstr ""', "line 1: a backslash"),
        ("a.po", po('msgid "é"\nmsgstr ""').encode("latin-1"), "line 13: not UTF-8"),
        ("a.po", po("", plurals="nplurals=999999; plural=n;"), "limit of 20"),
        ("a.csv", 'a,b\n"c,d\ne,f\n', "line 2: a quotation mark"),
        ("a.csv", "only\none\ncolumn\n", "no row has two columns"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not text"),
        ("a.docx", docx(RICH)[:-30], "cut short"),
        ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(99), "password"),
        ("a.docx", zipped({"a.txt": ""}), "not a Word document"),
        ("a.docx", docx("<w:p>"), r"a\.docx.word.document\.xml, line 1"),
        ("a.sdlppx", zipped({"a.txt": ""}), "no SDLXLIFF"),
        ("a.pdf", "%PDF", r"not a kind of job.*\.docx"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_the_message_names_the_file_the_place_and_the_cause(tmp_path, name, data, message):
    with pytest.raises(bipcat.InvalidInput, match=message) as caught:
        read(tmp_path, name, data)
    assert name in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["a.xlf", "a.tmx", "a.tbx"])
def test_no_entity_is_loaded_or_expanded(tmp_path, name):
    (tmp_path / "secret").write_text("private")
    (tmp_path / "outer.dtd").write_text('<!ENTITY e "private">')
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12))
    body = {
        "a.xlf": xliff1(unit("&e;")).partition("\n")[2],
        "a.tmx": '<tmx><body><tu><tuv lang="en"><seg>&e;</seg></tuv></tu></body></tmx>',
        "a.tbx": "<martif>&e;</martif>",
    }[name]
    for doctype in (
        f'[<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]',
        f'SYSTEM "{(tmp_path / "outer.dtd").as_uri()}"',
        f'[<!ENTITY e12 "ha">{laughs}<!ENTITY e "&e0;">]',
    ):
        with pytest.raises(bipcat.InvalidInput, match=r"(?i)entit") as caught:
            read(tmp_path, name, f"<!DOCTYPE root {doctype}>{body}")
        assert "private" not in str(caught.value).replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("FILE_BYTES", 500, "larger than the limit"),
        ("FILE_BYTES", 50_000, "its text unpacks past the limit"),
        ("UNPACKED_BYTES", 50_000, "unpacks to more than the limit"),
        ("MEMBERS", 2, "more than the limit of 2 files"),
    ],
)
def test_sizes_past_a_limit_are_refused(tmp_path, monkeypatch, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(bipcat.InvalidInput, match=message):
        read(tmp_path, "a.docx", docx(paragraph(run("a" * 100_000))))


def test_an_embedded_original_may_be_large(tmp_path):
    header = f"<header><internal-file>{'A' * 11_000_000}</internal-file></header><body>"
    assert len(read(tmp_path, "a.xlf", xliff1(unit("a")).replace("<body>", header)).segments) == 1


def test_missing_files_and_failed_writes_lose_nothing(tmp_path):
    with pytest.raises(bipcat.NotFound, match=r"gone\.xlf: no such file"):
        open_document(tmp_path / "gone.xlf")
    document = job(tmp_path, "a.xlf", xliff1(unit("a")))
    document.update(0, "b", State.DRAFT)
    with pytest.raises(bipcat.BipcatError, match=r"b\.xlf: cannot be written"):
        document.export(tmp_path / "no folder" / "b.xlf")
    document.path.unlink()
    assert open_document(document.save()).segments == document.segments


@pytest.mark.parametrize(
    ("name", "text"),
    {**MARKED_UP, "a.po": po(ENTRIES), "a.tmx": MEMORY.replace("-16", "-8"), "a.docx": docx(RICH)}.items(),
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_damaged_file_is_refused_or_works(tmp_path, name, text):
    chance, whole, refused = random.Random(8), text if isinstance(text, bytes) else text.encode(), 0
    for _ in range(200):
        start = chance.randrange(len(whole))
        data = (
            whole[:start] + chance.choice([b"", b"x", b"\xff"]) + whole[start + chance.choice([1, 8, 9999]) :]
        )
        try:
            if not isinstance(document := read(tmp_path, name, data), list):
                pretranslate(document)
                assert len(read(tmp_path, name, document.render()).segments) == len(document.segments)
        except bipcat.BipcatError as error:
            assert name in str(error)
            refused += 1
    assert 0 < refused < 200
