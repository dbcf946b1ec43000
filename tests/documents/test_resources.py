"""Memories and glossaries."""

import csv
import random

import pytest

import bipcat
from bipcat import Content, Pair, Term
from bipcat_desktop.documents import read_glossary, read_memory, write_glossary, write_tmx
from tests.documents.samples import tagged, unit, xliff1

TERMS = [Term("kettle", "bouilloire électrique"), Term("lid, hinged", "couvercle à charnière")]
MEMORY = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="*all*"/><body>
<tu><tuv lang="FR-fr"><seg>Courriel ?</seg></tuv><tuv lang="fr_CA"><seg>Courriel?</seg></tuv>
    <tuv lang="EN-US"><seg>Email?</seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Alone</seg></tuv><tuv xml:lang="fr"><seg/></tuv></tu>
<tu><tuv xml:lang="en"><seg><bpt i="1" x="1">&lt;b></bpt>red<ept i="1"/> <hi x="2">key</hi></seg></tuv>
    <tuv xml:lang="fr"><seg><hi x="2">touche</hi><ph>nbsp</ph> <bpt i="7" x="1"/>rouge<ept i="7"/></seg></tuv></tu>
</body></tmx>"""


def written(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


def test_a_memory_gives_the_nearest_variety_and_matching_codes(tmp_path):
    path = written(tmp_path, "a.TMX", MEMORY, "utf-16")
    assert [pair[:2] for pair in read_memory(path, "en", "fr-CA")] == [
        (Content("Email?"), Content("Courriel?")),
        (tagged("[1|red|1]| |[2|key|2]"), tagged("[2|touche|2]| |[1|rouge|1]")),
    ]
    assert next(read_memory(path, "fr-FR", "fr-CA"))[:2] == (Content("Courriel ?"), Content("Courriel?"))
    with pytest.raises(bipcat.Conflict, match="nothing from en into de; it holds en, en-US, fr"):
        list(read_memory(path, "en", "de"))


def test_a_job_gives_its_finished_segments_only(tmp_path):
    units = unit("a", "<target>A</target>") + unit("b", '<target state="needs-review-translation">B</target>')
    path = written(tmp_path, "a.xlf", xliff1(units + unit("c")))
    assert [(pair.source.text, pair.segment_id) for pair in read_memory(path, "en", "fr")] == [("a", "u")]
    with pytest.raises(bipcat.Conflict, match="into fr, not into de"):
        list(read_memory(path, "en", "de"))


def test_a_written_memory_reads_back(tmp_path):
    pairs = [
        Pair(Content("a & b ]]>\n\t<c>"), Content(" 😀\r")),
        Pair(tagged("[1|a|1]|*2|[3|b|3]"), tagged("[3|B|3]|[1|A|1]")),
    ]
    assert write_tmx(tmp_path / "a.tmx", iter([*pairs, Pair("x\x00", "y")]), "en", "fr") == 3
    assert [pair[:2] for pair in read_memory(tmp_path / "a.tmx", "en", "fr")][:2] == [
        pair[:2] for pair in pairs
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'kettle,{0}\n"lid, hinged",{1}'),
        ("a.CSV", "kettle;{0}\r\n;\r\n\r\nlid, hinged;{1}\r\n"),
        ("a.csv", "sep=;\r\nEN-GB;FR-FR\r\nkettle;{0}\r\nlid, hinged;{1}\r\n"),
        ("a.csv", 'Kitchen terms,\n\nSource,Target\nkettle, {0}\r"lid, hinged",{1}\n'),
        ("a.csv", "Kitchen;May 2024;\nId;Français;English;German\n1;{0};kettle;\n2;{1};lid, hinged;Deckel\n"),
        ("a.csv", ";Target (fr);Source (en)\n;{0};kettle\n;{1};lid, hinged\n"),
        ("a.tsv", "# two terms, both nouns\nkettle\t{0}\ta note\nlid, hinged\t{1}\nkettle\t{0}\n"),
        ("a.csv", 'kettle ,{0}\n"lid,\r\nhinged",{1}\n'),
        ("a.txt", '"kettle"\t"{0}"\n"lid, hinged"\t"{1}"\n'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name, text, encoding):
    path = written(tmp_path, name, text.format(*[term.target for term in TERMS]), encoding)
    assert read_glossary(path, "en", "fr") == TERMS


@pytest.mark.parametrize(
    "first", [("German", "allemand"), ("no", "non"), ("it", "il"), ('"Save" key', "touche"), ("#1", "n° 1")]
)
def test_a_first_row_that_is_a_term_is_kept(tmp_path, first):
    path = written(tmp_path, "a.tsv", "\t".join(first) + "\nlid\tcouvercle\n", "utf-8-sig")
    assert read_glossary(path, "en", "fr") == [first, ("lid", "couvercle")]


def test_a_table_in_other_languages_is_refused(tmp_path):
    with pytest.raises(bipcat.Conflict, match="nothing from en into fr; it holds de, en"):
        read_glossary(written(tmp_path, "a.csv", "English,German\nlid,Deckel\n"), "en", "fr")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".tbx"])
def test_a_written_glossary_reads_back(tmp_path, suffix):
    chance = random.Random(7)
    pool = ["=", "+", "-", "@", "'", '"', ",", ";", "#", "a b", "é", "<", "&", "\xa0:", "|"]
    for _ in range(60):
        words = ["".join(chance.choices(pool, k=3)).strip() for _ in range(6)]
        terms = list(dict.fromkeys(Term(*words[n : n + 2]) for n in (0, 2, 4)))
        write_glossary(path := tmp_path / f"a{suffix}", terms, "en", "fr")
        assert read_glossary(path, "en", "fr") == terms


def test_exported_text_is_never_a_formula(tmp_path):
    write_glossary(path := tmp_path / "a.csv", [Term("=1+1", "@SUM(A1)"), Term("-ish", "\t+2")], "en", "fr")
    rows = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
    assert rows == [["en", "fr"], ["'=1+1", "'@SUM(A1)"], ["'-ish", "'+2"]]


@pytest.mark.parametrize(
    "names",
    [
        ("martif", "", "termEntry", "langSet", "tig", '<termNote type="administrativeStatus">{}</termNote>'),
        (
            "tbx",
            ' xmlns="urn:iso:std:iso:30042:ed-2"',
            "conceptEntry",
            "langSec",
            "termSec",
            '<termNote type="administrativeStatus">{}</termNote>',
        ),
        (
            "tbx",
            ' xmlns:min="urn:min"',
            "conceptEntry",
            "langSec",
            "termSec",
            "<min:administrativeStatus>{}</min:administrativeStatus>",
        ),
    ],
)
def test_a_term_base_offers_the_preferred_term(tmp_path, names):
    root, namespaces, entry, section, group, status = names

    def language(tag, terms):
        groups = [
            f"<{group}><term>{t}</term>{status.format(s + 'Term-admn-sts')}</{group}>"
            for t, s in terms.items()
        ]
        return f'<{section} xml:lang="{tag}">{"".join(groups)}</{section}>'

    concepts = [
        language("fr-FR", {"mél": "superseded", "e-mail": "admitted", "courriel": "preferred"})
        + language("EN", {"email": "preferred", "e-post": "deprecated"}),
        language("en", {"fax": "preferred"}) + language("fr", {"bélino": "deprecated"}),
    ]
    body = "".join(f"<{entry}>{concept}</{entry}>" for concept in concepts)
    path = written(tmp_path, "a.tbx", f"<{root}{namespaces}><text><body>{body}</body></text></{root}>")
    assert read_glossary(path, "en", "fr") == [("email", "courriel"), ("e-post", "courriel")]
