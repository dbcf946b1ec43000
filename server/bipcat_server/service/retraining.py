"""Retraining a profile inside the server, on the caller's thread, while keystrokes and feedback go on.

A result is judged on ratings that the adapter it starts with has never seen. So if the ratings were learned online, it
starts with the adapter from before the latest of them, and once it has passed it learns those as that adapter did.
"""

from collections.abc import Callable, Generator
from dataclasses import replace

import safetensors.numpy

from bipcat import Conflict, Retraining, Verdict
from bipcat_server.learning.course import Course
from bipcat_server.learning.learner import Learner
from bipcat_server.learning.reading import Reader
from bipcat_server.learning.state import State
from bipcat_server.retraining import job, layout, objectives, training
from bipcat_server.retraining.crew import Crew
from bipcat_server.retraining.job import Job
from bipcat_server.retraining.layout import Plan
from bipcat_server.retraining.material import FEWEST, choose
from bipcat_server.retraining.objectives import Objective
from bipcat_server.retraining.passes import Passes
from bipcat_server.service.profile import Profile
from bipcat_server.store.work import Work

_STALE = 500
"""Half-finished work is begun again once the log has grown by this many events."""

_EARLIER = "earlier"
"""In the work: the state to start with, if that is not the one in use."""


def retrain(
    profile: Profile, learner: Learner, objective: str, pause: Callable[[], None], lay_out_only: bool = False
) -> Generator[Retraining | Verdict, None, None]:
    """Progress, and then the verdict. Closing the generator leaves the work to be taken up again."""
    chosen, bench = objectives.named(objective), profile.journal.bench
    reader, course = Reader(learner.direction, pause), Course(learner.direction, profile.journal, pause)
    with bench.occupied():
        profile.check_learning()
        work = bench.work
        try:
            if not (work and _resumable(work, profile, chosen)):
                work = yield from _lay_out(profile, learner, reader, course)
            if lay_out_only:
                return
            run = Job(work, chosen, Crew(Passes(reader)))
            yield from run.learn()
            yield from run.judge()
            verdict, adapter = run.verdict, run.adapter
            if verdict.adopted and (earlier := work.get(_EARLIER)):
                state = State.restore(learner.direction.model.shape, earlier | {"adapter": adapter})
                state = yield from _follow(job.CATCHING_UP, course, learner, state, work.event)
                adapter = state.vector("adapter")
        except Conflict:
            bench.drop_from(0)
            raise
        if verdict.adopted:
            event = profile.adopt(work, verdict.objective, safetensors.numpy.save({"adapter": adapter}))
            verdict = replace(verdict, event=event)
            learner.wait(timeout=10)
        bench.drop_from(0)
    yield verdict


def _resumable(work: Work, profile: Profile, objective: Objective) -> bool:
    recent = profile.journal.log.last() - work.event < _STALE
    return Plan.exists(work) and (recent or training.is_finished(work, objective))


def _lay_out(
    profile: Profile, learner: Learner, reader: Reader, course: Course
) -> Generator[Retraining, None, Work]:
    journal = profile.journal
    while True:
        with journal.lock:
            ratings = _unspent(profile)
            if not learner.pending:
                state, work = learner.policy.state, journal.bench.begin(journal.log.last())
                feedback = [
                    each for each in journal.history.feedback if each.id not in journal.history.struck
                ]
                confirmations = sorted(header.id for header in journal.history.confirmed.values())
                break
        yield Retraining("Waiting for earlier feedback to be learned", 0, job.TOTAL)
        learner.wait(timeout=0.5)
    material = choose(journal.log, feedback, ratings, confirmations, reader.pause)
    if material.until:
        state = yield from _follow(
            job.GOING_BACK, course, learner, learner.saved(material.until), material.until
        )
        work[_EARLIER] = state.stored()
    shares = layout.lay_out(work, journal.log, reader, state.vector("adapter"), material)
    yield from job.staged(job.READING, shares)
    return work


def _follow(
    stage: job.Stage, course: Course, learner: Learner, state: State, last: int
) -> Generator[Retraining, None, State]:
    reached = state
    for reached in course.follow(state, last, learner.policy.memory):
        yield from job.staged(stage, [(reached.version - state.version) / max(last - state.version, 1)])
    return reached


def _unspent(profile: Profile) -> list[int]:
    journal = profile.journal
    ratings = [header.id for header in journal.unspent(journal.log.last())]
    if len(ratings) < FEWEST:
        raise Conflict(
            f"retraining needs {FEWEST} ratings, and the profile has {len(ratings) or 'none'}"
            + (" since it was last retrained" if len(ratings) < len(journal.history.ratings) else "")
        )
    return ratings
