"""Learning online from simulated ratings, through the client. Only `references` sends the server a reference.

python -m tests.benchmarks.ratings FOLDER [RUN...] [--to fr] [--limit N]

Each run's figures and profile are kept in the folder, a run that is there already is not repeated, and the table of all
is printed. With no run named, all are made, which takes some hours on one core.
"""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import bipcat
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.rater import quality
from tests.support import MODEL, SHARED, private_home

CONTROL = "--limit 1000 --control"
RUNS = {
    "default-1": "--seed 1",
    "default-2": "--seed 2",
    "default-3": "--seed 3",
    "stars": "--seed 1 --scale stars",
    "thumbs": "--seed 1 --scale thumbs",
    "sentence": "--seed 1 --learner sentence",
    "published": "--seed 1 --learner published",
    "complete": "--seed 1 --mode complete",
    "shuffled": f"--seed 1 {CONTROL} shuffled",
    "low": f"--seed 1 {CONTROL} low",
    "high": f"--seed 1 {CONTROL} high",
    "complete-shuffled": f"--seed 1 --mode complete {CONTROL} shuffled",
    "references": None,
}
GENERAL_AFTER = "default-1"


def measure(profile, file, language):
    pairs = list(read_pairs(file, "en", language))
    translations = profile.translate([pair.source for pair in pairs])
    return quality(translations, [pair.target for pair in pairs], language)._asdict()


def run(name, language, limit, home):
    train, test = (SHARED / "corpora" / f"calc.en-{language}.{part}.tsv" for part in ("train", "test"))
    shutil.rmtree(home, ignore_errors=True)  # what an interrupted run has left
    with private_home(home), bipcat.connect() as server:
        profile = server.profile("run", "en", language, model=MODEL)
        if RUNS[name] is None:
            before, pairs = measure(profile, test, language), list(read_pairs(train, "en", language))[:limit]
            for start in range(0, len(pairs), 100):  # a larger import would go to the memory alone
                profile.learn(pairs[start : start + 100])
            profile.wait_until_learned()
            return {"segments": len(pairs), "before": before, "after": measure(profile, test, language)}
        output = home / "figures.json"
        command = [
            sys.executable,
            "-m",
            "bipcat_desktop",
            "simulate",
            train,
            "--user",
            "rater",
            "--test",
            test,
        ]
        options = ["--profile", "run", "--json", output, "--limit", str(limit), *RUNS[name].split()]
        subprocess.run(command + options, check=True, stdout=sys.stderr)
        figures = json.loads(output.read_text())
        if name == GENERAL_AFTER and language == "fr":
            general, plain = SHARED / "corpora/ntrex.en-fr.tsv", server.profile(None, "en", "fr", model=MODEL)
            figures["general"] = [measure(each, general, "fr")["chrf"] for each in (plain, profile)]
        return figures


def table(folder, language):
    yield "| Run | Segments | Requests a segment | ΔchrF | ΔBLEU | Acknowledged, update, next (ms) |"
    yield "|---|---|---|---|---|---|"
    notes = []
    for name in RUNS:
        if (file := folder / f"{name}.{language}.json").exists():
            figures = json.loads(file.read_text())
            gains = [f"{figures['after'][key] - figures['before'][key]:+.2f}" for key in ("chrf", "bleu")]
            times = ", ".join(f"{1000 * t['median']:.0f}" for t in figures.get("times", {}).values() if t)
            requests = f"{figures.get('requests_per_segment', 0):.2f}"
            yield f"| {' | '.join([name, format(figures['segments'], ','), requests, *gains, times])} |"
            if "general" in figures:
                notes.append("\nNTREX chrF {:.2f} before and {:.2f} after.".format(*figures["general"]))
    yield from notes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    parser.add_argument("--to", default="fr")
    parser.add_argument("--limit", type=int, default=3200)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.runs or RUNS:
        if not (file := arguments.folder / f"{name}.{arguments.to}.json").exists():
            file.write_text(
                json.dumps(run(name, arguments.to, arguments.limit, file.with_suffix("").resolve()))
            )
    print("\n".join(table(arguments.folder, arguments.to)))


if __name__ == "__main__":
    main()
