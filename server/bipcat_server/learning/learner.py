"""Keeps what a profile has learned in step with its log.

Recovery after a crash, taking back, rollback, forgetting and replay are all the same here: go back to the last
checkpoint that the log still supports, and run over the log from there.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from threading import Condition, Thread
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from bipcat import BipcatError
from bipcat_server.diagnostics import log_failure
from bipcat_server.learning import familiarity
from bipcat_server.learning.habits import Habits
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.policy import Learned
from bipcat_server.learning.state import State
from bipcat_server.models.model import Direction
from bipcat_server.store.checkpoints import Arrays, Checkpoints
from bipcat_server.store.events import Adoption, Confirmation, Event, Feedback, Rating
from bipcat_server.store.history import Header
from bipcat_server.store.journal import Journal

if TYPE_CHECKING:
    from bipcat_server.learning.updates import Updates

_CHECKPOINT_EVERY = 32
_STOPPED = "learning stopped"


class Learner:
    """Updates run on a thread of its own, in log order. It shares the journal's lock."""

    def __init__(
        self,
        direction: Direction,
        journal: Journal,
        pause: Callable[[], None] = lambda: None,
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        """`pause` holds learning back while keystrokes are served; `changed` is told of each new state."""
        self.direction = direction
        self.problem = ""
        """The last thing that went wrong, in words for the translator."""
        self._journal = journal
        self._pause, self._changed = pause, changed
        self._progress = Condition(journal.lock)
        self._thread: Thread | None = None
        self._updates: Updates | None = None
        self._closed = self._ended = False
        self._unsaved = 0
        self._passing = False
        self.policy: Learned
        self.reload()

    @property
    def pending(self) -> int:
        with self._progress:
            return self._journal.history.pending(self.policy.state.version)

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def reload(self) -> None:
        """Makes the memory and the state anew, after the log's past has changed."""
        with self._progress:
            history, memory, confirmed = self._journal.history, Memory(self.direction), 0
            wanted = {header.id for header in history.feedback if header.kind == "confirmation"}
            for entry in self._journal.log.entries(only=wanted):
                if isinstance(entry.event, Confirmation):
                    memory.add(confirmed := entry.id, entry.event)
            for old in history.replaced_by:
                self._retire(memory, old)
            self._publish(Learned(self._restored(), memory, confirmed))

    def follow(self, header: Header, event: Event, replaced: int | None) -> None:
        """Takes in an event that has just been logged, and that may take an earlier one's place."""
        with self._progress:
            policy = self.policy
            if isinstance(event, Confirmation):
                policy.memory.add(header.id, event)
                policy = replace(policy, confirmed=header.id)
                if replaced:
                    self._retire(policy.memory, replaced)
            if replaced in self._journal.history.struck:
                # Even unlearned so far, it may be in the step under way, which a new state object discards.
                learned = replaced <= policy.state.version
                policy = replace(policy, state=self._restored() if learned else replace(policy.state))
            self._publish(policy)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether all was learned in time."""
        with self._progress:
            self._progress.wait_for(lambda: self._thread is None, timeout)
            if self._thread is None and self.pending:
                raise BipcatError(self.problem or "the profile was closed before it had learned everything")
            return self._thread is None

    def save(self) -> None:
        with self._progress:
            state = self.policy.state
            if self._unsaved and not self._ended:
                try:
                    self._checkpoints.save(
                        state.version, state.stored(), self._journal.history.fingerprint(state.version)
                    )
                    self._unsaved = 0
                    self._recovered()
                except OSError as error:  # the log is safe, so this only costs relearning
                    self._report(f"a checkpoint could not be saved: {error.strerror}", passing=True)

    def close(self, save: bool = True) -> None:
        with self._progress:
            self._closed = True
            self._progress.wait_for(lambda: self._thread is None)
            if save:
                self.save()
            self._ended = True  # its checkpoints are now its successor's

    @property
    def _checkpoints(self) -> Checkpoints:
        return self._journal.checkpoints

    def _retire(self, memory: Memory, old: int) -> None:
        history = self._journal.history
        memory.retire(old, old if old in history.struck else history.replaced_by[old])

    def _restored(self) -> State:
        shape, arrays = (
            self.direction.model.shape,
            self._checkpoints.latest(self._journal.history.fingerprint, self._fits),
        )
        self._unsaved = 0
        return State.restore(shape, arrays) if arrays else State(shape)

    def _fits(self, version: int, arrays: Arrays) -> bool:
        """A seal shows that a checkpoint is whole, but one that was imported may hold anything."""
        fresh = State(self.direction.model.shape)
        vectors = {name: fresh.vector(name) for name in {"adapter", "critic", "gate"} & arrays.keys()}
        for name, array in arrays.items():
            like = (
                vectors[name.partition(".")[0]]
                if name in vectors or name.endswith((".squares", ".means", ".unproven"))
                else None
            )
            like = np.array(Habits()) if name == "habits" else like
            if like is not None and (array.shape, array.dtype) != (like.shape, like.dtype):
                return False
        if (seen := arrays.get("seen")) is not None and not (
            seen.dtype == np.uint8
            and seen.size
            and all(arrays[f"seen{end}"].ndim == 1 for end in ("", "_shares", "_last"))
        ):
            return False
        return arrays["version"][0] == version and all(np.isfinite(array).all() for array in arrays.values())

    def _report(self, problem: str, passing: bool) -> None:
        self.problem, self._passing = problem, passing

    def _recovered(self) -> None:
        if self._passing:
            self._report("", passing=False)

    def _publish(self, policy: Learned) -> None:
        self.policy = policy
        self._changed()
        if self._thread is None and self.pending and not self._closed:
            if self.problem.startswith(_STOPPED):
                self._recovered()
            self._thread = Thread(target=self._run, name="learner", daemon=True)
            self._thread.start()

    def _run(self) -> None:
        while True:
            with self._progress:
                policy = self.policy
                number = self._next_lesson(policy.state)
                if number is None or self._closed:
                    return self._stop()
            try:
                state = self._learn(policy, number)
            except Exception as error:  # such as too little memory: new feedback tries again
                log_failure("learning", error)
                with self._progress:
                    if self.policy.state is not policy.state:
                        continue
                    cause = type(error).__name__
                    self._report(f"{_STOPPED} at event {number} with {cause}; no feedback is lost", True)
                    return self._stop()
            with self._progress:
                if self.policy.state is policy.state:
                    self._publish(replace(self.policy, state=state))
                    self._unsaved += 1
                    if self._unsaved % _CHECKPOINT_EVERY == 0:
                        self.save()

    def _stop(self) -> None:
        self._thread = None
        self._progress.notify_all()

    def _learn(self, policy: Learned, number: int) -> State:
        from bipcat_server.learning.updates import Updates  # with PyTorch, which is slow to import
        from bipcat_server.learning.vectors import NotFinite

        self._updates = self._updates or Updates(self.direction, self._pause)
        event = self._journal.log.event(number)
        try:
            if isinstance(event, Adoption):
                return self._adopt(policy, number, event)
            if isinstance(event, Feedback):
                earlier = self._earlier(event)
                return self._updates.learn(policy.state, number, event, policy.memory, earlier)
        except NotFinite:
            self._report(f"the update for event {number} was not finite, and was left out", passing=False)
            logging.warning(self.problem)
        except (LookupError, ValueError, SafetensorError) as error:
            # It would fail at every try, and hold up all later events.
            self._report(f"event {number} does not fit the model, and was left out", passing=False)
            log_failure("learning", error)
        return replace(policy.state, version=number)

    def _next_lesson(self, state: State) -> int | None:
        with self._progress:
            return self._journal.history.next_lesson(state.version)

    def _earlier(self, event: Feedback) -> Rating | None:
        if isinstance(event, Rating) and event.follows in self._journal.history.ratings:
            earlier = self._journal.log.event(event.follows)
            return earlier if isinstance(earlier, Rating) else None
        return None

    def _adopt(self, policy: Learned, number: int, adoption: Adoption) -> State:
        """The retrained adapter takes over, and then learns the feedback that came while it was being made."""
        state = policy.state
        if adoption.model != self.direction.model.info.revision:
            self._report("a retraining was left out, as it was for another base model", passing=False)
            return replace(state, version=number)
        adapter = safetensors.numpy.load(self._journal.log.adapter(number))["adapter"]
        if not self._fits(number, {"adapter": adapter, "version": np.array([number])}):
            raise ValueError(number)
        retrained = State(state.shape, adoption.event, state.arrays | {"adapter": adapter})
        while (lesson := self._next_lesson(retrained) or number) < number:
            retrained = self._learn(replace(policy, state=retrained), lesson)
        with self._progress:
            unseen = {header.id for header in self._journal.unspent(adoption.event) if not header.online}
        ratings = (entry.event for entry in self._journal.log.entries(last=adoption.event, only=unseen))
        seen = familiarity.having_seen(
            state.arrays, (each.source.text for each in ratings if isinstance(each, Rating))
        )
        return State(state.shape, number, state.arrays | seen | {"adapter": retrained.arrays["adapter"]})
