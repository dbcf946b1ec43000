"""What retraining gains from one simulated rating of each output. No reference reaches the server.

    python -m tests.benchmarks.retraining default [--to de]
    python -m tests.benchmarks.retraining objectives --limit 1000
    python -m tests.benchmarks.retraining controls
    python -m tests.benchmarks.retraining people
    python -m tests.benchmarks.retraining online --run OUT/complete.fr

Each logged pass is made once, and kept in `--logs` as JSON Lines. `--tune` scores on a third of the training
segments past the first 3,200, instead of on the test file.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

import bipcat
from bipcat import Content, Mode, local
from bipcat.home import data_folder
from bipcat.pairs import read_pairs
from bipcat_desktop.headless.manners import Control, Scale
from bipcat_desktop.headless.rater import Rater, quality
from tests.support import MODEL, SHARED, private_home

LEARNED = 3200


def corpus(name):
    return read_pairs(SHARED / "corpora" / name)


def server_seconds():
    return sum(psutil.Process(local.running().pid).cpu_times()[:2])


class Bench:
    def __init__(self, server, options, folder):
        self.server, self.options, self.folder = server, options, folder
        self.train = corpus(f"calc.en-{options.to}.train.tsv")
        self.test = self.train[LEARNED::3] if options.tune else corpus(f"calc.en-{options.to}.test.tsv")
        self.frozen = None

    def profile(self, name=None):
        return self.server.profile(name, "en", self.options.to, model=MODEL)

    def log(self, kind):
        """The first `--limit` records of a pass of greedy or of sampled outputs."""
        path, limit = self.options.logs / f"calc.en-{self.options.to}.{kind}.jsonl", self.options.limit
        if not path.exists() or len(path.read_bytes().splitlines()) <= limit:
            profile, rater = self.profile(), Rater()
            profile.configure(
                log_only=True, prompts_per_segment=0, learner="sentence" if kind == "sampled" else "default"
            )
            for pair in self.train[:limit]:
                with profile.segment(pair.source) as segment:
                    # With a μ of 0 the first sample is the last.
                    rater.rate_segment(
                        profile, segment, pair.target, Mode.GUIDED if kind == "sampled" else None, 0
                    )
            profile.export_log(path)
        return [json.loads(line) for line in path.read_bytes().splitlines()[1 : limit + 1]]

    def filled(self, name, records):
        (path := self.folder / "log.jsonl").write_text(
            "".join(json.dumps(record) + "\n" for record in records)
        )
        (profile := self.profile(name)).import_log(path)
        return profile

    def gain(self, translate):
        def score(translate):
            sources, references = zip(*(pair[:2] for pair in self.test), strict=True)
            return quality(translate(sources), references, self.options.to)

        if not self.frozen:
            self.frozen = score(self.profile().translate)
            print(f"frozen: chrF {self.frozen.chrf:.2f}, BLEU {self.frozen.bleu:.2f}")
        after = score(translate) if translate else self.frozen
        return f"chrF {after.chrf - self.frozen.chrf:+.2f}, BLEU {after.bleu - self.frozen.bleu:+.2f}"

    def retrain(self, name, records):
        profile, stages = self.filled(name, records), {}
        began = server_seconds()
        verdict = profile.retrain(
            progress=lambda news: stages.setdefault(news.stage, round(server_seconds() - began))
        )
        seconds = server_seconds() - began
        rate = (verdict.entries + verdict.held_out) / seconds
        print(f"{name}: {verdict}\n{seconds:.0f} s of processor time, {rate:.1f} entries a second; {stages}")
        profile.wait_until_learned()
        print(f"{name}: {self.gain(verdict.adopted and profile.translate)}", flush=True)
        return profile


def default(bench):
    profile = bench.retrain("default", bench.log("greedy"))
    if bench.options.general:
        bench.test, bench.frozen = corpus(f"ntrex.en-{bench.options.to}.tsv")[: bench.options.general], None
        print("ntrex:", bench.gain(profile.translate))


def controls(bench):
    records = bench.log("greedy")
    chrf = [record["score"] for record in records]
    raters = {
        "low": Rater(control=Control.LOW),
        "high": Rater(control=Control.HIGH),
        "stars": Rater(Scale.STARS, noise=0.1),
        "thumbs": Rater(Scale.THUMBS),
    }
    for name in bench.options.raters:
        scores = (
            random.Random(0).sample(chrf, len(chrf)) if name == "shuffled" else map(raters[name].judge, chrf)
        )
        bench.retrain(
            name, [record | {"score": score} for record, score in zip(records, scores, strict=True)]
        )


def online(bench):
    """A copy of a profile that `tests.benchmarks.ratings` has taught online is retrained, and typed in meanwhile."""
    shutil.copytree(bench.options.folder / "profiles", data_folder("profiles"), dirs_exist_ok=True)
    (profile := bench.profile("run")).wait_until_learned()
    print("before:", bench.gain(profile.translate), flush=True)

    def keystrokes(pairs):
        times = []
        for pair in pairs:
            with profile.segment(pair.source) as segment:
                segment.suggest("")
                time.sleep(0.1)
                began = time.perf_counter()
                next(segment.stream("Voici "))
                times.append(1000 * (time.perf_counter() - began))
        return times

    typed, times = bench.train[-30:], []
    waiting, began = iter(typed), server_seconds()
    print(
        profile.retrain(
            progress=lambda news: news.stage == "Learning" and times.extend(keystrokes(islice(waiting, 1)))
        )
    )
    print(f"{server_seconds() - began:.0f} s of processor time")
    profile.wait_until_learned()
    print("after:", bench.gain(profile.translate))
    if times:  # ratings with no pattern are not learned from
        after = median(keystrokes(typed[: len(times)]))
        print(f"first word: {median(times):.1f} ms meanwhile, {after:.1f} ms after")


def beside(profile):
    """The profile's work, and a crew for it in this process, where a result that was refused can be scored too."""
    from bipcat_server.learning.reading import Reader
    from bipcat_server.models import download
    from bipcat_server.models.model import Model
    from bipcat_server.retraining.crew import Crew
    from bipcat_server.retraining.passes import Passes
    from bipcat_server.store import profiles
    from bipcat_server.store.work import Workbench

    profile.lay_out_retraining()
    direction = Model(download.find(MODEL), threads=1).direction("en", profile.target_language)
    return Workbench(profiles.folder_of(profile.name)).work, Crew(Passes(Reader(direction)))


