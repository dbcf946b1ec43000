"""Keystrokes outrank all other work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

_LONGEST_WAIT = 0.2
_TURN = 0.02
"""After waiting its longest, other work gets this many seconds, so that a busy server still learns."""


class Priority:
    def __init__(self) -> None:
        self.keystrokes = 0
        """How many are being served."""
        self._quiet = Condition()
        self._turn_ends = 0.0

    @contextmanager
    def keystroke(self) -> Iterator[None]:
        with self._quiet:
            self.keystrokes += 1
        try:
            yield
        finally:
            with self._quiet:
                self.keystrokes -= 1
                self._quiet.notify_all()

    def pause(self) -> None:
        """Other work calls this often, and waits here while a keystroke is served."""
        if self.keystrokes and time.monotonic() > self._turn_ends:
            with self._quiet:
                if not self._quiet.wait_for(lambda: not self.keystrokes, _LONGEST_WAIT):
                    self._turn_ends = time.monotonic() + _TURN
