"""What the tests and the benchmark of hard text share: the model in process, and a short notation for codes."""

import re

from bipcat import Code, CodeKind, Content
from bipcat_server.decoding import batch
from bipcat_server.decoding.policy import Frozen
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.decoding.terms import TermIndex
from tests.networks import t5

_FORMS = {CodeKind.OPEN: "<{}>", CodeKind.CLOSE: "</{}>", CodeKind.STANDALONE: "<{}/>"}


def direction(language="fr"):
    return t5().direction("en", language)


def parse(text):
    """`<1>`, `</1>` and `<2/>` are codes."""
    runs = re.split(r"(</?\d+/?>)", text)
    for index in range(1, len(runs), 2):
        name = runs[index].strip("</>")
        runs[index] = Code(next(k for k, form in _FORMS.items() if form.format(name) == runs[index]), name)
    return Content(*runs)


def show(content):
    return "".join(run if isinstance(run, str) else _FORMS[run.kind].format(run.id) for run in content.runs)


def segment(text, language="fr", terms=(), policy=None):
    way = direction(language)
    return Segment(way, Source(way, parse(text), terms), policy or Frozen())


def suggest(opened, prefix=""):
    """What follows the prefix."""
    return show(opened.render(parse(prefix), list(opened.words(parse(prefix)))).content)


def translate(texts, language="fr", terms=()):
    way, index = direction(language), TermIndex(terms)
    sources = [Source(way, parse(text), index) for text in texts]
    done = dict(pair for some in batch.translate(way, sources, Frozen()) for pair in some)
    return [show(done[number]) for number in range(len(texts))]


def nesting(content):
    """Each code with the pairs round it, or None if the pairs do not nest."""
    stack, found = [], []
    for code in content.codes:
        if code.kind is CodeKind.CLOSE and (not stack or stack.pop() != code.id):
            return None
        found.append((code.id, code.kind, tuple(stack)))
        if code.kind is CodeKind.OPEN:
            stack.append(code.id)
    return None if stack else sorted(found)


def lost(source, kept, target):
    """What a target lacks, by the last column of a list of hard segments."""
    if kept == "=":
        return [] if target == source else [source]
    return [text for text in kept.split("|") if text not in target]


def rows(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines() if not line.startswith("# ")]
