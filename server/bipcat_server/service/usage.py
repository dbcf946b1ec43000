"""Whether something is in use, and for how long it has not been."""

import time
from threading import Lock


class Usage:
    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._last = time.monotonic()
        self._ended = False

    def enter(self) -> bool:
        """False if it has ended."""
        with self._lock:
            self._users += not self._ended
            return not self._ended

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            self._last = time.monotonic()

    def end_if_idle(self, seconds: float) -> bool:
        """Once this is true, nobody is inside and nobody gets in."""
        with self._lock:
            self._ended |= not self._users and time.monotonic() - self._last > seconds
            return self._ended
