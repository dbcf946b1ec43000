"""The open segments, and the thread that prepares their suggestions in idle time."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from itertools import islice
from threading import Event, Lock, Thread

from bipcat_server.diagnostics import log_failure
from bipcat_server.learning.learner import Learner
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.session import Session

_MOST_OPEN = 96
"""Past this the least recently used is dropped, and made again if it is asked for."""

_MOST_PREPARED = 8
"""The most recently used. Only these keep distributions ready for a deviation, which take megabytes."""


class Sessions:
    def __init__(self, priority: Priority) -> None:
        self._priority = priority
        self._lock = Lock()
        self._open: OrderedDict[tuple[Learner | None, str], tuple[Session, float]] = OrderedDict()
        """By learner, so that none outlives a replay; each with the time of its last use."""
        self._work = Event()
        self._stopped = False
        self._thread = Thread(target=self._prepare, name="preparer", daemon=True)
        self._thread.start()

    def find(self, profile: Profile, handle: str) -> Session | None:
        entry = self._open.get((profile.learner, handle))
        return entry[0] if entry else None

    def get(self, learner: Learner, handle: str, make: Callable[[], Session]) -> Session:
        key = learner, handle
        made = self._open.get(key) or (make(), 0.0)
        with self._lock:
            session = self._open.get(key, made)[0]
            self._open[key] = session, time.monotonic()
            self._open.move_to_end(key)
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
            for older, _ in islice(reversed(self._open.values()), _MOST_PREPARED, _MOST_PREPARED + 1):
                older.rest()
        return session

    def close(self, profile: Profile, handle: str | None = None) -> None:
        """One of a profile's segments, or all."""
        for session in self._remove(lambda name, each, _: each.profile is profile and handle in (None, name)):
            session.close()

    def drop_idle(self, seconds: float) -> None:
        """They are not closed, so that a call that is still at work on one ends well."""
        since = time.monotonic() - seconds
        self._remove(lambda _, __, used: used < since)

    def _remove(self, selects: Callable[[str, Session, float], bool]) -> list[Session]:
        with self._lock:
            return [
                self._open.pop(key)[0] for key, entry in list(self._open.items()) if selects(key[1], *entry)
            ]

    def wake(self) -> None:
        """There may be something to prepare."""
        self._work.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        self._thread.join()

    def _prepare(self) -> None:
        while not self._stopped:
            due = min((session.due for session in self._latest()), default=math.inf)
            if self._work.wait(due - time.monotonic() if due < math.inf else None):
                self._work.clear()
                self._each_latest(self._finish)
            else:
                self._each_latest(self._use_pause)

    def _latest(self) -> list[Session]:
        with self._lock:
            return [session for session, _ in list(self._open.values())[-_MOST_PREPARED:]]

    def _each_latest(self, work: Callable[[Session], None]) -> None:
        for session in self._latest():
            try:
                work(session)
            except Exception as error:  # the same will happen to the keystroke, which can report it
                log_failure("preparing a segment", error)

    def _use_pause(self, session: Session) -> None:
        if session.due <= time.monotonic():
            session.foresee(interrupted=lambda: self._work.is_set() or self._priority.keystrokes > 0)
            self._priority.pause()
            session.anticipate()

    def _finish(self, session: Session) -> None:
        while session.stale and not self._stopped:
            self._priority.pause()
            session.prepare(self._priority)
