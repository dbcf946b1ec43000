"""Fuzzy lookup beside a plain rapidfuzz scan: python -m tests.assist.fuzzy_benchmark [--entries N]"""

import argparse
import random
import time
from statistics import median

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from bipcat import Pair
from bipcat.pairs import read_pairs
from bipcat_desktop.assist import TranslationMemory
from tests.support import SHARED


def milliseconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return 1000 * (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    entries = parser.parse_args().entries
    rng = random.Random(0)
    names = ("calc.en-fr.train", "nc.en-fr.train", "emea.en-fr.train", "jrc.en-fr.train")
    real = [pair.source for name in names for pair in read_pairs(SHARED / f"corpora/{name}.tsv")]
    sources = dict.fromkeys(real[:entries])
    while len(sources) < entries:  # the corpora are too small, so halves of sentences are joined
        one, other = rng.choice(real).split(), rng.choice(real).split()
        sources[" ".join(one[: len(one) // 2] + other[len(other) // 2 :])] = None
    sources = list(sources)
    memory = TranslationMemory()
    print(f"{entries:,} entries added in {milliseconds(memory.add, (Pair(s, s) for s in sources)):.0f} ms")
    scan = {"scorer": Levenshtein.normalized_similarity, "score_cutoff": 0.6, "limit": 5}
    for name in ("calc.en-fr.test", "ntrex.en-fr"):
        queries = [pair.source for pair in rng.sample(read_pairs(SHARED / f"corpora/{name}.tsv"), 40)]
        times = [
            (milliseconds(memory.matches, q), milliseconds(process.extract, q, sources, **scan))
            for q in queries
        ]
        ours, plain = map(median, zip(*times, strict=True))
        print(f"{name}: median {ours:.1f} ms of CPU, plain scan {plain:.1f} ms, ratio {plain / ours:.2f}")
    print(f"concordance, no hit: {milliseconds(memory.concordance, 'no such phrases'):.0f} ms")


if __name__ == "__main__":
    main()
