"""Small files of each format, and the steps that the tests of all formats share."""

import io
import zipfile

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents import State, open_document

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def tagged(text):
    """Content from a shorthand: `[1` opens a pair, `1]` closes it, `*1` stands alone, and `|` parts runs."""
    kinds = {"[": CodeKind.OPEN, "*": CodeKind.STANDALONE}
    return Content(
        *[
            Code(kinds[run[0]], run[1:])
            if run[:1] in kinds
            else Code(CodeKind.CLOSE, run[:-1])
            if run.endswith("]")
            else run
            for run in text.split("|")
        ]
    )


def job(folder, name, data):
    path = folder / name
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return open_document(path)


def reopened(document):
    document.save()
    return open_document(document.path)


def sources(document):
    return [segment.source.text for segment in document.segments]


def states(document):
    return [segment.state for segment in document.segments]


def pretranslate(document):
    """Alters every editable source, as a stand-in for translating it."""
    for index, segment in enumerate(document.segments):
        if segment.editable:
            runs = [run.replace("e", "é") if isinstance(run, str) else run for run in segment.source.runs]
            document.update(index, Content(*runs, "ß"), State.DRAFT, machine=True)


def xliff1(units, namespaces="", languages='source-language="en" target-language="fr"', head=""):
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2"{namespaces}>{head}\n'
        f'<file original="manual" datatype="html" {languages}><body>\n{units}\n</body></file></xliff>\n'
    )


def xliff2(units, languages='srcLang="en" trgLang="fr"'):
    return (
        f'<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" {languages}>\n'
        f'<file id="f">\n{units}\n</file></xliff>\n'
    )


def unit(source, target="", attributes=""):
    return f'<trans-unit id="u"{attributes}><source>{source}</source>{target}</trans-unit>'


def sdlxliff(source, definition="", target="", languages='source-language="en-US" target-language="fr-FR"'):
    units = (
        '<trans-unit translate="no" id="frame"><source><x id="0"/></source></trans-unit>'
        f'<trans-unit id="a"><source>{source}</source>'
        f'<seg-source><g id="9"><mrk mtype="seg" mid="1">{source}</mrk></g></seg-source>'
        f'<target><g id="9"><mrk mtype="seg" mid="1">{target}</mrk></g></target>'
        f'<sdl:seg-defs><sdl:seg id="1"{definition}/></sdl:seg-defs></trans-unit>'
    )
    return xliff1(units, ' xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" sdl:version="1.0"', languages)


def mqxliff(units):
    return xliff1(units, ' xmlns:mq="MQXliff"')


def mxliff(units, level=1):
    return xliff1(units, f' xmlns:m="http://www.memsource.com/mxlf/2.0" m:level="{level}"')


def po(entries, language="fr", plurals="nplurals=2; plural=(n > 1);", charset="UTF-8"):
    return (
        'msgid ""\nmsgstr ""\n"Project-Id-Version: kettle 1\\n"\n"PO-Revision-Date: 2024-01-01 12:00+0000\\n"\n'
        f'"Last-Translator: none\\n"\n"Language-Team: none\\n"\n"Language: {language}\\n"\n"MIME-Version: 1.0\\n"\n'
        f'"Content-Type: text/plain; charset={charset}\\n"\n"Content-Transfer-Encoding: 8bit\\n"\n'
        f'"Plural-Forms: {plurals}\\n"\n\n{entries}'
    )


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def member(data, name="word/document.xml"):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return archive.read(name).decode()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs):
    return f"<w:p>{''.join(runs)}</w:p>"


def docx(body, **stories):
    """`stories` are further parts by their kind: header, footer, footnotes."""
    declarations = f'xmlns:w="{WORD}" xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    roots = {"header": "hdr", "footer": "ftr"}
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"

    def relations(targets):
        links = [f'<Relationship Id="{k}" Type="{RELATIONS}/{k}" Target="{t}"/>' for k, t in targets.items()]
        uri = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{uri}">{"".join(links)}</Relationships>'

    return zipped(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>',
            "_rels/.rels": relations({"officeDocument": "word/document.xml"}),
            "word/_rels/document.xml.rels": relations({kind: f"{kind}.xml" for kind in stories}),
            "word/document.xml": f"<w:document {declarations}><w:body>{body}</w:body></w:document>",
            **{
                f"word/{kind}.xml": f"<w:{roots.get(kind, kind)} {declarations}>{text}</w:{roots.get(kind, kind)}>"
                for kind, text in stories.items()
            },
        }
    )


MARKED_UP = {
    "job.xlf": xliff1(
        unit(
            'Press <g id="1">the <bpt id="2">&lt;i></bpt>red<ept id="2">&lt;/i></ept></g> key<x id="3"/> now'
        )
    ),
    "job.xliff": xliff2(
        '<unit id="u"><segment><source>Press <pc id="1">the <sc id="2"/>red<ec startRef="2"/></pc> key'
        '<ph id="3"/> now</source></segment></unit>'
    ),
    "job.sdlxliff": sdlxliff('Press <g id="1">the <g id="2">red</g></g> key<x id="3"/> now'),
    "job.mqxliff": mqxliff(
        unit(
            'Press <bpt id="1" rid="1">{}</bpt>the <bpt id="2" rid="2">{}</bpt>red<ept id="3" rid="2">{}</ept>'
            '<ept id="4" rid="1">{}</ept> key<ph id="5">&lt;mq:ch val="nbsp"/></ph> now',
            "<target/>",
            ' mq:status="NotStarted"',
        )
    ),
    "job.mxliff": mxliff(unit("Press {1>the {b>red&lt;b}&lt;1} key{2} now", "<target/>", ' m:confirmed="0"')),
}
"""One sentence with two nested pairs and a lone code, in each XML dialect."""
