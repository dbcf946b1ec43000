"""Work that the next key must wait for, though the window need not."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any

from PySide6.QtCore import QCoreApplication, QEventLoop

_FRAME_SECONDS = 0.03


class Patience:
    def __init__(self) -> None:
        self.busy = False
        """Events that are not the translator's still arrive, and must not close the job meanwhile."""

    def bear(self, steps: Iterable[object]) -> None:
        """Takes short steps, and draws the window between them. Keys and clicks count afterwards, in order."""
        was_busy, self.busy = self.busy, True
        try:
            due = time.monotonic() + _FRAME_SECONDS
            for _ in steps:
                if time.monotonic() > due:
                    QCoreApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
                    due = time.monotonic() + _FRAME_SECONDS
        finally:
            self.busy = was_busy

    def wait_for(self, future: Future[Any]) -> None:
        def looks() -> Iterator[None]:
            while wait([future], _FRAME_SECONDS).not_done:
                yield

        self.bear(looks())
