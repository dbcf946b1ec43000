"""Replays typing through gRPC beside CTranslate2 int8, on the same prefixes in the same run.

We answer from a used profile, through a real server. The peer runs in this process, at its best: each row
takes its better number of threads, and each request the faster of its two ways of forcing a prefix. The two
sides take turns segment by segment, so that neither works while the other is timed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import pairwise, product
from pathlib import Path

import ctranslate2
import numpy as np
import platformdirs
from sentencepiece import SentencePieceProcessor

import bipcat
from bipcat.command import progress
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.typist import score_words
from tests.support import MODEL, SHARED, private_home

LANGUAGES = {"fr": "French", "de": "German", "ro": "Romanian"}
SETTLE_SECONDS = 0.2  # lets one side's spinning threads go to sleep
READING_SECONDS = 1.5  # far less than a translator spends on a segment


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def converted_model():
    folder = platformdirs.user_cache_path("bipcat-tests") / f"t5-small-ctranslate2-{ctranslate2.__version__}"
    if not (folder / "spiece.model").exists():  # which is written last
        converter = [sys.executable, "-m", "ctranslate2.converters.transformers", "--model", MODEL, "--force"]
        options = ["--quantization", "int8", "--copy_files", "spiece.model", "--output_dir", folder]
        subprocess.run([*converter, *options], check=True)
    return folder


class Peer:
    """CTranslate2, from text to text."""

    def __init__(self, language, threads, workers=1):
        folder = converted_model()
        self.name = (
            f"{workers} × {threads} threads" if workers > 1 else f"{threads} thread{'s' * (threads > 1)}"
        )
        self.task = f"translate English to {LANGUAGES[language]}: "
        self.pieces = SentencePieceProcessor(str(folder / "spiece.model"))
        self.model = ctranslate2.Translator(
            str(folder), compute_type="int8", intra_threads=threads, inter_threads=workers
        )
        self.complete("Warm up.", "")

    def encode(self, source):
        return [*self.pieces.encode(self.task + source, out_type=str), "</s>"]

    def complete(self, source, prefix, *, at_once=False, most=None):
        """The pieces after a prefix. `at_once` feeds the prefix in one pass instead of a step a piece."""
        tokens, forced = self.encode(source), self.pieces.encode(prefix, out_type=str)
        [result] = self.model.translate_batch(
            [tokens],
            [forced] if forced else None,
            beam_size=1,
            return_alternatives=at_once,
            min_decoding_length=0,
            max_decoding_length=len(forced) + (most or 2 * len(tokens)),
        )
        self.pieces.decode(result.hypotheses[0])
        return result.hypotheses[0][len(forced) :]

    def times(self, source, prefix):
        """Seconds to the first word and to the whole. For the first, it is even told where the word ends."""
        first, whole = [], []
        for at_once in (False, True) if prefix else (False,):
            start = time.perf_counter()
            pieces = self.complete(source, prefix, at_once=at_once)
            whole.append(time.perf_counter() - start)
            needed = next((n for n, piece in enumerate(pieces) if n and piece.startswith("▁")), len(pieces))
            first.append(timed(self.complete, source, prefix, at_once=at_once, most=max(needed, 1)))
        return min(first), min(whole)

    def translate(self, sources, batch):
        tokens = [self.encode(source) for source in sources]
        longest = 2 * max(map(len, tokens))
        results = self.model.translate_batch(
            tokens, beam_size=1, max_batch_size=batch, max_decoding_length=longest
        )
        return [self.pieces.decode(result.hypotheses[0]) for result in results]


class Stopwatch:
    """An open segment that notes each prefix, with the seconds to its first word and to the whole."""

    def __init__(self, segment, pause=0.0):
        self.segment, self.pause, self.requests = segment, pause, []

    def suggest(self, prefix, start=None):
        if self.pause:
            time.sleep(self.pause)
        start = start or time.perf_counter()
        arrivals = [(time.perf_counter() - start, suggestion) for suggestion in self.segment.stream(prefix)]
        self.requests.append((prefix, arrivals[0][0], arrivals[-1][0]))
        return arrivals[-1][1]


def deviation(profile, pair, previous, options):
    """After a deviation"""
    with profile.segment(pair.source) as segment:
        watch = Stopwatch(segment, options.pause)
        score_words(watch, pair.target)
    return watch.requests[1:]


def prepared(profile, pair, previous, options):
    """Next segment"""
    with profile.segment(pair.source) as segment:
        time.sleep(READING_SECONDS)
        (watch := Stopwatch(segment)).suggest("")
    return watch.requests


def confirmed(profile, pair, previous, options):
    """Next, just after a confirmation"""
    with profile.segment(previous.source) as finished, profile.segment(pair.source) as segment:
        time.sleep(READING_SECONDS)
        finished.confirm(previous.target)
        (watch := Stopwatch(segment)).suggest("")
    profile.wait_until_learned()
    return watch.requests


def cold(profile, pair, previous, options):
    """Cold segment"""
    start = time.perf_counter()
    with profile.segment(pair.source) as segment:
        (watch := Stopwatch(segment)).suggest("", start)
    return watch.requests


ROWS = {"deviation": deviation, "next": prepared, "confirmed": confirmed, "cold": cold}


def compare(row, profile, pairs, peers, options):
    """Times all but the first of the pairs, which only stands before the second."""
    ours, theirs = [], {peer: [] for peer in peers}
    with progress(row.__doc__, len(pairs) - 1) as advance:
        for previous, pair in pairwise(pairs):
            time.sleep(SETTLE_SECONDS)
            requests = row(profile, pair, previous, options)
            ours += [seconds for _, *seconds in requests]
            for peer in peers:
                time.sleep(SETTLE_SECONDS)
                theirs[peer] += [peer.times(pair.source, prefix) for prefix, *_ in requests]
            advance()
    for column, what in enumerate(("first word", "whole") if ours else ()):
        figures = {
            side: 1000 * np.percentile(np.array(times)[:, column], [50, 95])
            for side, times in {"ours": ours, **theirs}.items()
        }
        best = min(peers, key=lambda peer: figures[peer][0])
        cells = [
            f"{us:.1f} | {peer:.1f} | {peer / us:.2f}×"
            for us, peer in zip(figures["ours"], figures[best], strict=True)
        ]
        print(f"| {row.__doc__}: {what} | {len(ours)} | {' | '.join(cells)} | {best.name} |", flush=True)


def compare_document(profile, sources, peers):
    """The peer first tries its settings on a sample, and then keeps the fastest."""
    sample = sources[:: max(len(sources) // 128, 1)]
    peer, batch = min(
        product(peers, (8, 16, 32, 64)), key=lambda setting: timed(setting[0].translate, sample, setting[1])
    )
    theirs = timed(peer.translate, sources, batch)
    time.sleep(SETTLE_SECONDS)
    ours = timed(profile.translate, sources)
    cells = f"{1000 * ours:.0f} | {1000 * theirs:.0f} | {theirs / ours:.2f}× | | |"
    print(f"| Document, batched | {len(sources)} | {cells} | {peer.name}, batches of {batch} |", flush=True)


def used_profile(server, pairs, language):
    """Each row has its own, so that none finds what another has left in a cache."""
    profile = server.profile(f"used-{len(server.profiles())}", "en", language, model=MODEL)
    for pair in pairs:
        with profile.segment(pair.source) as segment:
            segment.confirm(pair.target)
    profile.wait_until_learned()
    with profile.segment("Warm up.") as segment:
        segment.suggest("")
    return profile


def read_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--pairs", type=Path, default=SHARED / "corpora/tico19.en-fr.tsv", help="a pair file from English")
    add("--to", choices=LANGUAGES, default="fr", help="its target language")
    add("--offset", type=int, default=600, help="pairs to pass over")
    add("--used", type=int, default=40, help="the next pairs, which are confirmed beforehand")
    add("--segments", type=int, default=60, help="the pairs after those, which are timed")
    add("--document", type=int, default=2000, help="how many of them the batched document has")
    add("--pause", type=float, default=0.0, help="seconds before each deviation, for a person's pace")
    add("--rows", nargs="+", choices=[*ROWS, "document"], default=[*ROWS, "document"], help="what to time")
    return parser.parse_args()


def main():
    options = read_options()
    # A repeated source would be answered from the memory, without the model.
    pairs = list({pair.source: pair for pair in read_pairs(options.pairs)[options.offset :]}.values())
    used, fresh = pairs[: options.used], pairs[options.used :]
    peers = [Peer(options.to, threads) for threads in (1, 2)]
    print(f"{MODEL}, {options.pairs.name} from {options.offset}, {len(used)} segments confirmed; the peer is")
    print(f"CTranslate2 {ctranslate2.__version__}. Times are in ms, and ratios above 1 are in our favour.\n")
    print(
        "| Request | n | Median, ours | peer | ratio | 95th percentile, ours | peer | ratio | The peer's best |"
    )
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder, private_home(Path(folder)), bipcat.connect() as server:
        for name in options.rows:
            profile = used_profile(server, used, options.to)
            if name == "document":
                sources = [pair.source for pair in fresh[: options.document]]
                compare_document(profile, sources, [peers[1], Peer(options.to, threads=1, workers=2)])
            else:
                compare(ROWS[name], profile, fresh[: options.segments + 1], peers, options)


if __name__ == "__main__":
    main()
