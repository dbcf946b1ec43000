import shutil
from pathlib import Path

import pytest

from bipcat import Code, CodeKind, Conflict, Content, InvalidInput, Term
from bipcat_desktop.assist import Glossary, Resources

SHEET = Term("sheet", "feuille")


def found(terms, source, language="en"):
    glossary = Glossary(language, "fr", [Term(term, "x") for term in terms])
    return [source[start:end] for (start, end), _ in glossary.find(source)]


@pytest.mark.parametrize(
    ("terms", "source", "expected"),
    [
        (["cell"], "Cells, a cell, cellular, excellent", ["Cells", "cell"]),
        (["cell", "cell range"], "a cell  range and a cell. Range", ["cell  range", "cell"]),
        (["query", "organ"], "queries about an organisation", ["queries"]),
        (["IT"], "Ask IT about it", ["IT"]),
        (
            ["C++", "e-mail", "user's guide"],
            "C, C++, e-mails, user’s guide",
            ["C++", "e-mails", "user’s guide"],
        ),
        (["单元格"], "选择单元格。", ["单元格"]),
    ],
)
def test_terms_are_found_as_whole_words(terms, source, expected):
    assert found(terms, source) == expected


def test_a_language_without_a_stemmer_matches_exactly():
    assert found(["ô tính"], "Chọn Ô tính", "vi") == ["Ô tính"]


def test_offsets_count_codes_and_the_latest_translation_goes_to_the_model():
    glossary = Glossary("en", "fr", [Term("sheet", "page"), SHEET, SHEET])
    source = Content(Code(CodeKind.STANDALONE, "1"), "A sheet")
    assert glossary.find(source) == [((3, 8), (SHEET, Term("sheet", "page")))]
    assert glossary.terms_in(source) == [SHEET]
    glossary.remove(SHEET)
    assert glossary.terms_in(source) == [Term("sheet", "page")]
    with pytest.raises(InvalidInput, match="needs both"):
        glossary.add(Term(" ", "vide"))


def test_resources_last_belong_to_one_profile_and_merge_between_windows(own_home):
    one, other = Resources("../a", "en", "fr"), Resources("../a", "en-US", "fr")
    one.add_terms([SHEET, Term("row", "ligne")])
    other.accept_word("Acmé")
    other.remove_term(Term("row", "ligne"))
    one.attach(own_home / "old.tmx")
    again = Resources("../a", "en", "fr")
    assert (list(again.glossary), again.words, again.memories) == ([SHEET], {"Acmé"}, [own_home / "old.tmx"])
    again.detach(own_home / "old.tmx")
    assert Resources("../a", "en", "fr").memories == []
    assert len(Resources("../b", "en", "fr").glossary) == 0
    assert len(Resources("../A", "en", "fr").glossary) == 1  # to the server too, this is the same profile
    Resources.delete("../a", "en", "fr")
    one.accept_word("après")  # a window that is still open does not bring the terms back
    Resources(None, "en", "fr").add_terms([SHEET])
    assert not any(b"feuille" in path.read_bytes() for path in own_home.rglob("*") if path.is_file())


def test_the_first_format_opens_and_a_newer_or_damaged_file_is_left_untouched(own_home):
    resources = Resources("acme", "en", "fr")
    resources.accept_word("x")
    [path] = own_home.rglob("*.json")
    shutil.copy(Path(__file__).parent / "fixtures/resources-1.json", path)
    old = Resources("acme", "en", "fr")
    assert (list(old.glossary), old.words, old.memories) == ([SHEET], {"Acmé"}, [Path("old.tmx")])
    for text, error in (('{"format": 2}', Conflict), ('{"format": 1, "ter', InvalidInput)):
        path.write_text(text)
        with pytest.raises(error):
            resources.add_terms([SHEET])
        assert path.read_text() == text
