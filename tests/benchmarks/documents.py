"""Opening and saving jobs, beside lxml alone parsing and writing the same XLIFF.

python -m tests.benchmarks.documents
"""

import os
import tempfile
import time
from pathlib import Path

from lxml import etree

from bipcat_desktop.documents import State, open_document, read_memory, write_tmx
from tests.documents.samples import docx, paragraph, po, run, xliff1, xliff2

SIZES = (10_000, 100_000)
ROUNDS = 3


def sentence(number, tag):
    """One sentence in five has a pair of codes."""
    words = f'<{tag} id="1">red key</{tag}>' if number % 5 == 0 else "red key"
    return f"Press the {words} on panel {number} to start the kettle, and wait until the light goes out."


def sides(number, tag):
    """Half of the job has been translated."""
    target = f"<target>{sentence(number, tag).replace('the ', 'le ')}</target>" * (number % 2)
    return f"<source>{sentence(number, tag)}</source>{target}"


def annotated(number):
    """A unit as localisation tools export it, with a state, a note and its place in the client's code."""
    both = sides(number, "g").replace("<target>", '<target state="translated" xml:lang="fr">')
    place = '<context context-type="sourcefile">panel.html</context>'
    place += f'<context context-type="linenumber">{number}</context>'
    return (
        f'<trans-unit id="{number}" resname="panel.{number}" xml:space="preserve">\n  {both}\n'
        f'  <context-group purpose="location">{place}</context-group>\n  <note>A hint</note>\n</trans-unit>'
    )


def jobs(size):
    numbers = range(size)
    yield (
        "xliff-1.2.xlf",
        xliff1("\n".join(f'<trans-unit id="{n}">{sides(n, "g")}</trans-unit>' for n in numbers)),
    )
    units = (f'<unit id="u{n}"><segment>{sides(n, "pc")}</segment></unit>' for n in numbers)
    yield "xliff-2.0.xlf", xliff2("\n".join(units))
    yield "annotated.xlf", xliff1("\n".join(map(annotated, numbers)))
    yield "gettext.po", po("".join(f'msgid "{sentence(5 * n + 1, "")}"\nmsgstr ""\n\n' for n in numbers))
    yield "plain.txt", "\n".join(sentence(5 * n + 1, "") for n in numbers)
    runs = (
        run("Press the ") + run("red key", "<w:b/>" * (n % 5 == 0)) + run(f" on panel {n}.") for n in numbers
    )
    yield "word.docx", docx("".join(map(paragraph, runs)))


def seconds(action, *arguments):
    start = time.process_time()
    action(*arguments)
    return time.process_time() - start


def lxml_alone(path):
    etree.parse(path).write(path.with_suffix(".out"), encoding="UTF-8")


def edit_and_export(path, every):
    document = open_document(path)
    for index in range(0, len(document.segments), every):
        document.update(index, document.segments[index].source + "!", State.DRAFT, machine=True)
    document.export(path.with_suffix(".out"))


def main():
    with tempfile.TemporaryDirectory() as name:
        os.environ["BIPCAT_HOME"] = name
        print(f"CPU seconds to open and save; the first two columns are the best of {ROUNDS} rounds")
        print(f"{'':16}{'segments':>9}{'lxml':>8}{'1% edited':>11}{'ratio':>7}{'all edited':>12}")
        for size in SIZES:
            for job, data in jobs(size):
                (path := Path(name, job)).write_bytes(data if isinstance(data, bytes) else data.encode())
                xml = path.suffix == ".xlf"
                rounds = [
                    (xml and seconds(lxml_alone, path), seconds(edit_and_export, path, 100))
                    for _ in range(ROUNDS)
                ]
                peer, ours = map(min, zip(*rounds, strict=True))
                columns = f"{peer:8.2f}{ours:11.2f}{ours / peer:7.1f}" if xml else f"{ours:19.2f}{'':7}"
                print(f"{job:16}{size:9,}{columns}{seconds(edit_and_export, path, 1):12.2f}", flush=True)
            pairs = list(read_memory(Path(name, "xliff-1.2.xlf"), "en", "fr")) * 2
            writing = seconds(write_tmx, memory := Path(name, "memory.tmx"), pairs, "en", "fr")
            reading = seconds(list, read_memory(memory, "en", "fr"))
            print(f"{memory.name:16}{len(pairs):9,}  written in {writing:.2f}, read in {reading:.2f}")


if __name__ == "__main__":
    main()
