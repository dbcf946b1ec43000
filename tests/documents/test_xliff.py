import os
import random
import shutil

import pytest

import bipcat
from bipcat_desktop.documents import State, code_faults, open_document, read_memory
from tests.documents.samples import (
    job,
    member,
    mqxliff,
    mxliff,
    reopened,
    sdlxliff,
    sources,
    states,
    tagged,
    unit,
    xliff1,
    xliff2,
    zipped,
)

OPEN, DRAFT, CONFIRMED, APPROVED = State
ODD = xliff1(
    "<!-- <trans-unit id='not one'> -->\n"
    "<trans-unit  id='1' ><source><![CDATA[<trans-unit> café]]></source><target></target></trans-unit>\n"
    '<trans-unit id="empty"/>\n'
    '<trans-unit id="2">\n  <source>Stop.</source>\n  <note>A button</note>\n'
    "  <alt-trans><source>Halt.</source><target>Halte.</target></alt-trans>\n</trans-unit>\n"
    '<trans-unit id="3"><source>&#65;&apos;s ></source></trans-unit >'
)
STOP = "  <source>Stop.</source>\n"
SEGMENTED = xliff1(
    '<trans-unit id="u"><source>One. Two. Three.</source><seg-source><mrk mtype="seg" mid="1">One.</mrk> '
    '<x id="1"/><mrk mtype="seg" mid="2">Two.</mrk> <mrk mtype="seg" mid="3">Three.</mrk></seg-source></trans-unit>'
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("declared", "encoding", "mark"),
    [
        ("UTF-8", "utf-8", ""),
        ("utf-8", "utf-8", "\ufeff"),
        ("UTF-16", "utf-16-le", "\ufeff"),
        ("UTF-16", "utf-16-be", "\ufeff"),
        ("ISO-8859-1", "latin-1", ""),
    ],
)
def test_a_save_changes_only_the_edited_unit(tmp_path, declared, encoding, mark, line_end):
    def spelled(text):
        text = mark + text.replace("UTF-8", declared).replace("\n", line_end)
        return text.encode(encoding, "xmlcharrefreplace")

    document = job(tmp_path, "JOB.XLF", spelled(ODD))
    assert sources(document) == ["<trans-unit> café", "Stop.", "A's >"]
    assert document.segments[1].notes == ("A button",)
    assert document.save().read_bytes() == spelled(ODD)
    document.update(1, "Arrêt\u202f!", CONFIRMED)
    target = '  <target state="translated">Arrêt\u202f!</target>\n'
    assert document.save().read_bytes() == spelled(ODD.replace(STOP, STOP + target))
    document.update(1, "", OPEN)
    assert document.save().read_bytes() == spelled(ODD)


@pytest.mark.parametrize(
    ("attributes", "target", "state", "editable"),
    [
        ("", "<target>Arrêt</target>", CONFIRMED, True),
        ("", "<target>Stop</target>", OPEN, True),
        ("", "<target>\n </target>", OPEN, True),
        ("", '<target state="translated">Stop</target>', CONFIRMED, True),
        ("", '<target state="new">Stop</target>', OPEN, True),
        ("", '<target state="new">Arrêt</target>', DRAFT, True),
        ("", '<target state-qualifier="fuzzy-match">Arrêt</target>', DRAFT, True),
        ("", '<target state="final">Arrêt</target>', APPROVED, False),
        (' approved="yes"', "<target>Arrêt</target>", APPROVED, False),
        (' approved="no"', "<target>Arrêt</target>", DRAFT, True),
        (' approved="yes"', "<target/>", OPEN, True),
        (' translate="no"', "", OPEN, False),
    ],
)
def test_states_and_locks(tmp_path, attributes, target, state, editable):
    document = job(tmp_path, "job.xlf", xliff1(unit("Stop", target, attributes)))
    assert (document.segments[0].state, document.segments[0].editable) == (state, editable)
    if editable:
        document.update(0, "Halte", DRAFT)
        assert states(reopened(document)) == [DRAFT]
    else:
        with pytest.raises(bipcat.Conflict):
            document.update(0, "Halte", DRAFT)


def test_a_group_hands_down_its_lock_and_repeated_ids_are_told_apart(tmp_path):
    units = unit("a") + unit("b", attributes=' translate="yes"')
    document = job(tmp_path, "job.xlf", xliff1(f'<group translate="no">{units}</group>'))
    assert [(segment.id, segment.locked) for segment in document.segments] == [("u", True), ("u~2", False)]


