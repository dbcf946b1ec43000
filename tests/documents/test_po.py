import gettext
import io
import random

import pytest

from bipcat_desktop.documents import State
from tests.documents.judges import msgfmt
from tests.documents.samples import job, po, reopened, sources, states

OPEN, DRAFT, CONFIRMED, _ = State
ENTRIES = r"""# Keep it short
#. A button
#: main.c:1
#, fuzzy, c-format
#| msgid "Open %s"
msgctxt "menu"
msgid "Open %s…"
msgstr "Ouvrir %s"

#~| msgid "Gone"
#~ msgid "Went"
#~ msgstr "Parti"

#, c-format
msgid "One cup"
msgid_plural "%d cups"
msgstr[0]
""
msgstr[1] ""

msgid ""
"Two "
"lines\n"
msgstr "d\303\251j\303\240\n"
"""


def compiled(path):
    accepted, complaint, data = msgfmt(path)
    assert accepted, complaint
    return gettext.GNUTranslations(io.BytesIO(data))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_confirming_changes_only_the_string_and_the_fuzzy_marks(tmp_path, encoding, line_end):
    def spelled(entries):
        return po(entries.replace(r"\303\251j\303\240", "éjà")).replace("\n", line_end).encode(encoding)

    document = job(tmp_path, "fr.po", spelled(ENTRIES))
    assert sources(document) == ["Open %s…", "One cup", "%d cups", "Two lines\n"]
    assert states(document) == [DRAFT, OPEN, OPEN, CONFIRMED]
    assert document.segments[0].notes == ("Context: menu", "Keep it short", "A button")
    assert document.save().read_bytes() == spelled(ENTRIES)
    document.update(0, "Ouvrir %s…", CONFIRMED)
    expected = ENTRIES.replace('fuzzy, c-format\n#| msgid "Open %s"', "c-format").replace('r %s"', 'r %s…"')
    assert document.save().read_bytes() == spelled(expected)


def test_drafts_and_half_done_plurals_stay_out_of_the_clients_program(tmp_path):
    document = job(tmp_path, "fr.po", po(ENTRIES))
    assert document.segments[3].target.text == "déjà\n"
    document.update(3, "Deux lignes", DRAFT, machine=True)
    document.update(1, "Une tasse", CONFIRMED)
    document = reopened(document)
    assert states(document) == [DRAFT, CONFIRMED, OPEN, DRAFT]
    catalogue = compiled(document.path)
    assert (catalogue.gettext("Two lines\n"), catalogue.ngettext("One cup", "", 1)) == (
        "Two lines\n",
        "One cup",
    )
    document.update(2, "%d tasses", CONFIRMED)
    assert compiled(document.save()).ngettext("One cup", "%d cups", 2) == "%d tasses"


@pytest.mark.parametrize(
    ("flag", "source", "target", "state"),
    [
        ("c-format", "%s has %d", "%2$d chez %1$s, 100 %%", CONFIRMED),
        ("c-format", "%s has %d", "%d chez %s", DRAFT),
        ("c-format", "%s is full", "%s : 100 %", DRAFT),
        ("python-format", "%(a)s and %(b)s", "%(b)s et %(a)s", CONFIRMED),
        ("python-format", "%(name)s", "%(nom)s", DRAFT),
        ("python-brace-format", "Hi {name}", "Salut {nom}", DRAFT),
        ("no-c-format", "50% done", "fait à 50 %", CONFIRMED),
    ],
)
def test_a_target_that_would_break_the_build_is_saved_as_fuzzy(tmp_path, flag, source, target, state):
    document = job(tmp_path, "fr.po", po(f'#, {flag}\nmsgid "{source}"\nmsgstr ""\n'))
    document.update(0, target, CONFIRMED)
    assert states(reopened(document)) == [state]
    compiled(document.path)


@pytest.mark.parametrize(("language", "forms"), [("ja", 1), ("fr", 2), ("pl", 3), ("ar", 6)])
def test_a_template_gets_the_header_and_plurals_of_its_language(tmp_path, language, forms):
    entry = 'msgid "cup"\nmsgid_plural "cups"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    document = job(tmp_path, "app.pot", po(entry, "", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET"))
    document.set_languages("en", language)
    assert len(document.segments) == forms
    for index, source in enumerate(sources(document)):
        document.update(index, f"é{source}", CONFIRMED)
    catalogue = compiled(document.save())
    assert [catalogue.ngettext("cup", "cups", n) for n in (1, 7)] == [
        "écups" if forms == 1 else "écup",
        "écups",
    ]
    assert reopened(document).target_language == language


def test_a_code_page_is_kept_until_a_target_outgrows_it(tmp_path):
    text = po('msgid "a"\nmsgstr "été"\n\nmsgid "b"\nmsgstr ""\n', charset="ISO-8859-1")
    document = job(tmp_path, "fr.po", text.encode("latin-1"))
    document.update(1, "à", CONFIRMED)
    assert document.save().read_bytes() == text.replace('"b"\nmsgstr ""', '"b"\nmsgstr "à"').encode("latin-1")
    document.update(1, "œuf", CONFIRMED)
    assert [compiled(document.save()).gettext(source) for source in "ab"] == ["été", "œuf"]


def test_gettext_reads_back_whatever_is_typed(tmp_path):
    chance = random.Random(4)
    document = job(tmp_path, "fr.po", po("".join(f'msgid "{n}"\nmsgstr ""\n\n' for n in range(300))))
    pool = [
        '"',
        "\\",
        "\n",
        "\r",
        "\t",
        "\x01",
        "\x1b",
        "é",
        "😀",
        "#",
        "msgid ",
        "\\n",
        "\u2028",
        " ",
        "\x85",
    ]
    typed = [f"<{''.join(chance.choices(pool, k=8))}>" for _ in range(300)]
    for index, text in enumerate(typed):
        document.update(index, f"\n\0{text}\x04\n", CONFIRMED)
    catalogue = compiled(document.save())
    assert [catalogue.gettext(str(n)) for n in range(300)] == typed
    assert [segment.target.text for segment in reopened(document).segments] == typed
