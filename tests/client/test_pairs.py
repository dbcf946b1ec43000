import csv
import io
import random

import pytest

from bipcat import InvalidInput, Pair
from bipcat.pairs import read_pairs
from tests.support import shared

ROWS = [
    ("Press Save, then wait.", "Appuyez sur Enregistrer, puis attendez."),
    ('"Stop" ends the job; so does Esc.', "«\xa0Arrêter\xa0» termine la tâche ; Échap aussi."),
    ("No", "Non"),
]
PAIRS = [Pair(*row) for row in ROWS]
PLAIN = "".join(f"{source}\t{target}\n" for source, target in ROWS)


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(text, *languages, encoding="utf-8"):
        (tmp_path / "pairs.tsv").write_bytes(text.encode(encoding))
        return read_pairs(tmp_path / "pairs.tsv", *languages)

    return read


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\n\n\t\n"),
        PLAIN.replace("\n", "\t\n"),
        PLAIN.replace("\t", " \t "),
        PLAIN.replace("\n", "\t87.5\n"),
        "Acme manual\n\nSource\tTarget\n" + PLAIN + "Exported on Monday\n",
        "en-US\tfr_FR\n" + PLAIN,
        "English\tFrench\n" + PLAIN + "English\tFrench\nNot done yet\t\n",
        sheet(ROWS),
        sheet(ROWS, delimiter="\t"),
        sheet(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
        "sep=;\n" + sheet(ROWS, delimiter=";"),
        sheet([(number, *row) for number, row in enumerate(ROWS)]),
        sheet([("Note", "TARGET", "Source text"), *(("checked", target, source) for source, target in ROWS)]),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_pairs(read, text):
    assert read(text) == PAIRS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_the_usual_encodings_are_read(read, encoding):
    assert read(PLAIN, encoding=encoding) == PAIRS


def test_a_header_of_languages_decides_the_direction(read):
    assert read("fr\ten\nOui\tYes\n", "en-GB", "fr") == [Pair("Yes", "Oui")]
    with pytest.raises(InvalidInput, match="fr and en, not en and de"):
        read("fr\ten\nOui\tYes\n", "en", "de")


def test_quoted_speech_keeps_its_marks(read):
    assert read('"Go."\t"Partez."\nYes\tOui\n')[0] == Pair('"Go."', '"Partez."')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("One\tUn\nA broken\nline\tUne ligne\n", "line 2 has no separator"),
        ("One\tUn\nTwo\tDeux\nThree\tand a half\tTrois\n", "line 3 has 3 columns"),
        ("One\tUn\tEins\nTwo\tDeux\tZwei\n", "3 columns hold text"),
        ("Only English here.\nAnd here.\n", "not a pair file"),
        ("First, open the file.\nThen save it.\nClose it.\n", "not a pair file"),
        ('One,Un\n"Two,Deux\n', "not a row of a table"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(text)


def test_an_empty_file_has_no_pairs(read):
    assert read("") == read("\n\t\n") == read("source\ttarget\n") == []


def test_whatever_a_spreadsheet_writes_is_read_back(read):
    rng = random.Random(1)
    for _ in range(200):
        cells = ["x" + "".join(rng.choices('ab é",;\n', k=rng.randrange(9))) + "y" for _ in range(40)]
        rows = list(zip(cells[::2], cells[1::2], strict=True))
        text = sheet(
            rows, delimiter=rng.choice("\t;,"), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        )
        assert read(text) == [Pair(*row) for row in rows]


@pytest.mark.parametrize("name", ["ntrex.en-fr", "jrc.en-de.train", "calc.en-fr", "mlqe-ratings.en-de.dev"])
def test_real_corpora_are_read_line_for_line(name):
    path = shared(f"corpora/{name}.tsv")
    lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    assert read_pairs(path) == [Pair(*map(str.strip, line.split("\t")[:2])) for line in lines]


def test_prose_is_not_a_table(tmp_path):
    (tmp_path / "letter.txt").write_text("First, open it.\nThen, close it.\n")
    with pytest.raises(InvalidInput, match="not a pair file"):
        read_pairs(tmp_path / "letter.txt")


def test_a_header_may_be_in_another_language_or_name_two_varieties(read):
    assert read("Français\tAnglais\nNon\tNo\n", "en", "fr") == [Pair("No", "Non")]
    assert read("en\tzh-CN\tzh_TW\nDoor\t门\t門\n", "en", "zh-TW") == [Pair("Door", "門")]