def test_a_half_finished_unit_is_a_draft_in_the_file_but_keeps_its_confirmations(tmp_path):
    document = job(tmp_path, "job.xlf", SEGMENTED)
    document.update(0, "Un.", CONFIRMED)
    document.update(1, "Deux.", DRAFT)
    document = reopened(document)
    assert states(document) == [CONFIRMED, DRAFT, OPEN]
    assert (
        '<target state="needs-translation"><mrk mtype="seg" mid="1">Un.</mrk> <x id="1"/>'
        '<mrk mtype="seg" mid="2">Deux.</mrk> <mrk mtype="seg" mid="3"/></target>'
    ) in document.path.read_text()
    document.update(1, "Deux.", CONFIRMED)
    document.update(2, "Trois.", CONFIRMED)
    assert '<target state="translated">' in document.save().read_text()


def test_protected_text_is_one_code_and_a_targets_own_codes_survive(tmp_path):
    source = 'Try <mrk mtype="protected">Kettle Pro</mrk> <ph id="1">&lt;a href="en"/></ph>'
    target = '<target><ph id="1">&lt;a href="fr"/></ph><g id="5">Essayez</g></target>'
    document = job(tmp_path, "job.xlf", xliff1(unit(source, target)))
    assert [code.label for code in document.segments[0].source.codes] == ["Kettle Pro", '<a href="en"/>']
    edited = document.segments[0].target + " " + document.segments[0].source.codes[0]
    assert code_faults(document.segments[0].source, edited) == []
    document.update(0, edited, CONFIRMED)
    assert (
        '<ph id="1">&lt;a href="fr"/&gt;</ph><g id="5">Essayez</g> <mrk mtype="protected">Kettle Pro</mrk></target>'
    ) in document.save().read_text()


@pytest.mark.parametrize("version", [1, 2])
def test_a_unit_reads_the_same_among_others_as_alone(tmp_path, version):
    chance = random.Random(9)
    pair = "g" if version == 1 else "pc"
    pool = [
        "a",
        "",
        f'<{pair} id="1">b</{pair}>',
        f'<{pair} id="1"/>',
        '<ph id="2">x</ph>',
        '<ph id="2">y</ph>',
        "<!---->",
    ]

    def read(sides):
        if version == 1:
            text = xliff1("".join(unit(source, f"<target>{target}</target>") for source, target in sides))
        else:
            segments = [f"<segment><source>{s}</source><target>{t}</target></segment>" for s, t in sides]
            text = xliff2("".join(f'<unit id="u">{segment}</unit>' for segment in segments))
        return [repr(segment[1:]) for segment in job(tmp_path, "job.xlf", text).segments]

    sides = [["".join(chance.choices(pool, k=2)) + end for end in ("c", "")] for _ in range(400)]
    assert read(sides) == [read([one])[0] for one in sides]


def test_languages_come_from_the_file_and_a_clash_names_both(tmp_path):
    document = job(tmp_path, "job.xlf", xliff1(unit("Stop"), languages='source-language="EN_us"'))
    with pytest.raises(bipcat.Conflict, match="from en-US, not from de"):
        document.set_languages("de", "fr")
    document.set_languages("en", "pt-br")
    document.update(0, "Pare", DRAFT)
    again = reopened(document)
    assert (again.source_language, again.target_language) == ("en-US", "pt-BR")


def test_parts_in_other_languages_are_opened_by_naming_them(tmp_path):
    german = f'<file source-language="en" target-language="de"><body>{unit("Go")}</body></file>'
    document = job(tmp_path, "job.xlf", xliff1(unit("Stop")).replace("</xliff>", german + "</xliff>"))
    assert (sources(document), len(document.warnings)) == (["Stop"], 1)
    document.set_languages("en", "de")
    assert sources(document) == ["Go"]


