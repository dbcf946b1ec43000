"""The log as a course of lessons: what each event does to a state. One thread at a time follows a course."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from bipcat_server.diagnostics import log_failure
from bipcat_server.learning import familiarity
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.state import State, fits
from bipcat_server.learning.updates import Updates
from bipcat_server.learning.vectors import NotFinite
from bipcat_server.models.model import Direction
from bipcat_server.store.events import Adoption, Feedback, Rating
from bipcat_server.store.journal import Journal


class Course:
    def __init__(
        self,
        direction: Direction,
        journal: Journal,
        pause: Callable[[], None],
        report: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`report` is told of each event that is left out, in words for the translator."""
        self._revision, self._updates = direction.model.info.revision, Updates(direction, pause)
        self._journal, self._report = journal, report

    def learn(self, state: State, number: int, memory: Memory) -> State:
        event = self._journal.log.event(number)
        try:
            if isinstance(event, Adoption):
                return self._adopt(state, number, event, memory)
            if isinstance(event, Feedback):
                return self._updates.learn(state, number, event, memory, self._earlier(event))
        except NotFinite:
            self._report(problem := f"the update for event {number} was not finite, and was left out")
            logging.warning(problem)
        except (LookupError, ValueError, SafetensorError) as error:
            # It would fail at every try, and hold up all later events.
            self._report(f"event {number} does not fit the model, and was left out")
            log_failure("learning", error)
        return replace(state, version=number)

    def follow(self, state: State, last: int, memory: Memory) -> Iterator[State]:
        """This state, and then that after each lesson up to an event."""
        yield state
        while (lesson := self._journal.next_lesson(state.version)) and lesson <= last:
            yield (state := self.learn(state, lesson, memory))

    def _earlier(self, event: Feedback) -> Rating | None:
        if isinstance(event, Rating) and event.follows in self._journal.history.ratings:
            earlier = self._journal.log.event(event.follows)
            return earlier if isinstance(earlier, Rating) else None
        return None

    def _adopt(self, state: State, number: int, adoption: Adoption, memory: Memory) -> State:
        """The retrained adapter takes over, and then learns the feedback that came while it was being made."""
        if adoption.model != self._revision:
            self._report("a retraining was left out, as it was for another base model")
            return replace(state, version=number)
        adapter = safetensors.numpy.load(self._journal.log.adapter(number))["adapter"]
        if not fits(state.shape, number, {"adapter": adapter, "version": np.array([number])}):
            raise ValueError(number)
        retrained = State(state.shape, adoption.event, state.arrays | {"adapter": adapter})
        for reached in self.follow(retrained, number - 1, memory):
            adapter = reached.arrays["adapter"]
        with self._journal.lock:
            unseen = {header.id for header in self._journal.unspent(adoption.event) if not header.online}
        ratings = (entry.event for entry in self._journal.log.entries(last=adoption.event, only=unseen))
        seen = familiarity.having_seen(
            state.arrays, (each.source.text for each in ratings if isinstance(each, Rating))
        )
        return State(state.shape, number, state.arrays | seen | {"adapter": adapter})
