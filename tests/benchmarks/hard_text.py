"""Tags, hard text, glossary terms and chrF on t5-small, in process: `python -m tests.benchmarks.hard_text WHAT`."""

import argparse
import re
import time
from statistics import median

import numpy as np
import sacrebleu

from bipcat import Content, Term
from bipcat_server.decoding.policy import Part
from bipcat_server.decoding.rules import longest_target
from bipcat_server.models.network import NO_ADAPTER
from tests.decoding.text_support import direction, lost, nesting, parse, rows, segment, translate
from tests.support import ROOT, SHARED

LANGUAGES = ("fr", "de")
LISTS = ROOT / "tests" / "decoding"


def corpus(name):
    return [line.split("\t") for line in (SHARED / "corpora" / f"{name}.tsv").read_text("utf-8").splitlines()]


def spread(name, count):
    """Pairs from all over a corpus's last two thirds. The first third is for tuning."""
    pairs = corpus(name)
    pairs = pairs[len(pairs) // 3 :]
    return pairs[:: len(pairs) // count][:count]


def tagged(language):
    def convert(text):
        stack = []

        def code(match):
            if match[1]:
                stack.append(match[1])
            return f"<{match[1]}>" if match[1] else f"</{stack.pop()}>"

        return re.sub(r'<g id="(\d+)">|</g>', code, text)

    return [[convert(text) for text in pair] for pair in corpus(f"tagged.en-{language}")]


def enclosed(text):
    pairs = re.finditer(r"<(\d+)>(?=(.*)</\1>)", text)
    return {pair[1]: parse(pair[2]).text.strip().casefold() for pair in pairs}


def score_tags(pairs, targets):
    """Of the pairs whose reference term is in our output: how many, how many enclose it, and nothing else."""
    scores = []
    for (source, reference), target in zip(pairs, targets, strict=True):
        assert nesting(parse(target)) == nesting(parse(source)), target
        ours, text = enclosed(target), parse(target).text.casefold()
        for name, term in enclosed(reference).items():
            if re.search(rf"(?<!\w){re.escape(term)}(?!\w)", text):
                scores.append((term in ours[name], term == ours[name]))
    return len(scores), sum(within for within, _ in scores), sum(exact for _, exact in scores)


def tags():
    for language in LANGUAGES:
        pairs = tagged(language)
        pairs = pairs[len(pairs) // 3 :]
        count, within, exact = score_tags(pairs, translate([source for source, _ in pairs], language))
        print(f"en-{language}: {len(pairs)} segments, all well formed; of {count} terms, "
              f"{within / count:.1%} are enclosed and {exact / count:.1%} exactly")  # fmt: skip


def plain(source, language):
    """The model's greedy output, with nothing protected or mended."""
    way = direction(language)
    network, vocabulary, tokens = way.model.network, way.model.vocabulary, way.source_tokens(source)
    context, path = network.encode([tokens], NO_ADAPTER), (vocabulary.start,)
    while path[-1] != vocabulary.end and len(path) <= longest_target(Part(source, tokens)):
        states = context.read(np.array([path[-1:]]), np.array([len(path) - 1])).states
        path += (int(network.predict(states[0])[0].argmax()),)
    return vocabulary.text(path[1:]).strip()


def hard():
    for path in (SHARED / "hard-segments.tsv", LISTS / "hard.tsv"):
        cases = rows(path)
        for language in LANGUAGES:
            ours = translate([source for source, _ in cases], language)
            faults = [target for case, target in zip(cases, ours, strict=True) if lost(*case, target)]
            before = sum(not lost(*case, plain(case[0], language)) for case in cases)
            print(
                f"{path.name} en-{language}: {len(cases) - len(faults)} of {len(cases)}, plain {before}",
                *faults,
            )


def chrf(count=800):
    for name in ("tico19.en-fr", "calc.en-fr", "calc.en-de"):
        sources, references = zip(*spread(name, count), strict=True)
        outputs = [plain(source, name[-2:]) for source in sources], translate(sources, name[-2:])
        print(
            name,
            "plain {:.2f}, ours {:.2f}".format(
                *(sacrebleu.corpus_chrf(o, [references]).score for o in outputs)
            ),
        )


def terms():
    cases = rows(LISTS / "terms.tsv")
    for column, language in enumerate(LANGUAGES, 2):
        glossary = [Term(case[1], case[column]) for case in cases]
        for label, given in (("without", ()), ("with", glossary)):
            targets = translate([case[0] for case in cases], language, given)
            found = sum(
                term.target.casefold() in target.casefold()
                for term, target in zip(glossary, targets, strict=True)
            )
            print(f"en-{language} {label} the glossary: {found} of {len(cases)}")


def lessons(count=300):
    for name in ("tico19.en-fr", "calc.en-fr", "ntrex.en-de"):
        opened = [(segment(source, name[-2:]), target) for source, target in spread(name, count)]
        counts = [(len(one.lessons(parse(target))), len(one.decoders)) for one, target in opened]
        several = [(learned, parts) for learned, parts in counts if parts > 1]
        print(f"{name}: {sum(n for n, _ in counts)} of {sum(n for _, n in counts)} parts give a lesson; "
              f"{sum(n == parts for n, parts in several)} of {len(several)} split sources whole")  # fmt: skip


def speed():
    """The time outside the network and the search: reading the prefix, one revision, rendering the first word."""
    times = []
    for source, target in spread("tico19.en-fr", 30):
        opened = segment(source)
        for space in re.finditer(" ", target):
            prefix = Content(target[: space.end()])
            word = next(opened.words(prefix))
            decoder = opened.decoders[word.part]
            steps, distribution = decoder.steps(word.before, len(word.before)), decoder.after(word.before)
            opened.render(Content(), [])
            start = time.perf_counter()
            opened.render(prefix, [word])
            decoder.rules(word.before, steps.states[0], steps.attention[0], distribution)
            times.append(time.perf_counter() - start)
    print(f"a keystroke: {median(times) * 1e6:.0f} µs")
    for size in (2_000, 20_000):
        start = time.process_time()
        segment(("Copy {n} files to /tmp/a, then wait. " * 1000)[:size])
        print(f"preparing {size:,} characters: {(time.process_time() - start) * 1e3:.0f} ms")


if __name__ == "__main__":
    runs = {run.__name__: run for run in (tags, hard, chrf, terms, lessons, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", nargs="+", choices=runs)
    for what in parser.parse_args().what:
        runs[what]()
