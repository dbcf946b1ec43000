"""A thread for calls that block, so that the window never makes one."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from bipcat import BipcatError
from bipcat.command import describe


class _Mailbox(QObject):
    """Runs calls on the window's thread. It outlives every worker, so a late answer has somewhere to go."""

    posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.posted.connect(self._run, Qt.ConnectionType.QueuedConnection)

    def _run(self, call: Callable[[], object]) -> None:
        call()


_mailbox = cache(_Mailbox)


def when_done(future: Future[Any], call: Callable[[], object]) -> None:
    """Has the window's thread make a call once the future has its result, or has failed."""
    mailbox = _mailbox()
    future.add_done_callback(lambda _: mailbox.posted.emit(call))


@dataclass
class Task:
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[str], object] | None
    cancelled: bool = False

    def cancel(self) -> None:
        """Nothing more is heard of the task. If it yields results, it ends at the next one."""
        self.cancelled = True


class Worker:
    """Runs tasks in order. Their results, or each thing that they yield, reach the window's thread."""

    def __init__(self, name: str) -> None:
        self._mailbox = _mailbox()
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._latest: dict[str, Task] = {}
        self._silent = False
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    def submit(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], object] | None = None,
        failed: Callable[[str], object] | None = None,
        *,
        topic: str = "",
    ) -> Task:
        return self.start(Task(work, done, failed), topic)

    def start(self, task: Task, topic: str) -> Task:
        """A task with a topic cancels the last one on that topic."""
        if topic:
            self.cancel(topic)
            self._latest[topic] = task
        self._tasks.put(task)
        return task

    def cancel(self, topic: str) -> None:
        if task := self._latest.pop(topic, None):
            task.cancel()

    def post(self, call: Callable[..., object], *arguments: object) -> None:
        """From a task: has the window's thread make a call."""
        if not self._silent:
            self._mailbox.posted.emit(lambda: self._silent or call(*arguments))

    def stop(self) -> None:
        """Cancels the tasks that have a topic; the others still run. No more is heard of any."""
        self._silent = True
        for topic in list(self._latest):
            self.cancel(topic)
        self._tasks.put(None)

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _serve(self) -> None:
        while task := self._tasks.get():
            try:
                if not task.cancelled:
                    self._run(task)
            except (BipcatError, OSError) as error:
                self._tell(task, task.failed, describe(error))
            except Exception as error:  # a bug: it is raised where it will be seen, and later tasks still run
                self.post(partial(_raise, error))
            del task  # or all that it refers to would be kept until the next one comes

    def _run(self, task: Task) -> None:
        result = task.work()
        if not isinstance(result, Generator):
            self._tell(task, task.done, result)
            return
        with closing(result):
            for item in result:
                if task.cancelled:
                    return
                self._tell(task, task.done, item)

    def _tell(self, task: Task, listener: Callable[[Any], object] | None, news: object) -> None:
        if listener:
            self.post(lambda: task.cancelled or listener(news))


def _raise(error: Exception) -> None:
    raise error
