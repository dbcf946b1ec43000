"""The editor at 500 and at 50,000 segments, and fuzzy lookup in 100,000 entries, with the real model running.

`python -m tests.benchmarks.editor`. The text is seeded and made up. The two jobs take turns, and their costs
are medians of the processor time of the window's thread, painting included.
"""

import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from statistics import median

from PySide6.QtWidgets import QApplication
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from bipcat import Pair
from tests.editor.driver import Translator, settle, wait, write_job
from tests.support import MODEL, private_home

SIZES = (500, 50_000)
ENTRIES = 100_000
ROUNDS = 6

chance = random.Random(1)
WORDS = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence():
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=chance.randint(5, 25))).capitalize() + "."


def seat(path, units):
    write_job(path, *units)
    start = time.perf_counter()
    translator = Translator(path, profile=path.stem, model=MODEL)
    print(f"{len(units):,} segments open in {time.perf_counter() - start:.2f} s")
    translator.wait_for_model()
    loaded = []
    translator.aids.loader.submit(lambda: True, loaded.append)
    wait(lambda: loaded)
    return translator


def cost(action, *arguments):
    start = time.thread_time()
    action(*arguments)
    settle()
    return 1000 * (time.thread_time() - start)


def work(translator, costs, place):
    """One round at a place from 0 to 1 in the job."""
    translator.focus()
    bar = translator.grid.verticalScrollBar()
    for _ in range(10):
        costs["jump"].append(cost(bar.setValue, chance.randrange(bar.maximum())))
    translator.grid.activate(int(place * len(translator.job.segments)))
    for _ in range(30):
        costs["scroll"].append(cost(bar.setValue, bar.value() + 72))
    translator.press("Ctrl+G")
    for _ in range(4):
        costs["type"] += [cost(translator.type, char) for char in "Une phrase courte."]
        costs["confirm"].append(cost(translator.press, "Ctrl+Return"))


def compare_sizes(folder):
    translators = {}
    for size in SIZES:
        units = [(sentence(), sentence()) if number % 2 else sentence() for number in range(size)]
        translators[size] = seat(folder / f"job-{size}.xlf", units)
    costs = {size: defaultdict(list) for size in SIZES}
    for round_number in range(ROUNDS):
        for size, translator in translators.items():
            work(translator, costs[size], round_number / ROUNDS)
    for name in costs[SIZES[0]]:
        small, large = (median(costs[size][name]) for size in SIZES)
        print(
            f"{name:8} {small:6.2f} ms at {SIZES[0]}  {large:6.2f} ms at {SIZES[1]:,}  {large / small:.2f}×"
        )
    for translator in translators.values():
        translator.leave()


def compare_lookups(folder):
    sources = [sentence() for _ in range(ENTRIES)]
    # Half are near an entry, and half are new, which gives the search nothing to narrow it.
    queries = [f"{chance.choice(sources)[:-1]} now." if number % 2 else sentence() for number in range(41)]
    translator = seat(folder / "lookups.xlf", queries)
    translator.engine.close()  # the model's work on each segment would only add noise
    translator.aids.memory.add((Pair(source, source.upper()) for source in sources), origin="large.tmx")
    ours, plain, pauses = [], [], []
    for index, query in list(enumerate(queries))[1:]:
        translator.grid.activate(index)
        start = last = time.perf_counter()
        answered = []
        translator.aids.lookups.submit(lambda: True, answered.append)
        while not answered:
            time.sleep(0.001)
            pauses.append(time.perf_counter() - last)
            settle()
            last = time.perf_counter()
        ours.append(last - start)
        start = time.perf_counter()
        process.extract(query, sources, scorer=Levenshtein.normalized_similarity, score_cutoff=0.6, limit=5)
        plain.append(time.perf_counter() - start)
    print(
        f"lookup in {ENTRIES:,}: {1000 * median(ours):.0f} ms to the panel, {1000 * median(plain):.0f} ms to scan"
    )
    print(f"the window's thread waited at most {1000 * max(pauses):.0f} ms meanwhile")
    translator.leave()


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")
    app = QApplication([])
    sys.setswitchinterval(0.001)  # as the editor does
    with tempfile.TemporaryDirectory() as scratch, private_home(Path(scratch)) as home:
        compare_sizes(home)
        compare_lookups(home)
