"""The actor-critic step on one rating, Eq. 3 of BIP-NMT, for each of the three learners."""

from collections.abc import Iterator, Sequence
from math import exp, log
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from bipcat_server.learning import credit, critic, objectives
from bipcat_server.learning.credit import Earlier, Preference, Rated
from bipcat_server.learning.habits import Habits
from bipcat_server.learning.reading import Reader
from bipcat_server.learning.state import UNPROVEN, State, adapter_layout, weaken
from bipcat_server.learning.vectors import Vector
from bipcat_server.models.vocabulary import Tokens
from bipcat_server.store.checkpoints import Arrays
from bipcat_server.store.events import Rating

_CRITIC_RATE = 1e-3
_ANCHOR = 0.02
_DILUTION = 0.4
"""A rating of n tokens says less about each, so its gradient is divided by this power of n."""

_SETTLING, _SETTLED = 2000, 0.25
"""The rate falls with the root of the steps taken, to a quarter, as noise comes to outweigh news."""

_FADING = 1e-4
"""The share of the adapter that a full step takes away, so that noise does not add up over the years."""

_IGNORED = 0.05
"""With less trust than this, no step is taken."""

_SURE = log(0.97)
"""A token that was this likely has next to no gradient, so the vocabulary is not scored for it."""

_TAKEN_ADVANTAGE = _PREFERRED_ADVANTAGE = 0.5
_PAPER_BETAS, _PAPER_NORM = (0.9, 0.999), 5
_PAPER_SHARE = 0.1
"""Of the profile's rate, which by default gives the paper's 1e-5. Unanchored, the whole of it ruins the model."""


class _Lesson(NamedTuple):
    source: Tokens
    target: Tokens
    credited: Sequence[int]
    """The places of the tokens that get the credit, and from which the critic should have expected it."""
    moved: Sequence[int]
    """Those of them that the actor is scored on."""
    taken: Sequence[int] = ()
    """Those that the translator wrote in place of rejected words."""
    verdict: float | None = None
    """How surely the moved tokens are right or, below 0, wrong. With none, the critic is the measure."""


def learn(reader: Reader, state: State, rating: Rating, earlier: Rating | None) -> Arrays:
    """The arrays of the state that a rating changes."""
    if rating.settings.learner == "default":
        return on_trial(state, _default(reader, state, rating, earlier))
    return _published(reader, state, rating)


def _published(reader: Reader, state: State, rating: Rating) -> Arrays:
    """The reward goes to every token of the partial translation, or of the whole one in the baseline."""
    lessons = []
    for source, given, judged in _parts(reader, rating):
        places = range(max(len(given) - rating.kept_tokens, 0), len(given + judged))
        lessons.append(_Lesson(source, given + judged, places, places))
    habits = state.habits.after(_confidence(rating), rating.reward, rating.reward)
    actor, judge, error = _backward(reader, state, rating, lessons, rating.reward, usual=0.5, anchor=0)
    for vector in (actor, judge):
        torch.nn.utils.clip_grad_norm_(vector.flat, _PAPER_NORM)
    return (
        actor.stepped(_PAPER_SHARE * rating.settings.rating_rate, reader.scales, ".published", _PAPER_BETAS)
        | judge.stepped(_CRITIC_RATE, None, ".published", _PAPER_BETAS)
        | {"habits": np.array(habits.with_error(error))}
    )


def _default(reader: Reader, state: State, rating: Rating, earlier: Rating | None) -> Arrays:
    """The new tokens get what they added, against this rater's usual; the step is as large as the trust."""
    parts = _parts(reader, rating)
    before = Earlier(_parts(reader, earlier), earlier.reward) if earlier else None
    places, worth = credit.new_tokens(parts, rating.reward, rating.kept_tokens, rating.kept_reward, before)
    lessons = [
        _Lesson(part.source, part.given + part.judged, new, sorted(set(new).difference(sure)))
        for part, new, sure in zip(parts, places, _sure(rating, parts), strict=True)
    ]
    if before and earlier and not earlier.temperature and earlier.reward < earlier.settings.mu:
        lessons = [
            lesson._replace(taken=credit.taken_instead(part, before))
            for lesson, part in zip(lessons, parts, strict=True)
        ]
    if len(parts) == 1 and len(places[0]) <= credit.FEW and not lessons[0].taken:
        better = before and credit.preference(parts[0], rating.reward, rating.kept_tokens, before)
        lessons = [_with_verdict(lessons[0], worth - state.habits.credit, better)]
    habits = state.habits.after(_confidence(rating), rating.reward, worth)
    lessons = [lesson for lesson in lessons if (lesson.moved or lesson.taken) and lesson.verdict != 0]
    if not lessons or habits.trust < _IGNORED:
        return {"habits": np.array(habits)}
    actor, judge, error = _backward(reader, state, rating, lessons, worth, state.habits.credit, _ANCHOR)
    if actor.flat.grad is not None:
        actor.flat.grad *= sum(len(part.judged) for part in parts) ** -_DILUTION
    steps = int(state.arrays.get("adapter.ratings.steps", [0])[0])
    share = habits.trust * max((1 + steps / _SETTLING) ** -0.5, _SETTLED)
    changed = actor.stepped(share * rating.settings.rating_rate, reader.scales, ".ratings")
    if changed:
        weaken(changed["adapter"], state.shape, 1 - share * _FADING)
    return changed | judge.stepped(_CRITIC_RATE) | {"habits": np.array(habits.with_error(error))}


