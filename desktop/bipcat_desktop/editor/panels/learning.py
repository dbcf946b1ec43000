"""What the model is, what it saves, what it has learned, and the switches for that."""

from collections.abc import Iterator

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QShowEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QScrollArea, QWidget

from bipcat import Feedback, Profile, Settings
from bipcat_desktop.assist.forgetting import forget
from bipcat_desktop.editor.panels.cards import Card, Cards
from bipcat_desktop.editor.panels.retraining import RetrainingBox
from bipcat_desktop.editor.view.controls import button, column, label, named, row
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.theme import colours
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.editor.work.engine import Engine, Status
from bipcat_desktop.headless.opening import counted

_USUAL = Settings().prompts_per_segment
_ASKING = {
    "Never ask": 0.0,
    "Ask rarely": _USUAL / 10,
    "Ask sometimes": _USUAL / 3,
    "Ask often": _USUAL,
    "Ask very often": 2 * _USUAL,
}
"""Ratings asked for in a segment."""
_DISTRUSTED = 0.2
"""A new profile's trust is a half, and a careful rater's first ratings can take it somewhat lower."""
_FEEDBACK_LISTED = 30
_SEGMENTS_AVERAGED = 10
_POINTS = 200


def share_saved(efforts: list[tuple[int, int]]) -> float:
    """From each segment's keystrokes and length. It is negative if typing it all would have been less work."""
    return 1 - sum(keys for keys, _ in efforts) / sum(length for _, length in efforts)


class SavingsPlot(QWidget):
    """Keystrokes saved in this sitting, as a moving average over confirmed segments."""

    def __init__(self) -> None:
        super().__init__()
        self.efforts: list[tuple[int, int]] = []
        self.setAccessibleName("Keystrokes saved")
        self.setFixedHeight(64)

    def paintEvent(self, event: QPaintEvent) -> None:
        tones, box = colours(), QRectF(self.rect()).adjusted(40, 8, -6, -8)
        ends = range(1, len(self.efforts) + 1)[-_POINTS:]
        shares = [max(share_saved(self.efforts[max(end - _SEGMENTS_AVERAGED, 0) : end]), 0) for end in ends]
        pitch = box.width() / max(len(shares) - 1, _SEGMENTS_AVERAGED)
        points = [
            QPointF(box.left() + n * pitch, box.bottom() - y * box.height()) for n, y in enumerate(shares)
        ]
        with QPainter(self) as painter:
            for caption, y in (("100%", box.top()), ("50%", box.center().y()), ("0", box.bottom())):
                painter.fillRect(QRectF(box.left(), y, box.width(), 1), QColor(tones.line))
                painter.setPen(QColor(tones.grey))
                flags = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                painter.drawText(QRectF(-4, y - 10, 40, 20), flags, caption)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(tones.accent), 2))
            painter.setBrush(QColor(tones.accent))
            if points:
                painter.drawPolyline(points)
                painter.drawEllipse(points[-1], 2, 2)


