"""A retraining, from work that has been laid out to a verdict. Each stage is saved, and is not done twice."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import sqrt

import numpy as np
import torch

from bipcat import Retraining, Verdict
from bipcat_server.models.inputs import Floats
from bipcat_server.retraining import checks, training
from bipcat_server.retraining.checks import Findings
from bipcat_server.retraining.crew import Crew
from bipcat_server.retraining.entries import Entry, pack, unpack
from bipcat_server.retraining.layout import Plan
from bipcat_server.retraining.objectives import Objective
from bipcat_server.retraining.passes import figures
from bipcat_server.retraining.predictor import Predictor
from bipcat_server.store.work import Work

TOTAL = 1000
Stage = tuple[str, int, int]
GOING_BACK = "Going back to before the latest ratings", 0, 10
READING = "Reading the log", 10, 20
_STUDYING = "Studying the rated translations", 20, 310
_PATTERNS = "Looking for patterns in the ratings", 310, 330
_LEARNING = "Learning", 330, 960
_CHECKING = "Checking the result", 960, 990
CATCHING_UP = "Learning the latest feedback again", 990, TOTAL
_AT_ONCE = 32
_PATTERN = 2.0
"""How well the ratings must be predicted out of fold, in standard errors, for learning to be worth its time."""

_ADOPTED = (
    "The retrained model is now in use. On the ratings that were set aside as a test, "
    "it favours the translations that you rated well."
)
_UNCHANGED = " Your suggestions are unchanged."


def staged(stage: Stage, shares: Iterable[float]) -> Iterator[Retraining]:
    name, start, end = stage
    for share in shares:
        yield Retraining(name, start + int(share * (end - start)), TOTAL)


class Job:
    def __init__(self, work: Work, objective: Objective, crew: Crew) -> None:
        self._work, self._objective, self._crew = work, objective, crew
        self._plan = Plan.of(work)
        self.adapter = self._plan.adapter
        self.verdict = Verdict(
            False, "The ratings follow no pattern that could be learned, so far." + _UNCHANGED
        )
        """After `judge`, this is about `adapter`."""

    def learn(self) -> Iterator[Retraining]:
        if "predicted" not in self._work:
            yield from staged(_STUDYING, self.study())
            yield from staged(_PATTERNS, self._predict())
        if self._has_pattern():
            yield from staged(_LEARNING, training.train(self._work, self._plan, self._objective, self._crew))

    def judge(self) -> Iterator[Retraining]:
        predicted, start = self._work["predicted"], self._plan.adapter
        entries = [entry for name in self._plan.shards("held", "kept") for entry in unpack(self._work[name])]
        rewards, guesses = zip(*((e.reward, float(e.worths[0, 0])) for e in entries if e.rated), strict=True)
        self.verdict = replace(
            self.verdict,
            objective=self._objective.name(predicted["sampled"].tolist()),
            entries=len(predicted["table"]),
            held_out=len(rewards),
            rank_correlation=checks.rank_correlation(rewards, guesses),
        )
        if not self._has_pattern():
            return
        trained = self._work[self._objective.key]["adapter"]
        for share in (1, 0.5, 0.25):  # too long a step may still point the right way
            self.adapter = adapter = start + np.float32(share) * (trained - start)
            new: list[Floats] = []
            for first in range(0, len(entries), _AT_ONCE):
                yield from staged(_CHECKING, [first / len(entries) if share == 1 else 1])
                new += [seen.frozen for seen in self._crew.see(adapter, entries[first : first + _AT_ONCE])]
            if not (findings := Findings.of(list(zip(entries, new, strict=True)))).too_far:
                break
        reason = findings.objection + _UNCHANGED if findings.objection else _ADOPTED
        self.verdict = replace(
            self.verdict, adopted=not findings.objection, reason=reason, **findings._asdict()
        )

    def study(self) -> Iterator[float]:
        """Notes what the starting model makes of each entry."""
        names = self._plan.shards("learn", "held", "kept")
        for done, name in enumerate(names):
            entries, studied = unpack(self._work[name]), list[Entry]()
            if len(entries[0].candidates):
                continue
            for first in range(0, len(entries), _AT_ONCE):
                yield (done + first / len(entries)) / len(names)
                studied += self._crew.see(self._plan.adapter, entries[first : first + _AT_ONCE])
            if not all(np.isfinite(entry.frozen).all() for entry in studied):
                raise training.not_finite()
            self._work[name] = pack(self._plan.standard(studied))

    def _predict(self) -> Iterator[float]:
        """Gives each entry its worths, and starts the table of δ, ρ, δ̂ and the direct estimate."""
        yield 0
        learn, reader = self._plan.shards("learn"), self._crew.passes.reader
        predictor = Predictor((unpack(self._work[name]) for name in learn), reader.vocabulary, reader.pause)
        names, rows, kinds = learn + self._plan.shards("held", "kept"), [], set()
        for done, name in enumerate(names):
            yield done / len(names)
            reader.pause()
            entries = unpack(self._work[name])
            entries = [e._replace(worths=w) for e, w in zip(entries, predictor.worths(entries), strict=True)]
            self._work[name] = pack(entries)
            for entry in (entry for entry in entries if entry.rated and done < len(learn)):
                rho, direct, *_ = figures(entry, torch.from_numpy(entry.frozen)).tolist()
                rows.append((entry.reward, rho, entry.worths[0, 0], direct))
                kinds.add(entry.sampled)
        self._work["predicted"] = {"table": np.array(rows, np.float32), "sampled": np.array(sorted(kinds))}

    def _has_pattern(self) -> bool:
        table = self._work["predicted"]["table"]
        return checks.rank_correlation(table[:, 0], table[:, 2]) * sqrt(len(table)) >= _PATTERN
