"""Several simulated translators at once, at a person's pace.

    python -m tests.faults.crowd [SECONDS]     eight clients on four profiles: errors, crossed text, memory
    python -m tests.faults.crowd latency       the wait for the first word with 1, 4 and 8 clients

Each types a segment word by word, now and then rates a suggestion, and confirms a target with a word that
only its profile knows. Memory is read from /proc, so it is shown on Linux alone.
"""

import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bipcat
from bipcat import local
from tests.faults.servers import diagnostics, holders, scratch_home, serving
from tests.support import MODEL

WORDS = ("zibulette", "gargouillon", "turbinaxe", "wombatine")
ACTIONS = (("Clean", "Nettoyez"), ("Check", "Vérifiez"), ("Replace", "Remplacez"), ("Open", "Ouvrez"))
PLACES = (("in the cellar", "dans la cave"), ("on the roof", "sur le toit"), ("at the door", "à la porte"))
SECONDS_A_WORD = 1.5
"""40 words a minute, with a request at each."""


class Outcome(NamedTuple):
    waits: list[float]
    confirmed: int
    own_word_offered: int


def translator(address, number, seconds, pace):
    chance, own = random.Random(number), WORDS[number % len(WORDS)]
    waits, confirmed, offered = [], 0, 0
    with bipcat.connect(address) as server:
        profile, end = server.profile(f"client {number % len(WORDS)}"), time.monotonic() + seconds
        while time.monotonic() < end or not confirmed:
            action, place, days = chance.choice(ACTIONS), chance.choice(PLACES), chance.randrange(2, 400)
            source = f"{action[0]} the pump {place[0]} every {days} days."
            target = f"{action[1]} la {own} {place[1]} tous les {days} jours."
            with profile.segment(source, document_id=f"job {number}", segment_id=str(confirmed)) as segment:
                for word in re.finditer(r"\S+", target):
                    time.sleep(chance.uniform(0.5, 1.5) * pace)
                    start = time.perf_counter()
                    stream = segment.stream(target[: word.start() + chance.randrange(2)])
                    first = next(stream)
                    waits.append(time.perf_counter() - start)
                    *_, suggestion = first, *stream
                    assert not any(other in suggestion.text for other in WORDS if other != own), (
                        suggestion.text
                    )
                    offered += own in suggestion.text
                    if chance.random() < 0.05:
                        segment.rate(suggestion, float(suggestion.text in target))
                segment.confirm(target)
                confirmed += 1
    return Outcome(waits, confirmed, offered)


def megabytes(process):
    status = Path(f"/proc/{process.pid}/status")
    return int(re.search(r"VmRSS:\s*(\d+)", status.read_text())[1]) >> 10 if status.exists() else 0


def run(clients, seconds, pace=SECONDS_A_WORD):
    """Returns the outcome of all clients together, and the server's memory at each tenth of the time."""
    with serving() as process, bipcat.connect(address := local.running().address) as server:
        profiles = [server.profile(f"client {n}", "en", "fr", model=MODEL) for n in range(len(WORDS))]
        for profile, word in zip(profiles, WORDS, strict=True):
            profile.learn([bipcat.Pair("Clean the pump.", f"Nettoyez la {word}.")])
            profile.wait_until_learned()
        with ThreadPoolExecutor(clients) as threads:
            working = [threads.submit(translator, address, n, seconds, pace) for n in range(clients)]
            memory = [time.sleep(seconds / 10) or megabytes(process) for _ in range(10)]
        waits, confirmed, offered = zip(*(each.result() for each in working), strict=True)
        for number, profile in enumerate(profiles):
            profile.wait_until_learned()
            assert profile.info().confirmations == 1 + sum(confirmed[number :: len(WORDS)])
            assert len({path.parent for path in holders(WORDS[number])}) == 1
    assert "ERROR" not in diagnostics(), diagnostics()
    return Outcome([wait for each in waits for wait in each], sum(confirmed), sum(offered)), memory


def report(clients, seconds):
    with scratch_home():
        (waits, confirmed, offered), memory = run(clients, seconds)
    median, high = np.percentile(waits, [50, 95]) * 1000
    print(
        f"{clients} clients: first word in {median:.0f} ms at the median, {high:.0f} ms at the 95th percentile; "
        f"{len(waits)} requests, {confirmed} confirmations, the profile's own word in {offered} suggestions; "
        f"MB at each tenth {memory}",
        flush=True,
    )


if __name__ == "__main__":
    if sys.argv[1:] == ["latency"]:
        for clients in (1, 4, 8):
            report(clients, 40)
    else:
        report(8, float(sys.argv[1]) if sys.argv[1:] else 600)
