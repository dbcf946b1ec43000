"""The command line, the server's memory, and the time from launch to a first suggestion."""

import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import bipcat
from bipcat_server.models import download
from tests.benchmarks.speed.peer import LANGUAGES
from tests.benchmarks.speed.tables import ms, peak_memory, row, table, timed, versus
from tests.support import MODEL, stop_server

OURS = """
import sys, bipcat
with bipcat.connect() as server, server.profile("commands").segment(sys.argv[1]) as segment:
    print(segment.suggest().text, flush=True)
"""

THEIRS = """
import sys
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
tokeniser, model = AutoTokenizer.from_pretrained(sys.argv[2]), AutoModelForSeq2SeqLM.from_pretrained(sys.argv[2])
(ids,) = model.generate(**tokeniser(sys.argv[1], return_tensors="pt"), max_new_tokens=200, num_beams=1)
print(tokeniser.decode(ids), flush=True)
"""


def until_it_prints(script, *arguments):
    start, command = time.perf_counter(), [sys.executable, "-c", script, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout.readline()
        return time.perf_counter() - start


def command(*arguments):
    line = [sys.executable, "-m", "bipcat_desktop", *map(str, arguments)]
    return timed(subprocess.run, line, check=True, capture_output=True)


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def run(text, options):
    common = "--profile", "commands", "--from", "en", "--to", options.to, "--model", MODEL
    pairs = iter(text.fresh[1:])
    table("Command, with the server running", "Segments", "Until it returns", "Until the adapter has learned")
    with peak_memory("these commands"), tempfile.TemporaryDirectory() as name, bipcat.connect() as server:
        folder, profile = Path(name), server.profile("commands", "en", options.to, model=MODEL)
        for size in (1, options.used):
            file = written(folder / "pairs.tsv", (f"{p.source}\t{p.target}" for p in islice(pairs, size)))
            seconds = command("learn", file, *common)
            row("`bipcat learn`", size, ms(seconds), ms(seconds + timed(profile.wait_until_learned)))
        for size in (1, options.document // 20):
            file = written(folder / "in.txt", (pair.source for pair in islice(pairs, size)))
            row(
                "`bipcat translate`",
                size,
                ms(command("translate", file, "-o", folder / "out.txt", *common)),
                "",
            )

    source, ours, theirs = text.fresh[0].source, [], []
    for _ in range(3):
        stop_server()
        ours.append(until_it_prints(OURS, source))
        task = f"translate English to {LANGUAGES[options.to]}: {source}"
        theirs.append(until_it_prints(THEIRS, task, download.find(MODEL).folder))
    table("Median of three", "BipCAT, with a used profile", "A minimal transformers script", "Ratio")
    row("From launch to a whole suggestion", *versus(median(ours), median(theirs)))
