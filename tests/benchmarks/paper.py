"""Tables 2 and 3 and Figure 2 of BIP-NMT (Lam, Kreutzer and Riezler, 2018), on any model and pair files.

python -m tests.benchmarks.paper FOLDER TRAIN.tsv VALIDATION.tsv TEST.tsv [--model NAME_OR_FOLDER] [--limit N]

Each run is one pass of a simulated rater over TRAIN, through the client, on a new profile. Table 2 is measured on TEST
and Table 3 on VALIDATION. The runs' figures are kept in the folder, where one that is there already is not repeated;
the tables are printed, and the figure is written there as entropy.svg.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from statistics import fmean

import bipcat
from bipcat.command import describe
from bipcat.pairs import read_pairs
from bipcat_desktop.headless import plots
from bipcat_desktop.headless.passes import measure, rate_pairs
from bipcat_desktop.headless.rater import Rater
from tests.support import MODEL, private_home

EPSILONS = (0.0, 0.25, 0.5, 0.75)
RUNS = {
    "out-of-domain": None,
    "sentence": {"learner": "sentence"},
    **{f"published-{epsilon:g}": {"learner": "published", "epsilon": epsilon} for epsilon in EPSILONS},
    "default": {"learner": "default"},
}
TABLE_2 = {
    "out-of-domain": "Out of domain",
    "sentence": "Sentence-level actor-critic",
    "published-0.75": "BIP-NMT (ε = 0.75)",
    "default": "BipCAT's default",
}


def run(server, settings, arguments, train, tests):
    profile, figures = server.profile(None, arguments.source, arguments.to, model=arguments.model), {}
    if settings:
        profile.configure(**settings)
        figures = rate_pairs(profile, train, Rater(), bipcat.Mode.GUIDED)
    for name, pairs in tests.items():
        figures |= measure(profile, pairs, name)
    return figures


def table(heading, rows, runs, test):
    yield f"| {heading} | chrF | ΔchrF | BLEU | ΔBLEU | Requests a segment |"
    yield "|---|---|---|---|---|---|"
    for name, label in rows.items():
        before, after = runs["out-of-domain"][test], runs[name][test]
        scores = [f"{after[key]:.2f} | {after[key] - before[key]:+.2f}" for key in ("chrf", "bleu")]
        yield f"| {label} | {' | '.join(scores)} | {runs[name].get('requests_per_segment', 0):.2f} |"
    yield ""


def figure(runs):
    """A segment's entropy is the mean over the words of its finished sample, which the last request judges."""
    curves = {}
    for name, label in TABLE_2.items():
        if entropies := [each["entropy"][-1] for each in runs[name].get("by_segment", ()) if each["entropy"]]:
            curves[label] = plots.moving_ratio(entropies, [1] * len(entropies), len(entropies))
            print(f"Mean entropy over the pass, {label}: {fmean(entropies):.3f}")
    return plots.plot("Mean cumulative entropy", curves, "Segments", "Entropy (nats a token)")


def reproduce(arguments):
    train, validation, test = (
        read_pairs(file, arguments.source, arguments.to)
        for file in (arguments.train, arguments.validation, arguments.test)
    )
    train, most = train[: arguments.limit], arguments.test_limit
    tests = {"validation": validation[:most], "test": test[:most]}
    if not (train and validation and test):
        raise bipcat.InvalidInput("each of the three files must hold pairs")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    set_up, runs = {name: str(value) for name, value in vars(arguments).items() if name != "folder"}, {}
    for name, settings in RUNS.items():
        if not (file := arguments.folder / f"{name}.json").exists():
            print(f"Running {name}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as home, private_home(Path(home)), bipcat.connect() as server:
                figures = run(server, settings, arguments, train, tests)
            file.write_text(json.dumps(figures | {"set_up": set_up}))
        runs[name] = json.loads(file.read_text())
        if runs[name].get("set_up") != set_up:
            raise bipcat.Conflict(f"{file} is from a run with other arguments; name another folder")
    table_3 = {"out-of-domain": "Out of domain"} | {f"published-{e:g}": f"ε = {e:g}" for e in EPSILONS}
    print(f"One pass over {len(train):,} segments.\n")
    print(*table(f"Table 2 ({len(tests['test']):,} test segments)", TABLE_2, runs, "test"), sep="\n")
    heading = f"Table 3 ({len(tests['validation']):,} validation segments)"
    print(*table(heading, table_3, runs, "validation"), sep="\n")
    (arguments.folder / "entropy.svg").write_text(figure(runs), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("folder", "train", "validation", "test"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--from", dest="source", default="en")
    parser.add_argument("--to", default="fr")
    parser.add_argument("--limit", type=int, help="rate only the first N pairs of TRAIN")
    parser.add_argument(
        "--test-limit", type=int, help="measure on only the first N of VALIDATION and of TEST"
    )
    try:
        reproduce(parser.parse_args())
    except (bipcat.BipcatError, OSError) as error:
        sys.exit(f"error: {describe(error)}")


if __name__ == "__main__":
    main()
