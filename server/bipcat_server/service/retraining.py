"""Retraining a profile inside the server, on the caller's thread, while keystrokes and feedback go on."""

from collections.abc import Callable, Generator
from dataclasses import replace

import safetensors.numpy

from bipcat import Conflict, Retraining, Verdict
from bipcat_server.learning.learner import Learner
from bipcat_server.learning.reading import Reader
from bipcat_server.retraining import job, layout, objectives, training
from bipcat_server.retraining.crew import Crew
from bipcat_server.retraining.job import Job
from bipcat_server.retraining.layout import Plan
from bipcat_server.retraining.objectives import Objective
from bipcat_server.retraining.passes import Passes
from bipcat_server.service.profile import Profile
from bipcat_server.store.work import Work

_STALE = 500
"""Half-finished work is begun again once the log has grown by this many events."""

_TAUGHT = (
    "The profile learned from these segments as you rated or confirmed them, so there is nothing new to retrain on. "
    f"Retraining needs {layout.FEWEST} ratings of other segments, logged or imported without being learned."
)


def retrain(
    profile: Profile, learner: Learner, objective: str, pause: Callable[[], None], lay_out_only: bool = False
) -> Generator[Retraining | Verdict, None, None]:
    """Progress, and then the verdict. Closing the generator leaves the work to be taken up again."""
    chosen, bench = objectives.named(objective), profile.journal.bench
    reader = Reader(learner.direction, pause)
    with bench.occupied():
        profile.check_learning()
        work = bench.work
        try:
            if not (work and _resumable(work, profile, chosen)):
                work = yield from _lay_out(profile, learner, reader)
            if work is None:
                yield Verdict(False, _TAUGHT)
                return
            if lay_out_only:
                return
            run = Job(work, chosen, Crew(Passes(reader)))
            yield from run.learn()
            yield from run.judge()
        except Conflict:
            bench.drop_from(0)
            raise
        if (verdict := run.verdict).adopted:
            event = profile.adopt(work, verdict.objective, safetensors.numpy.save({"adapter": run.adapter}))
            verdict = replace(verdict, event=event)
            learner.wait(timeout=10)
        bench.drop_from(0)
    yield verdict


def _resumable(work: Work, profile: Profile, objective: Objective) -> bool:
    recent = profile.journal.log.last() - work.event < _STALE
    return Plan.exists(work) and (recent or training.is_finished(work, objective))


def _lay_out(profile: Profile, learner: Learner, reader: Reader) -> Generator[Retraining, None, Work | None]:
    """Nothing, if too few of the ratings are new to the profile."""
    journal = profile.journal
    while True:
        with journal.lock:
            ratings, history = _unspent(profile), journal.history
            if not learner.pending:
                state, work = learner.policy.state, journal.bench.begin(journal.log.last())
                confirmations = sorted(header.id for header in history.confirmed.values())
                online = {header.id for header in history.feedback if header.online} - history.struck
                break
        yield Retraining("Waiting for earlier feedback to be learned", 0, job.TOTAL)
        learner.wait(timeout=0.5)
    ratings = layout.untaught(journal.log, ratings, online.union(confirmations), reader.pause)
    if len(ratings) < layout.FEWEST:
        journal.bench.drop_from(0)
        return None
    shares = layout.lay_out(work, journal.log, reader, state.vector("adapter"), ratings, confirmations)
    yield from job.staged(job.READING, shares)
    return work


def _unspent(profile: Profile) -> list[int]:
    journal = profile.journal
    ratings = [header.id for header in journal.unspent(journal.log.last())]
    if len(ratings) < layout.FEWEST:
        raise Conflict(
            f"retraining needs {layout.FEWEST} ratings, and the profile has {len(ratings) or 'none'}"
            + (" since it was last retrained" if len(ratings) < len(journal.history.ratings) else "")
        )
    return ratings
