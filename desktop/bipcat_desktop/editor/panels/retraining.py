"""Retraining from the Learning panel: its progress, its verdict, and the way back."""

from PySide6.QtWidgets import QProgressBar, QWidget

from bipcat import Retraining, Verdict
from bipcat_desktop.editor.view.controls import button, column, label, named, row
from bipcat_desktop.editor.work.engine import Engine, Status
from bipcat_desktop.editor.work.worker import Task


class RetrainingBox(QWidget):
    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine
        self._task: Task | None = None
        self.start = button("Retrain", self._start_or_cancel)
        self.start.setToolTip("Learns from your ratings together, and keeps the result if it is better")
        self.undo = button("Undo retraining", self._undo)
        self.progress = named(QProgressBar(textVisible=False), "Progress of retraining")
        self.news = label(wrap=True)
        self.setLayout(column(row(self.start, self.undo, self.progress, None), self.news, gap=4))
        engine.status_changed.connect(self._refresh)
        engine.learned.connect(self._refresh)
        self._say("")

    def _start_or_cancel(self) -> None:
        if self._task:
            self._task.cancel()
            self._end("Cancelled, and nothing has changed. The next retraining goes on from here.")
        else:
            self._task = self._engine.retrain(self._advance, self._judge, self._fail)
            self._advance(Retraining("Starting", 0, 0))

    def _advance(self, news: Retraining) -> None:
        self.progress.setMaximum(news.total)
        self.progress.setValue(news.done)
        self._say(f"{news.stage}…")

    def _judge(self, verdict: Verdict) -> None:
        self._end(verdict.reason)

    def _fail(self, reason: str) -> None:
        self._end(f"Not retrained: {reason}.")

    def _end(self, news: str) -> None:
        self._task = None
        self._say(news)
        self._engine.refresh()

    def _undo(self) -> None:
        def report() -> None:
            if self._engine.info and self._engine.info.retrained != adopted:
                self._say("The retraining is undone. Your confirmations and ratings are kept.")

        adopted = self._engine.info and self._engine.info.retrained
        self.start.setFocus()
        self._engine.instruct(lambda profile: profile.undo_retraining(), report)

    def _say(self, news: str) -> None:
        self.news.setText(news)
        self.news.setVisible(bool(news))
        self._refresh()

    def _refresh(self) -> None:
        info, ready, running = self._engine.info, self._engine.status is Status.READY, self._task is not None
        # One button for both, so that the keyboard stays on it.
        self.start.setText("Cancel" if running else "Retrain")
        self.start.setAccessibleName("Cancel retraining" if running else "Retrain")
        self.start.setEnabled(ready or running)
        self.progress.setVisible(running)
        self.undo.setVisible(bool(ready and info and info.retrained) and not running)