def test_a_file_that_changed_on_disk_is_not_overwritten(tmp_path):
    document = job(tmp_path, "job.xlf", xliff1(unit("Stop")))
    document.update(0, "Arrêt", CONFIRMED)
    before = document.path.stat()
    document.path.write_text(xliff1(unit("Spot")))
    os.utime(document.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(bipcat.Conflict, match="another program"):
        document.save()
    document.export(tmp_path / "mine.xlf")
    assert document.modified
    assert sources(open_document(document.path)) == ["Spot"]
    assert open_document(tmp_path / "mine.xlf").segments[0].target.text == "Arrêt"


def test_the_id_follows_the_sources(tmp_path):
    (other := tmp_path / "other").mkdir()
    document = job(tmp_path, "job.xlf", xliff1(unit("Stop")))
    assert document.id != job(other, "job.xlf", xliff1(unit("Go"))).id
    document.update(0, "Arrêt", CONFIRMED)
    assert open_document(shutil.copy(document.save(), other)).id == document.id


def test_xliff_2_keeps_order_ignorables_and_data(tmp_path):
    text = xliff2(
        '<unit id="u"><notes><note>Short</note></notes><originalData><data id="d">&lt;br/&gt;</data></originalData>'
        '<segment state="final"><source>One.</source><target order="3">Un.</target></segment>'
        "<ignorable><source> </source></ignorable>"
        '<segment><source>Two<ph id="1" dataRef="d"/></source><target order="1">D</target></segment></unit>'
    )
    document = job(tmp_path, "job.xlf", text)
    assert (states(document), document.segments[1].notes) == ([APPROVED, CONFIRMED], ("Short",))
    assert document.segments[1].source.codes[0].label == "<br/>"
    document.update(1, tagged("*1|Deux"), DRAFT, machine=True)
    expected = text.replace("<segment>", '<segment state="initial" subState="bipcat:machine">')
    assert document.save().read_text() == expected.replace(">D<", '><ph id="1" dataRef="d"/>Deux<')


def test_xliff_2_gets_a_target_language_with_its_first_target(tmp_path):
    text = xliff2('<unit id="u"><segment><source>Go</source></segment></unit>', 'srcLang="en"')
    document = job(tmp_path, "job.xlf", text)
    document.set_languages(None, "fr")
    assert document.render() == text.encode()
    document.update(0, "Va", DRAFT)
    assert reopened(document).target_language == "fr"


def test_xliff_2_markers_protect_text_within_and_across_segments(tmp_path):
    span = '<sm id="m" translate="no"/>Kettle <ph id="1"/>Pro<em startRef="m"/>'
    parts = [f'Buy {span} now<sm id="n" translate="no"/>', "Kettle Ltd", '<em startRef="n"/>Thanks']
    segments = "".join(f"<segment><source>{part}</source></segment>" for part in parts)
    document = job(tmp_path, "job.xlf", xliff2(f'<unit id="u">{segments}</unit>'))
    assert [segment.locked for segment in document.segments] == [False, True, False]
    assert document.segments[0].source == tagged("Buy |*1| now|*2")
    document.update(0, tagged("Achetez |*1|."), DRAFT)
    assert f'<target>Achetez {span}.<sm id="n" translate="no"/></target>' in document.save().read_text()


def test_the_end_of_an_overlapping_pair_never_comes_before_its_start(tmp_path):
    source = '<bpt id="1"/>a<bpt id="2"/>b<ept id="1"/>c<ept id="2"/>'
    document = job(tmp_path, "job.xlf", xliff1(unit(source)))
    assert document.segments[0].source == tagged("[1|a|*2|b|1]|c|*3")
    document.update(0, tagged("*3|A|*2|B"), DRAFT)
    assert '>A<bpt id="2"/><ept id="2"/>B<bpt id="1"/><ept id="1"/></target>' in document.save().read_text()


def test_a_code_that_was_moved_to_another_segment_is_neither_doubled_nor_lost(tmp_path):
    segments = (
        '<segment><source>One<ph id="1"/></source><target>Un</target></segment>'
        '<segment><source>Two</source><target>Deux<ph id="1"/></target></segment>'
    )
    document = job(tmp_path, "job.xlf", xliff2(f'<unit id="u">{segments}</unit>'))
    document.update(0, "1", DRAFT)
    document.update(1, "2", DRAFT)
    assert [len(segment.target.codes) for segment in reopened(document).segments] == [0, 1]


@pytest.mark.parametrize(
    ("definition", "state", "locked"),
    [
        (' conf="Translated"', CONFIRMED, False),
        (' conf="RejectedSignOff"', DRAFT, False),
        (' conf="ApprovedTranslation"', APPROVED, False),
        (' conf="Draft" locked="true"', DRAFT, True),
    ],
)
def test_trados_states(tmp_path, definition, state, locked):
    [segment] = job(tmp_path, "job.sdlxliff", sdlxliff("Stop", definition, "Arrêt")).segments
    assert (segment.state, segment.locked) == (state, locked)


def test_trados_is_told_of_a_machine_draft_in_its_own_way(tmp_path):
    document = job(
        tmp_path, "job.xlf", sdlxliff("Stop", ' conf="Translated" origin="tm" percent="100"', "Arrêt")
    )
    document.update(0, "Halte", DRAFT, machine=True)
    assert document.save().read_text() == sdlxliff(
        "Stop", ' conf="Draft" origin="mt" origin-system="BipCAT"', "Halte"
    )


def test_trados_comments_are_notes_and_deleted_text_is_not_text(tmp_path):
    target = '<mrk mtype="x-sdl-comment" sdl:cid="c">Arrêt</mrk><mrk mtype="x-sdl-deleted">ez</mrk>'
    comments = (
        '<doc-info xmlns="http://sdl.com/FileTypes/SdlXliff/1.0"><cmt-defs><cmt-def id="c"><Comments>'
        "<Comment>A noun</Comment></Comments></cmt-def></cmt-defs></doc-info><file "
    )
    document = job(tmp_path, "job.sdlxliff", sdlxliff("Stop", "", target).replace("<file ", comments))
    assert (document.segments[0].target.text, document.segments[0].notes) == ("Arrêt", ("A noun",))
    document.update(0, document.segments[0].target + "!", CONFIRMED)
    assert f"{target}!" in document.save().read_text()


def test_memoq_states_locks_and_history(tmp_path):
    history = "<mq:historical-unit><source>Old</source><target>Vieux</target></mq:historical-unit>"
    text = mqxliff(
        unit("a", f"<target>A</target>{history}", ' mq:status="PreTranslated"')
        + unit("b", "<target>B</target>", ' mq:status="Proofread"')
        + unit("c", "<target/>", ' mq:status="NotStarted" mq:locked="locked"')
    )
    document = job(tmp_path, "job.xlf", text)
    assert [(s.state, s.editable) for s in document.segments] == [
        (DRAFT, True),
        (APPROVED, False),
        (OPEN, False),
    ]
    document.update(0, "A", CONFIRMED)
    assert document.save().read_text() == text.replace("PreTranslated", "ManuallyConfirmed")


def test_phrase_confirms_at_the_files_own_step(tmp_path):
    text = mxliff(unit("Stop", "<target>Arrêt</target>", ' m:confirmed="1"'), level=2)
    document = job(tmp_path, "job.mxliff", text)
    assert states(document) == [DRAFT]
    assert [pair.target.text for pair in read_memory(document.path, "en", "fr")] == ["Arrêt"]
    document.update(0, "Arrêt", CONFIRMED)
    assert document.save().read_text() == text.replace('m:confirmed="1"', 'm:confirmed="2"')


def test_text_that_looks_like_a_phrase_tag_is_one_only_if_it_is_due(tmp_path):
    document = job(tmp_path, "job.mxliff", mxliff(unit("Add {1}", "<target/>", ' m:confirmed="0"')))
    document.update(0, "{1} et {1} et {7>", DRAFT)
    assert reopened(document).segments[0].target == tagged("*1| et {\u20601} et {\u20607>")


def test_a_trados_package_opens_in_the_language_asked_for(tmp_path):
    members = {
        f"{language}/{name}.sdlxliff": sdlxliff(name, languages=f'source-language="en-US"{target}')
        for language, target in [("en-US", "")]
        + [(t, f' target-language="{t}"') for t in ("fr-FR", "fr-CA", "de-DE")]
        for name in ("Stop", "Go")
    } | {"job.sdlproj": "<Project/>", "../outside.txt": "never unpacked"}
    (folder := tmp_path / "inner").mkdir()
    document = job(folder, "job.sdlppx", zipped(members))
    assert document.save().read_bytes() == zipped(members)
    with pytest.raises(bipcat.Conflict, match="into fr-FR, not into it"):
        document.set_languages("en", "it")
    document.set_languages("en", "fr-CA")
    assert sources(document) == ["Stop", "Go"]
    document.update(1, "Va", CONFIRMED)
    data = document.save().read_bytes()
    assert [name for name in members if member(data, name) != members[name]] == ["fr-CA/Go.sdlxliff"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inner", "job.sdlppx"]


def test_a_memoq_package_keeps_its_skeleton(tmp_path):
    members = {"document.mqxliff": mqxliff(unit("Go", "", ' mq:status="NotStarted"')), "skeleton.xml": "<s/>"}
    document = job(tmp_path, "job.mqxlz", zipped(members))
    document.update(0, "Va", CONFIRMED)
    assert reopened(document).segments == document.segments
    assert member(document.path.read_bytes(), "skeleton.xml") == "<s/>"
