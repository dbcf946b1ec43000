"""The open segments, and the thread that prepares their first suggestions in idle time."""

from collections import OrderedDict
from collections.abc import Callable
from threading import Event, Lock, Thread

from bipcat_server.diagnostics import log_failure
from bipcat_server.service.priority import Priority
from bipcat_server.service.profile import Profile
from bipcat_server.service.session import Session

_MOST_OPEN = 96
"""Past this the least recently used is dropped, and made again if it is asked for."""

_MOST_PREPARED = 8


class Sessions:
    def __init__(self, priority: Priority) -> None:
        self._priority = priority
        self._lock = Lock()
        self._open: OrderedDict[tuple[Profile, str], Session] = OrderedDict()
        self._work = Event()
        self._stopped = False
        self._thread = Thread(target=self._prepare, name="preparer", daemon=True)
        self._thread.start()

    def find(self, profile: Profile, handle: str) -> Session | None:
        return self._open.get((profile, handle))

    def get(self, profile: Profile, handle: str, make: Callable[[], Session]) -> Session:
        made = self.find(profile, handle) or make()
        with self._lock:
            session = self._open.setdefault((profile, handle), made)
            self._open.move_to_end((profile, handle))
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
        return session

    def close(self, profile: Profile, handle: str | None = None) -> None:
        """One of a profile's segments, or all."""
        with self._lock:
            closed = [
                self._open.pop(key)
                for key in list(self._open)
                if key[0] is profile and handle in (None, key[1])
            ]
        for session in closed:
            session.close()

    def wake(self) -> None:
        """There may be something to prepare."""
        self._work.set()

    def stop(self) -> None:
        self._stopped = True
        self.wake()
        self._thread.join()

    def _prepare(self) -> None:
        while self._work.wait() and not self._stopped:
            self._work.clear()
            with self._lock:
                latest = list(self._open.values())[-_MOST_PREPARED:]
            for session in latest:
                try:
                    self._finish(session)
                except Exception as error:  # the same will happen to the keystroke, which can report it
                    log_failure("preparing a segment", error)

    def _finish(self, session: Session) -> None:
        while session.stale and not self._stopped:
            self._priority.pause()
            session.prepare(self._priority)
