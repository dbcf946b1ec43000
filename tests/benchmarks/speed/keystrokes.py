"""Typing replayed through gRPC, from a used profile, beside the peer on the same prefixes.

Each row takes the peer's better number of threads, and each request the faster of its two ways of forcing a prefix.
"""

import os
import time
from contextlib import contextmanager
from itertools import accumulate, islice, pairwise, product
from typing import NamedTuple

import numpy as np

import bipcat
from bipcat_desktop.headless.typist import score_words
from tests.benchmarks.speed.peer import Peer, peers
from tests.benchmarks.speed.tables import SETTLE_SECONDS, peak_memory, row, table, timed, versus
from tests.support import MODEL

READING_SECONDS = 0.8  # far less than a translator spends on a segment
HEADINGS = (
    "Request",
    "",
    "n",
    "Median",
    "Peer",
    "Ratio",
    "95th percentile",
    "Peer",
    "Ratio",
    "The peer's best",
)


class Request(NamedTuple):
    source: str
    prefix: str
    first: float
    whole: float


class Stopwatch:
    """An open segment that notes each prefix, with the seconds to its first word and to the whole.

    It asks for pieces, as the editor does. The first word counts once a message holds all of the final one's.
    """

    def __init__(self, segment, source, pause=0.0):
        self.segment, self.source, self.pause, self.requests = segment, source, pause, []

    def suggest(self, prefix, start=None):
        if self.pause:
            time.sleep(self.pause)
        start = start or time.perf_counter()
        arrivals = [(time.perf_counter() - start, each) for each in self.segment.stream(prefix, pieces=True)]
        whole, last = arrivals[-1]
        word = last.content[: last.words[0].end if last.words else None]
        first = next(seconds for seconds, each in arrivals if each.content.startswith(word))
        self.requests.append(Request(self.source, prefix, first, whole))
        return last


@contextmanager
def used_profile(text, options):
    """Each row has its own, so that none finds what another has left in a cache."""
    with bipcat.connect() as server:
        profile = server.profile("used", "en", options.to, model=MODEL)
        profile.learn(text.used)
        profile.wait_until_learned()
        with profile.segment("Warm up.") as segment:
            segment.suggest("Un d")
        yield profile
        profile.delete()


def deviations(profile, pair, pause=0.0):
    with profile.segment(pair.source) as segment:
        score_words(watch := Stopwatch(segment, pair.source, pause), pair.target)
    return watch.requests[1:]


def letters(profile, pair):
    """As in the editor, each letter that leaves the grey text is a request."""
    with profile.segment(pair.source) as segment:
        watch = Stopwatch(segment, pair.source)
        predicted = watch.suggest("").text
        for typed in accumulate(pair.target):
            if not predicted.startswith(typed):
                predicted = typed + watch.suggest(typed).text
    return watch.requests[1:]


def compare(label, requests, options):
    for column, what in enumerate(("first word", "whole") if requests else ()):
        ours = np.percentile([request[2 + column] for request in requests], [50, 95])
        theirs = {
            peer: np.percentile([peer.times(*request[:2])[column] for request in requests], [50, 95])
            for peer in peers(options.to)
        }
        best = min(theirs, key=lambda peer: theirs[peer][0])
        cells = (cell for pair in zip(ours, theirs[best], strict=True) for cell in versus(*pair))
        row("" if column else label, what, len(requests), *cells, best.name)


