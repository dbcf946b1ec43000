import random
import re

import pytest
from lxml import etree

from bipcat_desktop.documents import State, open_document
from tests.documents.judges import libreoffice
from tests.documents.samples import (
    WORD,
    docx,
    job,
    member,
    paragraph,
    pretranslate,
    reopened,
    run,
    sources,
    tagged,
)
from tests.documents.test_codes import scrambled

BOLD, ITALIC = "<w:b/>", "<w:i/>"


def field_part(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


def field(instruction, result, end=True):
    instruction = f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
    return field_part("begin") + instruction + field_part("separate") + result + field_part("end") * end


RICH = paragraph(
    run("See "),
    f'<w:hyperlink w:anchor="top">{run("the ", "<w:u w:val=%single%/>") + run("guide", BOLD)}</w:hyperlink>',
    run(" and "),
    field('HYPERLINK "https://example.com"', run("our site")),
    run(" on page "),
    '<w:bookmarkStart w:id="1" w:name="_Ref1"/>',
    field("PAGE", run("4")),
    '<w:bookmarkEnd w:id="1"/>',
    run(" today", ITALIC),
    run("."),
).replace("%", '"')


def translated(document):
    """The translation, opened as a document in its turn."""
    document.export(path := document.path.with_stem("out"))
    return open_document(path)


def test_runs_that_look_alike_are_one_and_formatting_is_a_pair(tmp_path):
    body = paragraph(
        run("Fi"),
        '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="0" w:name="_GoBack"/><w:bookmarkEnd w:id="0"/>',
        run("ll the ", '<w:lang w:val="en-GB"/><w:rFonts w:hint="cs"/>'),
        run("kettle. Switch", BOLD),
        run(" it on."),
        '<w:r><w:footnoteReference w:id="2"/></w:r>',
        run(" Wait.", ITALIC),
    )
    document = job(tmp_path, "a.docx", docx(body))
    expected = [tagged(text) for text in ("Fill the |[1|kettle.|1]", "[1|Switch|1]| it on.", "Wait.")]
    assert [segment.source for segment in document.segments] == expected
    assert document.segments[0].source.codes[0].label == "bold"
    assert document.render() == docx(body)
    document.update(0, tagged("[1|Bouilloire|1]| à remplir."), State.DRAFT)
    document.update(2, "Attendez.", State.DRAFT)
    assert [s.source for s in translated(document).segments][:2] == [
        tagged("[1|Bouilloire|1]| à remplir."),
        expected[1],
    ]
    xml = member(document.render())
    assert re.search(r"it on\..*footnoteReference.*<w:i/></w:rPr><w:t [^>]*>Attendez", xml)
    assert xml.count("<w:bookmark") == 2


def test_links_enclose_text_and_computed_fields_are_codes(tmp_path):
    [segment] = job(tmp_path, "a.docx", docx(RICH)).segments
    assert segment.source == tagged(
        "See |[1|the |[2|guide|2]|1]| and |[3|our site|3]| on page |*4|*5|*6|[7| today|7]|."
    )
    labels = ["link", "bold", "link", "bookmark", "page", "bookmark end", "italic"]
    assert list({code.id: code.label for code in segment.source.codes}.values()) == labels


def test_any_draft_keeps_its_text_and_leaves_fields_and_bookmarks_whole(tmp_path):
    chance, document = random.Random(6), job(tmp_path, "a.docx", docx(RICH))
    for _ in range(150):
        target = scrambled(
            document.segments[0].source, chance, ("un ", "a & b", "]]>", "<w:p>", "😀", "\x01")
        )
        document.update(0, target, State.DRAFT)
        root = etree.fromstring(member(document.render()).encode())
        typed = "".join(root.itertext(f"{{{WORD}}}t", with_tail=False))
        assert typed.replace("4", "", 1) == target.text.replace("\x01", "")
        xml = etree.tostring(root, encoding="unicode")
        assert re.findall(r"<w:bookmark(\w+)", xml) == ["Start", "End"]
        marks = "".join(kind[0] for kind in re.findall(r'fldCharType="(\w+)"', xml))
        assert marks in ("", "bse", "bsebse", "bsbsee") and "PAGE" in xml


def test_every_story_is_translated_and_a_text_box_only_once(tmp_path):
    box = f"<w:txbxContent>{paragraph(run('Boxed text'))}</w:txbxContent>"
    shape = f"<mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
    body = paragraph(run("Before "), f"<w:r>{shape}</w:r>", run("the end"))
    body += f"<w:tbl><w:tr><w:tc>{paragraph(run('A cell'))}</w:tc></w:tr></w:tbl>"
    note = f'<w:footnote w:id="2">{paragraph("<w:r><w:footnoteRef/></w:r>", run(" The note"))}</w:footnote>'
    stories = {"header": paragraph(run("Head")), "footer": paragraph(run("Feet")), "footnotes": note}
    document = job(tmp_path, "a.docx", docx(body, **stories))
    assert sources(document) == ["Before the end", "Boxed text", "A cell", "Head", "Feet", "The note"]
    assert document.segments[5].notes == ("Footnote",)
    pretranslate(document)
    assert sources(translated(document)) == [segment.target.text for segment in document.segments]
    assert member(document.render()).count("Boxéd téxtß") == 2


def test_deleted_hidden_protected_and_locked_text_is_left_alone(tmp_path):
    lock = '<w:sdtPr><w:lock w:val="contentLocked"/></w:sdtPr>'
    body = paragraph(
        run("Use "),
        '<w:del w:id="1"><w:r><w:delText>seldom </w:delText></w:r></w:del>',
        f'<w:ins w:id="2">{run("the new ")}</w:ins>',
        run("secret ", "<w:vanish/>"),
        run("Kettle", '<w:rStyle w:val="DO_NOT_TRANSLATE"/>'),
    )
    body += f"<w:sdt>{lock}<w:sdtContent>{paragraph(run('Legal text'))}</w:sdtContent></w:sdt>"
    document = job(tmp_path, "a.docx", docx(body))
    assert [segment.source for segment in document.segments] == [tagged("Use |[1|the new |1]|*2")]
    assert "tracked changes" in document.warnings[0]
    pretranslate(document)
    assert all(
        text in member(document.render()) for text in ("seldom", "secret", "Kettle", "Legal text", "thé néw")
    )


def test_a_field_that_spans_paragraphs_stays_where_it_is(tmp_path):
    entry = f'<w:hyperlink w:anchor="a">{run("Care")}<w:r><w:tab/></w:r>{field("PAGEREF a", run("2"))}</w:hyperlink>'
    body = paragraph(field("TOC", entry, end=False)) + paragraph(run("Use"), field_part("end"), run("Then"))
    document = job(tmp_path, "a.docx", docx(body))
    assert sources(document) == ["Care", "Use", "Then"]
    assert not document.can_merge(1)
    pretranslate(document)
    order = re.findall(r'fldCharType="(\w)|(Caré|Usé|Thén|<w:hyperlink)', member(document.render()))
    assert " ".join(map("".join, order)) == "b s <w:hyperlink Caré b s e Usé e Thén"


def test_a_bound_control_is_set_free_so_that_word_keeps_the_translation(tmp_path):
    binding = '<w:sdtPr><w:dataBinding w:xpath="/t"/></w:sdtPr>'
    control = f"<w:sdt>{binding}<w:sdtContent>{run('Title')}</w:sdtContent></w:sdt>"
    document = job(tmp_path, "a.docx", docx(paragraph(control)))
    document.update(0, "Titre", State.DRAFT)
    assert re.search("<w:sdt><w:sdtPr/><w:sdtContent>.*Titre", member(document.render()))


@pytest.mark.parametrize(
    ("language", "properties"),
    [
        ("fr-CA", '<w:p><w:r><w:rPr><w:b/><w:lang w:val="fr-CA"/>'),
        ("ja", '<w:p><w:r><w:rPr><w:b/><w:lang w:eastAsia="ja"/>'),
        ("ar", '<w:bidi w:val="1"/></w:pPr><w:r><w:rPr><w:b/><w:bCs/><w:rtl/><w:lang w:bidi="ar"/>'),
    ],
)
def test_translated_text_is_marked_with_its_language(tmp_path, language, properties):
    document = job(tmp_path, "a.docx", docx(paragraph(run("Stop", BOLD))))
    document.set_languages("en", language)
    document.update(0, "x", State.DRAFT)
    assert properties in member(document.render())


def test_merging_renumbers_the_codes_of_the_targets(tmp_path):
    body = paragraph(run("Use "), run("this", BOLD), run(". Not "), run("that", ITALIC), run("."))
    document = job(tmp_path, "a.docx", docx(body))
    document.update(0, tagged("[1|Ceci|1]|."), State.CONFIRMED)
    document.update(1, tagged("Pas |[1|cela|1]|."), State.CONFIRMED)
    document.merge(0)
    assert document.segments[0].target == tagged("[1|Ceci|1]|. Pas |[2|cela|2]|.")
    document.split(0, 7)
    assert [s.source for s in reopened(document).segments] == [
        tagged("Use |[1|th|1]"),
        tagged("[1|is|1]|. Not |[2|that|2]|."),
    ]


def test_libreoffice_shows_what_was_typed(tmp_path):
    document = job(tmp_path, "a.docx", docx(RICH + paragraph(run("Fill it. Wait."))))
    document.set_languages("en", "fr")
    document.update(0, tagged("[3|Site|3]| & |1]|[1|guide ]]> p. |*5"), State.DRAFT)
    document.update(1, "Un\tdeux\ntrois.", State.DRAFT)
    assert libreoffice([document.save()], tmp_path) == ["Site & guide ]]> p. 1\nUn\tdeux\ntrois. Wait.\n"]
