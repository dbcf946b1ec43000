"""The editor's speed, with the real model running: `python -m tests.benchmarks.editor [SECTION...]`.

keys     real text is typed for half a minute; the clock runs from each key press to the painted grey text
sizes    jobs of 500 and 50,000 made-up segments take turns; costs are medians of the processor time of the
         window's thread, painting included
large    how long the window's thread is held up while 50,000 segments are opened, filtered and saved
lookups  fuzzy lookup in 100,000 made-up entries
"""

import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median, quantiles

from PySide6.QtCore import QEvent, QEventLoop, QObject, QTimer
from PySide6.QtWidgets import QApplication
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from bipcat import Pair
from bipcat.pairs import read_pairs
from tests.editor.driver import Translator, settle, wait, write_job
from tests.support import MODEL, SHARED, private_home

SIZES = (500, 50_000)
ENTRIES = 100_000
ROUNDS = 6
TYPING_SECONDS = 30

chance = random.Random(1)
WORDS = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(5000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence():
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=chance.randint(5, 25))).capitalize() + "."


def seat(path, units):
    write_job(path, *units)
    translator = Translator(path, profile=path.stem, model=MODEL)
    translator.wait_for_model()
    loaded = []
    translator.aids.loader.submit(lambda: True, loaded.append)
    wait(lambda: loaded)
    return translator


def half_done(size):
    return [(sentence(), sentence()) if number % 2 else sentence() for number in range(size)]


def run_until(condition):
    """As `wait`, but it sleeps only as the editor does: until there is an event."""
    beat = QTimer(interval=5)
    beat.start()
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


class GreyWatch(QObject):
    """Notes when the target has first been painted with grey text."""

    def __init__(self, target):
        super().__init__()
        self.target, self.painted = target, None
        target.viewport().installEventFilter(self)

    def eventFilter(self, watched, event):
        if event.type() != QEvent.Type.Paint or self.painted or not self.target.grey:
            return False
        self.target.paintEvent(event)
        self.painted = time.perf_counter()
        return True


def time_keys(folder):
    """The typist lets each suggestion arrive whole, and confirms each segment, so learning runs meanwhile."""
    pairs = random.Random(1).sample(read_pairs(SHARED / "corpora/tico19.en-fr.tsv"), 200)
    start = time.perf_counter()
    translator = Translator(
        write_job(folder / "keys.xlf", *(pair.source for pair in pairs)), profile="keys", model=MODEL
    )
    shown = time.perf_counter() - start
    translator.wait_for_suggestion()
    print(f"the job shows after {shown:.2f} s, and grey text after {time.perf_counter() - start:.1f} s")
    watch, times = GreyWatch(translator.grid.target), defaultdict(list)

    def answered():
        offer, typed = translator.completion.offer, translator.grid.target.content
        whole = offer and offer.suggestion.final and offer.answers(typed)
        return whole and (watch.painted or not translator.grey)

    deadline = time.monotonic() + TYPING_SECONDS
    for key in (key for pair in pairs[:-1] for key in (*pair.target, None)):
        if time.monotonic() > deadline:
            break
        kind = "agrees" if key and translator.grey.startswith(key) else "departs" if key else "confirms"
        watch.painted, start = None, time.perf_counter()
        translator.type(key) if key else translator.press("Ctrl+Return")
        run_until(answered)
        if watch.painted:
            times[kind].append(1000 * (watch.painted - start))
    for kind, values in times.items():
        slow = f", {quantiles(values, n=20)[-1]:.1f} ms at the 95th percentile" if len(values) >= 20 else ""
        print(f"a key that {kind:9}{len(values):5} times: {median(values):.1f} ms at the median{slow}")
    translator.leave()


def time_large_job(folder):
    path, translator = (
        write_job(folder / "large.xlf", *half_done(SIZES[1])),
        Translator(profile="large", model=MODEL),
    )

    def measure(name, action, finished):
        moments = [time.perf_counter()]
        action()
        run_until(lambda: moments.append(time.perf_counter()) or finished())
        held = max(later - earlier for earlier, later in pairwise(moments))
        print(
            f"{name:10}{moments[-1] - moments[0]:5.2f} s; the window was held up at most {1000 * held:.0f} ms"
        )

    window = translator.window
    measure("opening", lambda: window.open(path), lambda: window.workspace)
    translator.wait_for_suggestion()
    translator.type("Un")
    for name in ("saving", "again"):
        measure(name, window.save, lambda: not window.writes)
    translator.filter.text.setText("the")
    measure(
        "filtering",
        translator.filter.text.returnPressed.emit,
        lambda: len(translator.grid.rows.indexes) < SIZES[1],
    )
    translator.leave()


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
        translators[size] = seat(folder / f"job-{size}.xlf", half_done(size))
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
    sections = {
        "keys": time_keys,
        "sizes": compare_sizes,
        "large": time_large_job,
        "lookups": compare_lookups,
    }
    with tempfile.TemporaryDirectory() as scratch, private_home(Path(scratch)) as home:
        for section in sys.argv[1:] or sections:
            sections[section](home)