def on_trial(state: State, changed: Arrays) -> Arrays:
    """A careless rater shows only in time. So steps are summed until trust is full, and undone if it is lost."""
    habits, unproven = Habits(*changed["habits"].tolist()), state.arrays.get(UNPROVEN)
    if habits.proven or habits.trust < _IGNORED:
        if unproven is None or not unproven.any():
            return changed
        undone = {} if habits.proven else {"adapter": state.vector("adapter") - unproven}
        return changed | undone | {UNPROVEN: np.zeros_like(unproven)}
    if "adapter" not in changed:
        return changed
    step = changed["adapter"] - state.vector("adapter")
    return changed | {UNPROVEN: step if unproven is None else step + unproven}


def _with_verdict(lesson: _Lesson, above_usual: float, better: Preference | None) -> _Lesson:
    """A critic soon expects an error that the model always makes, so a few tokens are judged without it."""
    if not better:
        return lesson._replace(
            moved=lesson.moved if above_usual > 0 else lesson.credited, verdict=above_usual
        )
    target, verdict = better.part.given + better.part.judged, _PREFERRED_ADVANTAGE * better.margin
    if target == lesson.target:
        return lesson._replace(verdict=verdict)
    return _Lesson(lesson.source, target, (), better.places, verdict=verdict)


def _backward(
    reader: Reader,
    state: State,
    rating: Rating,
    lessons: Sequence[_Lesson],
    worth: float,
    usual: float,
    anchor: float,
) -> tuple[Vector, Vector, float]:
    """Actor and critic with their gradients, and the critic's squared error."""
    shape, device, vocabulary = state.shape, reader.network.device, reader.vocabulary
    actor = Vector(state, "adapter", adapter_layout(shape), device)
    judge = Vector(state, "critic", critic.layout(shape), device)
    errors = []
    for source, target, credited, moved, taken, verdict in lessons:
        if not target:
            continue
        states, _ = reader.read(actor.parts, source, target)
        expected = usual + critic.values(shape, judge.parts, source, reader.inputs(target), states)
        advantages = (worth - expected).detach()
        advantages[list(taken)] = _TAKEN_ADVANTAGE
        loss = states.new_zeros(())
        if credited:
            loss = objectives.critic_loss(expected[list(credited)], worth)
            errors.append(loss.item())
        labels = np.array(vocabulary.readable(target))
        rows = np.array(
            [place for place in (*taken, *moved) if labels[place] != vocabulary.unknown], np.int64
        )
        if len(rows):
            log_probabilities = reader.log_probabilities(states[rows])
            chosen = log_probabilities[np.arange(len(rows)), labels[rows]]
            if verdict is None:
                loss = loss + objectives.actor_loss(chosen, advantages[rows], greedy=not rating.temperature)
            else:
                loss = loss + objectives.verdict_loss(chosen, verdict)
            if anchor:
                loss = loss + anchor * objectives.anchor(
                    log_probabilities, reader.frozen(source, target, rows)
                )
        if loss.requires_grad:
            torch.autograd.backward(loss)
    return actor, judge, fmean(errors or [state.critic_error])


def _parts(reader: Reader, rating: Rating) -> list[Rated]:
    parts = (Rated(*reader.tokens(trace, rating.model)) for trace in rating.traces)
    return [part if part.judged else Rated(part.source, (), ()) for part in parts]


def _sure(rating: Rating, parts: Sequence[Rated]) -> Iterator[list[int]]:
    for trace, part in zip(rating.traces, parts, strict=True):
        logged = trace.log_probabilities if part.judged == trace.judged else ()
        yield [place for place, value in enumerate(logged, len(part.given)) if value > _SURE]


def _confidence(rating: Rating) -> float:
    return fmean(
        [exp(min(value, 0)) for trace in rating.traces for value in trace.log_probabilities] or [0.0]
    )
