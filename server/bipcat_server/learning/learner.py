"""Keeps what a profile has learned in step with its log.

Recovery after a crash, taking back, rollback, forgetting and replay are all the same here: go back to the last
checkpoint that the log still supports, and run over the log from there.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import inf
from threading import Condition, Thread
from typing import TYPE_CHECKING

from bipcat import BipcatError
from bipcat_server.diagnostics import log_failure
from bipcat_server.learning.memory import Memory
from bipcat_server.learning.policy import Learned
from bipcat_server.learning.state import State, fits
from bipcat_server.models.model import Direction
from bipcat_server.store.checkpoints import Checkpoints
from bipcat_server.store.events import Confirmation, Event
from bipcat_server.store.history import Header
from bipcat_server.store.journal import Journal

if TYPE_CHECKING:
    from bipcat_server.learning.course import Course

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
        self._course: Course | None = None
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

    def saved(self, until: float = inf) -> State:
        """The last checkpoint that the log supports, up to an event."""
        with self._progress:
            shape, past = self.direction.model.shape, self._journal.history.fingerprint
            arrays = self._checkpoints.latest(past, partial(fits, shape), until)
        return State.restore(shape, arrays) if arrays else State(shape)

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
        self._unsaved = 0
        return self.saved()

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
                number = self._journal.next_lesson(policy.state.version)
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
        from bipcat_server.learning.course import Course  # with PyTorch, which is slow to import

        report = partial(self._report, passing=False)
        self._course = self._course or Course(self.direction, self._journal, self._pause, report)
        return self._course.learn(policy.state, number, policy.memory)
