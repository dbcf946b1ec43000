"""Learning from confirmed segments, through the client.

python -m tests.benchmarks.adaptation job PAIRS.tsv [--to fr] [--offset N] [--limit N] [--general PAIRS.tsv] [--frozen]
python -m tests.benchmarks.adaptation terms [TERMS.tsv]
python -m tests.benchmarks.adaptation cost PAIRS.tsv
python -m tests.benchmarks.adaptation scale PAIRS.tsv

`fine_tuning` gives the baseline for `job`, and `cost` runs it alongside.
"""

import argparse
import os
import random
import re
import statistics
import tempfile
import time
from pathlib import Path

import sacrebleu

import bipcat
from bipcat import Pair, local
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.typist import score_words
from tests.support import MODEL, SHARED, private_home


def scratch(server, language):
    return server.profile(None, "en", language, model=MODEL)


def server_seconds():
    """The CPU time of all the server's threads."""
    fields = Path(f"/proc/{local.running().pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def server_megabytes(which="VmHWM"):
    return (
        int(re.search(rf"{which}:\s*(\d+)", Path(f"/proc/{local.running().pid}/status").read_text())[1])
        / 1000
    )


def accuracy(profile, pairs, learn):
    right = []
    for number, pair in enumerate(pairs):
        with profile.segment(pair.source, segment_id=str(number)) as segment:
            right += score_words(segment, pair.target)
            if learn:
                segment.confirm(pair.target)
        profile.wait_until_learned()
    return 100 * statistics.fmean(right)


def chrf(profile, pairs):
    return sacrebleu.corpus_chrf(
        profile.translate([p.source for p in pairs]), [[p.target for p in pairs]]
    ).score


def job(server, pairs, options):
    """Next-word accuracy, each segment scored before it is confirmed; then the quality on general text."""
    profile = scratch(server, options.to)
    print(f"next-word accuracy: {accuracy(profile, pairs, learn=not options.frozen):.2f}", flush=True)
    if options.general:
        print(f"chrF on {options.general.name}: {chrf(profile, read_pairs(options.general)):.2f}")


def terms(server, _, options):
    """One profile a language is taught each term once, and is asked at once, with no wait for the adapter."""
    lines = (options.file or Path(__file__).with_name("terms.tsv")).read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    for language in dict.fromkeys(row[0] for row in rows):
        profile, group = scratch(server, language), [row for row in rows if row[0] == language]
        at_once = 0
        for _, _, term, source, target, other, _ in group:
            with profile.segment(source) as segment:
                segment.confirm(target)
            with profile.segment(other) as segment:
                text = segment.suggest().text
            at_once += term.lower() in text.lower()
            if options.verbose:
                print(term.lower() in text.lower(), term, text)
            profile.wait_until_learned()
        later = profile.translate([row[5] for row in group])
        general = [pair.source for pair in read_pairs(SHARED / "corpora" / f"ntrex.en-{language}.tsv")[:200]]
        print(f"{language}: of {len(group)} terms, {at_once} offered at once", end="")
        print(
            f" and {sum(row[2].lower() in text.lower() for row, text in zip(group, later, strict=True))} at the end"
        )
        for label, sources in (
            ("like sentences without the term", [row[6] for row in group]),
            ("news", general),
        ):
            stray = [
                text
                for source, text in zip(sources, profile.translate(sources), strict=True)
                if any(row[2].lower() in text.lower() and row[1][:-1] not in source.lower() for row in group)
            ]
            print(
                f"    out of place in {len(stray)} of {len(sources)} {label}",
                *stray if options.verbose else (),
            )


def cost(server, pairs, options):
    """The CPU time of all that the server does to learn a segment, beside a full fine-tuning step's."""
    import torch

    from tests.benchmarks import fine_tuning

    torch.set_num_threads(1)
    profile = server.profile("cost", "en", options.to, model=MODEL)
    for number, pair in enumerate(pairs):
        if number == 10:  # past loading
            start = server_seconds()
        profile.learn([pair._replace(segment_id=str(number))])
        profile.wait_until_learned()
    ours = (server_seconds() - start) / len(pairs[10:])
    print(f"ours: {ours * 1e3:.0f} ms a segment")
    for fused in (False, True):
        theirs = statistics.fmean(fine_tuning.run(pairs[10:], options.to, 1e-4, fused)[1])
        print(
            f"full step, {'fused' if fused else 'default'} Adam: {theirs * 1e3:.0f} ms; ours/it {ours / theirs:.2f}"
        )


def keystrokes(profile, pairs):
    """Median milliseconds to a cold segment's suggestion, and to the first word and the whole after a deviation."""
    cold, first, whole = [], [], []
    for pair in pairs:
        start = time.perf_counter()
        with profile.segment(pair.source) as segment:
            offered = segment.suggest().text
            cold.append(time.perf_counter() - start)
            for word in re.finditer(r"\S+ ", pair.target):
                if not offered.startswith(prefix := pair.target[: word.end()]):
                    start = time.perf_counter()
                    arrivals = [(time.perf_counter() - start, each.text) for each in segment.stream(prefix)]
                    first.append(arrivals[0][0])
                    whole.append(arrivals[-1][0])
                    offered = prefix + arrivals[-1][1]
    return [1e3 * statistics.median(times) for times in (cold, first, whole)]


def scale(server, pairs, options):
    """100,000 segments: the French corpora, and splices of their sentences to make up the number."""
    corpora = sorted(path for path in (SHARED / "corpora").glob("*.en-fr*.tsv") if "tagged" not in path.name)
    held = {pair.source for pair in pairs}
    real = list({p.source: p for path in corpora for p in read_pairs(path) if p.source not in held}.values())

    def splice(one, other):
        sides = ((a.split(), b.split()) for a, b in zip(one[:2], other[:2], strict=True))
        return Pair(*(" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in sides))

    draw = random.Random(0)
    spliced = (splice(*draw.sample(real, 2)) for _ in range(100_500 - len(real)))
    memory = [*real, *spliced]
    draw.shuffle(memory)
    large = server.profile("large", "en", "fr", model=MODEL)
    start = time.perf_counter()
    learned = large.learn(memory)
    print(
        f"imported {learned:,} segments ({len(real):,} real) in {time.perf_counter() - start:.1f} s",
        flush=True,
    )
    large.wait_until_learned()
    print(f"the adapter had caught up after {time.perf_counter() - start:.0f} s", flush=True)
    empty, full = (keystrokes(profile, pairs) for profile in (scratch(server, "fr"), large))
    for label, small, big in zip(
        ("cold segment", "first word", "whole suggestion"), empty, full, strict=True
    ):
        print(f"{label}: {small:.1f} ms empty, {big:.1f} ms full, {big / small:.2f} times")
    print(f"the server's peak memory: {server_megabytes():.0f} MB")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["job", "terms", "cost", "scale"])
    parser.add_argument("file", type=Path, nargs="?")
    parser.add_argument("--to", default="fr")
    parser.add_argument("--offset", type=int, default=0)
    parser.add_argument("--limit", type=int, default=500)
    parser.add_argument("--general", type=Path)
    parser.add_argument("--frozen", action="store_true", help="confirm nothing")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    pairs = [] if options.what == "terms" else read_pairs(options.file)[options.offset :][: options.limit]
    with tempfile.TemporaryDirectory() as home, private_home(Path(home)), bipcat.connect() as server:
        globals()[options.what](server, pairs, options)


if __name__ == "__main__":
    main()