class LearningPanel(QWidget):
    def __init__(self, grid: Grid, engine: Engine, aids: Aids) -> None:
        super().__init__()
        self._grid, self._engine, self._aids = grid, engine, aids
        self._keystrokes: dict[str, int] = {}
        self._feedback: list[Feedback] = []
        self.about, self.savings = label("", wrap=True), label("", "heading")
        self.plot = SavingsPlot()
        self.pause = named(QCheckBox("Pause learning"), "Pause learning")
        self.asking = named(QComboBox(), "How often to ask for a rating")
        self.asking.addItems(list(_ASKING))
        self.distrust = label(
            "Recent ratings seem unrelated to how good the suggestions were, so they count for little. "
            "Careful ratings, low and high, win their weight back.",
            "warning",
            wrap=True,
        )
        self.distrust.hide()
        self.retraining = RetrainingBox(engine)
        self.list = Cards("Learned lately", grid.right_to_left)
        self.forget = button("Forget", self._forget)
        inside = QWidget()
        inside.setLayout(
            column(
                self.about,
                self.distrust,
                row(self.pause, None, self.asking),
                self.retraining,
                self.savings,
                self.plot,
                row(label("Learned lately", "heading"), None, self.forget),
                self.list,
                margins=(8, 8),
            )
        )
        # On a laptop, a verdict and a warning together are more than the panel has room for.
        area = QScrollArea(widgetResizable=True)
        area.setFrameShape(QScrollArea.Shape.NoFrame)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setWidget(inside)
        self.setLayout(column(area))
        self.pause.clicked.connect(lambda paused: self._configure(paused=paused))
        self.asking.textActivated.connect(lambda text: self._configure(prompts_per_segment=_ASKING[text]))
        self.list.currentRowChanged.connect(lambda place: self.forget.setEnabled(place >= 0))
        grid.activated_segment.connect(self._start_counting)
        grid.typed.connect(self._count_key)
        grid.job.confirmed.connect(self._record)
        engine.status_changed.connect(self._refresh)
        engine.learned.connect(self._refresh)
        self._show_savings()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _configure(self, **settings: object) -> None:
        self._engine.instruct(lambda profile: profile.configure(**settings))

    def _start_counting(self) -> None:
        """Only from nothing or a machine draft: text that was typed elsewhere is no saving of ours."""
        if (index := self._grid.index) >= 0:
            segment = self._grid.job.segments[index]
            if segment.machine or not self._grid.target.content:
                self._keystrokes.setdefault(segment.id, 0)

    def _count_key(self) -> None:
        if (name := self._grid.job.segments[self._grid.index].id) in self._keystrokes:
            self._keystrokes[name] += 1

    def _record(self, index: int) -> None:
        segment = self._grid.job.segments[index]
        if (keys := self._keystrokes.pop(segment.id, None)) is not None:
            self.plot.efforts.append((keys, len(segment.target)))
            self._show_savings()

    def _show_savings(self) -> None:
        efforts = self.plot.efforts
        figure = f": {share_saved(efforts):.0%} in {counted(len(efforts), 'segment')}" if efforts else ""
        self.savings.setText(f"Keystrokes saved{figure}")
        self.plot.update()

    def _refresh(self) -> None:
        info, ready = self._engine.info, self._engine.status is Status.READY
        for control in (self.pause, self.asking):
            control.setEnabled(ready)
        if not (info and ready):
            self.about.setText(self._engine.reason or self._engine.status.value)
            self.forget.setEnabled(False)
            return
        lines = (
            "No client: what is learned lasts until the job is closed"
            if info.scratch
            else f"Client: {info.name}",
            f"Model: {info.model.name} ({info.model.licence or 'licence not stated'})",
            f"{counted(info.confirmations, 'confirmation')} and {counted(info.ratings, 'rating')}",
            "Ratings are only logged, for retraining" * info.settings.log_only,
            info.notice,
        )
        self.about.setText("\n".join(filter(None, lines)))
        self.distrust.setVisible(info.trust < _DISTRUSTED)
        self.pause.setChecked(info.settings.paused)
        rate = info.settings.prompts_per_segment
        self.asking.setCurrentText(min(_ASKING, key=lambda text: abs(_ASKING[text] - rate)))
        if self.isVisible():
            self._engine.consult("feedback", self._fetch, self._list)

    def _fetch(self, profile: Profile) -> Iterator[list[Feedback]]:
        yield profile.feedback(_FEEDBACK_LISTED)

    def _list(self, feedback: list[Feedback]) -> None:
        if feedback == self._feedback and feedback:
            return
        self._feedback = feedback
        cards = [
            Card(
                "Confirmed" if item.reward is None else f"Rated {round(5 * item.reward)}/5",
                f"{item.time.astimezone():%d %b, %H:%M} · {item.document_id.rpartition('#')[0]}",
                item.source,
                item.target,
            )
            for item in feedback
        ]
        self.list.show_cards(cards, "Nothing yet. Confirm a segment or rate a suggestion.")
        self.forget.setEnabled(False)

    def _forget(self) -> None:
        if (place := self.list.currentRow()) >= 0:
            event = self._feedback[place].event
            self.list.setFocus()
            self._engine.instruct(
                lambda profile: forget(profile, profile.feedback(), event=event), self._aids.reload_confirmed
            )