def typing(text, options):
    pairs, requests = text.fresh[1 : options.segments + 1], []
    with used_profile(text, options) as profile:
        for pair in pairs:
            time.sleep(SETTLE_SECONDS)
            requests += (made := deviations(profile, pair))
            for peer in peers(options.to):
                time.sleep(SETTLE_SECONDS)
                for request in made:
                    peer.times(*request[:2])
        time.sleep(SETTLE_SECONDS)
        spelled = [request for pair in pairs[: len(pairs) // 2] for request in letters(profile, pair)]
    table(*HEADINGS)
    compare("After a deviation", requests, options)
    lengths = sorted(len(pair.source.split()) for pair in pairs)
    for least, most in ((lengths[0], lengths[len(pairs) // 3]), (lengths[-1 - len(pairs) // 3], lengths[-1])):
        chosen = [request for request in requests if least <= len(request.source.split()) <= most]
        compare(f"The same, in sources of {least} to {most} words", chosen, options)
    compare("At each letter that leaves the grey text", spelled, options)


def paced(text, options):
    """At a person's pace; and again while the same profile has lessons waiting all the time."""
    pairs, lessons = text.fresh[1 : options.segments // 2 + 1], reversed(text.fresh)
    with used_profile(text, options) as profile:
        quiet, busy = [request for pair in pairs for request in deviations(profile, pair, options.pause)], []
        for pair in pairs:
            profile.learn(list(islice(lessons, max(200 - profile.info().pending, 0))))
            busy += deviations(profile, pair, options.pause)
            assert profile.info().pending, "learning ran dry; shorten --pause"
    table(*HEADINGS)
    compare(f"After a deviation, with a pause of {options.pause} s before it", quiet, options)
    table("95th percentile, at that pace", "Quiet", "While learning runs", "Times as long")
    for what, column in (("first word", 2), ("whole", 3)):
        calm, learning = (np.percentile([request[column] for request in each], 95) for each in (quiet, busy))
        row(what, *versus(calm, learning))


def _ahead(profile, pair, previous):
    """Next segment, opened ahead"""
    with profile.segment(pair.source) as segment:
        time.sleep(READING_SECONDS)
        (watch := Stopwatch(segment, pair.source)).suggest("")
    return watch.requests


def _after_confirming(profile, pair, previous, typed=False):
    """The same, just after confirming text that the server has not seen"""
    with profile.segment(previous.source) as finished, profile.segment(pair.source) as segment:
        if typed:
            score_words(finished, previous.target)
        time.sleep(READING_SECONDS)
        finished.confirm(previous.target)
        (watch := Stopwatch(segment, pair.source)).suggest("")
    profile.wait_until_learned()
    return watch.requests


def _after_typing(profile, pair, previous):
    """The same, just after confirming what was typed and read over"""
    return _after_confirming(profile, pair, previous, typed=True)


def _cold(profile, pair, previous):
    """Cold segment"""
    start = time.perf_counter()
    with profile.segment(pair.source) as segment:
        (watch := Stopwatch(segment, pair.source)).suggest("", start)
    return watch.requests


def moving(text, options):
    table(*HEADINGS)
    for move in (_ahead, _after_typing, _after_confirming, _cold):
        requests = []
        with used_profile(text, options) as profile:
            for previous, pair in pairwise(text.fresh[: options.segments // 2 + 1]):
                time.sleep(SETTLE_SECONDS)
                requests += move(profile, pair, previous)
        compare(move.__doc__, requests, options)


def document(text, options):
    """The peer first tries its settings on a sample, and then keeps the fastest."""
    sources, cores = [pair.source for pair in text.fresh[: options.document]], os.cpu_count()
    sample = sorted(sources, key=len)[len(sources) // 2 :][: min(128, len(sources) // 4)]
    settings = product([peers(options.to)[-1], Peer(options.to, threads=1, workers=cores)], (16, 32, 64))
    peer, batch = min(settings, key=lambda setting: timed(setting[0].translate, sample, setting[1]))
    theirs, best = timed(peer.translate, sources, batch), f"{peer.name}, batches of {batch}"
    table("A document, both batched", "n", "BipCAT", "Peer", "Ratio", "The peer's best")
    with peak_memory("the document"):
        with used_profile(text, options) as profile:
            row("A used profile", len(sources), *versus(timed(profile.translate, sources), theirs), best)
        with bipcat.connect() as server:
            plain = server.profile(None, "en", options.to, model=MODEL)
            row(
                "No profile, as the peer has none",
                len(sources),
                *versus(timed(plain.translate, sources), theirs),
                best,
            )
