"""One open job on the screen: the grid, its bars and its panels, wired together."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QKeyEvent
from PySide6.QtWidgets import QApplication, QFrame, QSplitter, QStatusBar, QTabWidget, QToolButton, QWidget

from bipcat import Download
from bipcat_desktop.assist import Resources
from bipcat_desktop.editor.batch import Pretranslation, WordCounts
from bipcat_desktop.editor.completion import Completion, Way
from bipcat_desktop.editor.editing import Editing
from bipcat_desktop.editor.keys import Keymap
from bipcat_desktop.editor.panels.cards import Cards
from bipcat_desktop.editor.panels.checks import ChecksPanel
from bipcat_desktop.editor.panels.glossary import GlossaryPanel
from bipcat_desktop.editor.panels.learning import LearningPanel
from bipcat_desktop.editor.panels.memory import ConcordancePanel, MatchesPanel
from bipcat_desktop.editor.search import Filter, FindBar
from bipcat_desktop.editor.view.controls import Banner, Commands, Widget, column, label, named, row
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.work import preferences
from bipcat_desktop.editor.work.aids import Aids
from bipcat_desktop.editor.work.engine import Engine, Status
from bipcat_desktop.editor.work.job import Job, is_open
from bipcat_desktop.editor.work.link import Client
from bipcat_desktop.headless.opening import counted

_MESSAGE_MILLISECONDS = 8000
_WAYS = {
    Way.COMPLETE: "Grey text completes what you type",
    Way.GUIDED: "You only rate, and the model builds the translation",
    Way.POST_EDIT: "Each empty target is filled with a draft",
}


class Workspace(QWidget):
    def __init__(self, job: Job, client: Client, keymap: Keymap) -> None:
        source, target = client.languages
        assert source and target
        # What can fail comes first, so that a failure leaves nothing running.
        resources = Resources(client.profile, source, target)
        engine = Engine(client)
        super().__init__()
        restored = job.change(job.recovered)
        self.job, self.engine, self.languages = job, engine, (source, target)
        self.aids = Aids(job, resources, engine, self.languages)
        self.grid = grid = Grid(job, self.languages, keymap)
        # Qt then ends them on this thread. The garbage collector could do so on any, which can deadlock.
        for part in (job, self.engine, self.aids, grid.rows, grid.painter):
            part.setParent(self)
        self.completion = Completion(grid, engine, resources.glossary.terms_in)
        self.editing = Editing(grid, self.tell)
        self.filter, self.find_bar = Filter(grid, self.aids.lookups), FindBar(grid, self.tell)
        self.notice, self.model_notice = Banner(), Banner()
        self.pretranslation = Pretranslation(job, engine, self.aids)
        self.matches = MatchesPanel(grid, self.aids, self.editing, keymap, self.tell)
        self.concordance = ConcordancePanel(grid, self.aids)
        self.glossary = GlossaryPanel(grid, self.aids, self.tell)
        self.checks = ChecksPanel(grid, self.aids, self.tell)
        self.learning = LearningPanel(grid, engine, self.aids)
        self.status, self.progress, self._model = (
            QStatusBar(sizeGripEnabled=False),
            label(),
            label("", "muted"),
        )
        self._lay_out()
        self._wire()
        self.completion.set_way(Way[preferences.get("way", Way.COMPLETE.name)])
        if job.segments:
            grid.activate(next((index for index, segment in enumerate(job.segments) if is_open(segment)), 0))
        news = [
            "" if job.segments else "This file has nothing to translate.",
            f"Restored unsaved work in {counted(restored, 'segment')}." if restored else "",
            *job.document.warnings,
        ]
        if any(news):
            self.notice.say("\n".join(filter(None, news)))
        self._show_progress()
        self._show_model()

    @property
    def commands(self) -> Commands:
        return {
            **self.editing.commands,
            **self.completion.commands,
            **self.matches.commands,
            "find": self.find_bar.begin,
            "find_next": self.find_bar.find_next,
            "filter": self.filter.begin,
            "pretranslate": self.pretranslation.start,
            "count_words": lambda: WordCounts(self, self.job, self.aids).open(),
            "concordance": lambda: self._raise(self.concordance).look_up_selection(),
            "add_term": lambda: self._raise(self.glossary).take_selection(),
            "checks": lambda: self._raise(self.checks).list.setFocus(),
            "spelling": self.checks.correct_spelling,
            "learning": lambda: self._raise(self.learning).pause.setFocus(),
            "next_pane": self._next_pane,
            "panels": lambda: self._side.setVisible(self._side.isHidden()),
        }

    def tell(self, message: str) -> None:
        self.status.showMessage(message, _MESSAGE_MILLISECONDS)

    def dress(self, font: QFont) -> None:
        self.grid.dress(font)
        for cards in self.findChildren(Cards):
            cards.dress()

    def stop(self) -> None:
        self.aids.stop()
        self.engine.close()
        # No page is left to the garbage collector either.
        self.destroyed.connect(partial(self.grid.painter.forget, None))
        for cards in self.findChildren(Cards):
            cards.show_cards([])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Esc leads back to the target from anywhere."""
        if event.key() != Qt.Key.Key_Escape:
            event.ignore()
        elif self.find_bar.isAncestorOf(QApplication.focusWidget() or self):
            self.find_bar.end()
        else:
            self.grid.target.setFocus()

    def _lay_out(self) -> None:
        self.ways = {way: self._way_button(way) for way in Way}
        bar = QFrame()
        bar.setProperty("role", "bar")
        bar.setLayout(row(row(*self.ways.values(), gap=2), None, self.filter, margins=(10, 6)))
        self._side = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=1)
        self._upper = self._tabs(Matches=self.matches, Concordance=self.concordance, Learning=self.learning)
        self._lower = self._tabs(Glossary=self.glossary, Checks=self.checks)
        self._side.setSizes([600, 320])
        main = QWidget()
        banners = self.model_notice, self.notice, self.pretranslation
        main.setLayout(column(bar, self.find_bar, *banners, self.grid, gap=0))
        splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        splitter.addWidget(main)
        splitter.addWidget(self._side)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([940, 340])
        self._model.setContentsMargins(16, 0, 10, 0)
        self.status.addPermanentWidget(self.progress)
        self.status.addPermanentWidget(self._model)
        layout = column(splitter, self.status, gap=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def _way_button(self, way: Way) -> QToolButton:
        button = named(QToolButton(), f"{way.value} mode")
        button.setCheckable(True)
        button.setAutoExclusive(True)
        button.setText(way.value)
        button.setToolTip(_WAYS[way])
        button.setProperty("role", "mode")
        button.clicked.connect(partial(self._choose_way, way))
        return button

    def _tabs(self, **panels: QWidget) -> QTabWidget:
        tabs = named(QTabWidget(), ", ".join(panels))
        named(tabs.tabBar(), ", ".join(panels)).setUsesScrollButtons(False)
        for title, panel in panels.items():
            tabs.addTab(panel, title)
        self._side.addWidget(tabs)
        return tabs

    def _wire(self) -> None:
        self.completion.way_changed.connect(self._show_way)
        self.job.changed.connect(self._show_progress)
        self.job.reshaped.connect(self.filter.apply_at_once)
        self.grid.rows.modelReset.connect(self._show_progress)
        for banner in (self.model_notice, self.notice, self.pretranslation):
            banner.answered.connect(self.grid.target.setFocus)
        self.job.endangered.connect(self._warn_of_crashes)
        self.engine.status_changed.connect(self._show_status)
        self.engine.learned.connect(self._show_model)
        self.engine.downloading.connect(self._show_download)
        self.engine.refused.connect(self._show_refusal)
        self.aids.failed.connect(partial(self.notice.say, trouble=True))
        self.aids.checks_changed.connect(self._follow_terms)

    def _choose_way(self, way: Way, _: bool = False) -> None:
        self.completion.set_way(way)
        self.grid.target.setFocus()

    def _follow_terms(self) -> None:
        self.grid.refresh()
        self.completion.follow_terms()

    def _raise(self, panel: Widget) -> Widget:
        self._side.show()
        (self._upper if self._upper.isAncestorOf(panel) else self._lower).setCurrentWidget(panel)
        return panel

    def _next_pane(self) -> None:
        banners = self.window().findChildren(Banner)
        ring = [
            self.grid.target,
            self.grid.source,
            self._upper.tabBar(),
            self._lower.tabBar(),
            self.filter.text,
        ]
        ring += [self.find_bar.sought, *(each for banner in banners for each in banner.buttons.values())]
        ring = [widget for widget in ring if widget.isVisible()]
        focus = QApplication.focusWidget() or self
        focus = next(
            (tabs.tabBar() for tabs in (self._upper, self._lower) if tabs.isAncestorOf(focus)), focus
        )
        ring[(ring.index(focus) + 1) % len(ring) if focus in ring else 0].setFocus()

    def _show_way(self) -> None:
        self.ways[self.completion.way].setChecked(True)
        if preferences.get("way", Way.COMPLETE.name) != self.completion.way.name:
            preferences.keep("way", self.completion.way.name)

    def _show_progress(self) -> None:
        total = len(self.job.segments)
        shown = f"{count:,} shown · " if (count := len(self.grid.rows.indexes)) != total else ""
        self.progress.setText(f"{shown}{total - self.job.open_count:,} of {counted(total, 'segment')} done")

    def _show_model(self) -> None:
        engine, info = self.engine, self.engine.info
        state = engine.status.value
        if info and engine.status is Status.READY:
            state = "Learning paused" if info.settings.paused else info.model.name.rpartition("/")[2]
        self._model.setText(
            f"{engine.client.profile or 'No client'} · {' → '.join(self.languages)} · {state}"
        )

    def _show_status(self) -> None:
        self._show_model()
        if self.engine.status is Status.OFFLINE:
            message = f"No suggestions: {self.engine.reason}. You can go on translating and saving."
            retry = "Resume" if self.engine.download_cancelled else "Try again"
            choices = {retry: self.engine.retry, "Dismiss": self.model_notice.hide}
            self.model_notice.say(message, choices, trouble=True)
        else:
            self.model_notice.hide()

    def _show_download(self, news: Download, licence: str) -> None:
        done, total = news.done_bytes / 1e6, news.total_bytes / 1e6
        message = (
            f"Downloading {news.model} (licence {licence or 'not stated'}): {done:,.0f} of {total:,.0f} MB"
        )
        self.model_notice.say(message, {"Cancel": self.engine.cancel_download}, progress=done / (total or 1))

    def _show_refusal(self, reason: str) -> None:
        self.tell(f"The model did not take that: {reason}")

    def _warn_of_crashes(self, reason: str) -> None:
        self.notice.say(f"Unsaved work would not survive a crash, so save often: {reason}", trouble=True)