def objectives(bench):
    from bipcat_server.decoding import batch
    from bipcat_server.decoding.source import Source
    from bipcat_server.learning.memory import Memory
    from bipcat_server.learning.policy import Learned
    from bipcat_server.learning.state import State
    from bipcat_server.retraining.job import Job
    from bipcat_server.retraining.objectives import named

    for kind in bench.options.kinds:
        work, crew = beside(bench.filled(kind, bench.log(kind)))
        direction = crew.passes.reader.direction
        for objective in map(named, bench.options.objectives):
            job = Job(work, objective, crew)
            list(job.learn())
            list(job.judge())
            state = State(direction.model.shape, 0, {"adapter": job.adapter})

            def translate(sources, direction=direction, state=state):
                sources = [Source(direction, Content(source)) for source in sources]
                batches = batch.translate(direction, sources, Learned(state, Memory(direction), 0))
                return [target.text for _, target in sorted(pair for done in batches for pair in done)]

            print(f"{bench.gain(translate)}: {job.verdict}", flush=True)


def people(bench):
    """The predictor is fitted on the training file, imported as it stands, and ranks the development file."""
    from bipcat_server.retraining import checks
    from bipcat_server.retraining.entries import HELD_OUT, unpack
    from bipcat_server.retraining.job import Job
    from bipcat_server.retraining.layout import Plan
    from bipcat_server.retraining.objectives import named
    from bipcat_server.retraining.predictor import Predictor

    shards = {}
    for part in ("train", "dev"):
        profile = bench.server.profile(part, "en", "de", model=MODEL)
        print(part, profile.import_log(SHARED / "corpora" / f"mlqe-ratings.en-de.{part}.tsv"))
        work, crew = beside(profile)
        list(Job(work, named(""), crew).study())
        shards[part] = [unpack(work[name]) for name in Plan.of(work).shards("learn", "held")]
    dev = [entry._replace(group=HELD_OUT) for shard in shards["dev"] for entry in shard]
    rewards = [entry.reward for entry in dev]
    predictor = Predictor(shards["train"], crew.passes.reader.vocabulary)
    guesses = {
        "the predictor": [worths[0, 0] for worths in predictor.worths(dev)],
        "mean log-probability alone": [entry.frozen[:, 0].mean() for entry in dev],
    }
    for name, values in guesses.items():
        print(
            f"{name}: Spearman {checks.rank_correlation(rewards, values):.3f} on {len(dev)} entries",
            flush=True,
        )
    if bench.options.general:
        profile = bench.server.profile("train")
        print(verdict := profile.retrain())
        bench.options.to, bench.test = "de", corpus("ntrex.en-de.tsv")[: bench.options.general]
        print("ntrex:", bench.gain(verdict.adopted and profile.translate))


def main():
    runs = {run.__name__: run for run in (default, objectives, controls, people, online)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--to", default="fr")
    parser.add_argument("--limit", type=int, default=LEARNED)
    parser.add_argument("--logs", type=Path, default=Path(tempfile.gettempdir(), "bipcat-logs"))
    parser.add_argument(
        "--run", dest="folder", type=Path, help="for `online`: a run of the ratings benchmark"
    )
    parser.add_argument("--tune", action="store_true")
    parser.add_argument("--general", type=int, default=0, metavar="N", help="also score N sentences of NTREX")
    parser.add_argument("--raters", nargs="+", default=["shuffled", "low", "high"], help="or stars, thumbs")
    parser.add_argument("--kinds", nargs="+", default=["greedy", "sampled"])
    parser.add_argument("--objectives", nargs="+", default=["dpm", "dpm+r", "dc", "cdc"])
    options = parser.parse_args()
    options.logs.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        private_home(Path(folder, "home")),
        bipcat.connect() as server,
    ):
        runs[options.run](Bench(server, options, Path(folder)))
        print(f"{server_seconds() + time.process_time():.0f} s of processor time in all")


if __name__ == "__main__":
    main()
