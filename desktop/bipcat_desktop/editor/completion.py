"""The three ways of working: when to ask the model, what to show of its answer, and what a rating does."""

from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from bipcat import Content, Mode, Span, Suggestion, Term
from bipcat_desktop.assist.outbox import Letter
from bipcat_desktop.editor.offer import Offer
from bipcat_desktop.editor.view.controls import Commands, choose
from bipcat_desktop.editor.view.grid import Grid
from bipcat_desktop.editor.view.page import Mark
from bipcat_desktop.editor.work.engine import Engine, Status
from bipcat_desktop.editor.work.job import draft, is_finished, is_open
from bipcat_desktop.editor.work.link import Ticket
from bipcat_desktop.editor.work.worker import Task

_SEGMENTS_AHEAD = 2
_ROWS_SEARCHED_AHEAD = 50


class Way(Enum):
    COMPLETE = "Complete"
    GUIDED = "Guided"
    POST_EDIT = "Post-edit"


class _Rating(NamedTuple):
    ticket: Ticket
    offer: Offer
    letter: Letter


class Completion(QObject):
    way_changed = Signal()

    def __init__(self, grid: Grid, engine: Engine, terms_in: Callable[[Content], list[Term]]) -> None:
        super().__init__(grid)
        self.way = Way.COMPLETE
        self.offer: Offer | None = None
        self._grid, self._job, self._target, self._prompt = grid, grid.job, grid.target, grid.prompt
        self._engine, self._terms_in = engine, terms_in
        self._ticket: Ticket | None = None
        self._task: Task | None = None
        self._asked: Content | None = None
        """The prefix of the request in hand, and `_heard` its latest answer."""
        self._heard: Offer | None = None
        self._trouble = ""
        self._resting = False
        """Nothing is offered until the translator types or asks."""
        self._rating: _Rating | None = None
        self._filled: set[str] = set()
        """A draft that was undone or deleted does not come back by itself."""
        grid.activated_segment.connect(self.enter)
        grid.typed.connect(self._wake)
        grid.replaced.connect(self._update)
        self._target.moved.connect(self._update)
        self._prompt.rated.connect(self.rate)
        self._prompt.taken_back.connect(self.take_back)
        engine.status_changed.connect(self._ask_afresh)
        self._job.confirmed.connect(self._teach)
        self._job.unconfirmed.connect(self._unteach)

    @property
    def commands(self) -> Commands:
        return {
            "accept_word": self.accept_word,
            "accept_all": self.accept_all,
            "dismiss": self.dismiss,
            "suggest": self.suggest_again,
            "alternatives": self.offer_alternatives,
            "rate_good": partial(self.rate, 1),
            "rate_bad": partial(self.rate, 0),
            "take_back": self.take_back,
            **{f"rate_{count}": partial(self.rate, count / 5) for count in range(1, 6)},
            **{f"mode_{way.name.lower()}": partial(self.set_way, way) for way in Way},
        }

    def set_way(self, way: Way) -> None:
        self.way = way
        self.way_changed.emit()
        self.enter()

    def enter(self) -> None:
        index = self._grid.index
        self.offer = self._rating = self._ticket = None
        if index >= 0 and (segment := self._job.segments[index]).editable:
            self._ticket = self._ticket_for(index)
            filled = self.way is Way.POST_EDIT and segment.id in self._filled
            self._resting = is_finished(segment) or segment.machine or filled
            self._engine.prepare([self._ticket, *map(self._ticket_for, self._ahead(index))])
        self._ask_afresh()

    def follow_terms(self) -> None:
        if self._ticket and self._ticket != self._ticket_for(self._grid.index):
            self.enter()

    def accept_word(self) -> None:
        if offer := self._acceptable():
            self._target.take(offer.next_word(self._target.content))

    def accept_all(self) -> None:
        if self._acceptable():
            self._target.take(self._target.grey)

    def dismiss(self) -> None:
        self._resting, self.offer = True, None
        self._ask_afresh()

    def suggest_again(self) -> None:
        """Also starts a new round in Guided mode, from before the draft that the last one left."""
        self._resting = False
        if self.way is not Way.COMPLETE and self._ticket and self._job.segments[self._grid.index].machine:
            self._job.change({self._grid.index: draft(Content())})
        self._target.select(len(self._target.content), len(self._target.content))
        self._target.setFocus()
        self._ask_afresh()

    def offer_alternatives(self) -> None:
        ticket, typed, prefix = self._ticket, self._target.content, self._target.before_cursor()
        if ticket is None:
            return

        def show(words: list[str]) -> None:
            if (ticket, typed, prefix) == (self._ticket, self._target.content, self._target.before_cursor()):
                stem = "" if prefix.text[-1:].isspace() else (prefix.text.split() or [""])[-1]
                inserts = {(stem * word[:1].isalnum() + word).strip(): Content(word) for word in words}
                choose(
                    self._target, {text: partial(self._target.insert, word) for text, word in inserts.items()}
                )

        self._engine.alternatives(ticket, prefix, show)

    def rate(self, reward: float) -> None:
        offer, ticket, info = self.offer, self._ticket, self._engine.info
        if not (offer and ticket and info and offer.can_be_rated(self._target.content)):
            return
        offer.rated = True
        round_over = self.way is Way.GUIDED and offer.suggestion.finished
        again = not round_over and (self.way is Way.GUIDED or reward < info.settings.mu)
        heard = self._once_heard(ticket, again=again)
        letter = self._engine.rate(ticket, offer.suggestion, offer.judged, reward, heard)
        self._rating = _Rating(ticket, offer, letter)
        if round_over:
            self._resting = True
            if offer.grey(self._target.content):
                self._fill(offer, machine=not self._target.content)
        self._update()

    def take_back(self) -> None:
        if rating := self._rating:
            self._rating, rating.offer.rated = None, False
            again = rating.offer is not self.offer
            self._engine.retract(rating.ticket, rating.letter, self._once_heard(rating.ticket, again=again))
            self._update()

    def _once_heard(self, ticket: Ticket, *, again: bool) -> Callable[[], None]:
        """What to do once the server has heard a rating: ask again, if the rating changes the answer."""

        def heard() -> None:
            if again and ticket == self._ticket:
                self._resting = False
                self._ask_afresh()

        return heard

    def _acceptable(self) -> Offer | None:
        """The offer in grey, unless it is only the first pieces of a word."""
        offer = self.offer
        return (
            offer
            if offer and self._target.grey and (offer.suggestion.words or offer.suggestion.final)
            else None
        )

    def _ticket_for(self, index: int) -> Ticket:
        segment = self._job.segments[index]
        return Ticket(segment.source, self._job.id, segment.id, tuple(self._terms_in(segment.source)))

    def _ahead(self, index: int) -> list[int]:
        row = self._grid.rows.row_of(index) or 0
        following = self._grid.rows.indexes[row + 1 : row + _ROWS_SEARCHED_AHEAD]
        return [other for other in following if is_open(self._job.segments[other])][:_SEGMENTS_AHEAD]

    def _teach(self, index: int) -> None:
        self._engine.confirm(self._ticket_for(index), self._job.segments[index].target)
        if index == self._grid.index:
            self.dismiss()

    def _unteach(self, index: int) -> None:
        self._engine.confirm(self._ticket_for(index), self._job.segments[index].target, undone=True)

    def _wake(self) -> None:
        self._resting = self.way is Way.POST_EDIT
        self._update()

    def _ask_afresh(self) -> None:
        if self._task:
            self._task.cancel()
        self._task = self._asked = self._heard = None
        self._trouble = ""
        self._update()

    def _wanted_prefix(self) -> Content | None:
        if not self._ticket or self._resting:
            return None
        if self.way is Way.POST_EDIT:
            untouched = not self._target.content or self._job.segments[self._grid.index].machine
            return Content() if untouched else None
        return self._target.content if self._target.at_end else None

    def _update(self) -> None:
        prefix = self._wanted_prefix()
        if self._ticket and prefix is not None and self._engine.status is Status.READY:
            # An answer that is about to come may agree with the new letters, so it is worth waiting for.
            awaited = self._asked is not None and prefix.startswith(self._asked) and not self._trouble
            served = self._heard.answers(prefix) if self._heard else awaited or prefix == self._asked
            if not served:
                self._asked, self._heard, self._trouble = prefix, None, ""
                mode = Mode.GUIDED if self.way is Way.GUIDED else Mode.COMPLETE
                self._task = self._engine.suggest(
                    self._ticket, prefix, mode, partial(self._hear, prefix), self._fail
                )
        self._show(offering=prefix is not None and self.way is not Way.POST_EDIT)

    def _hear(self, prefix: Content, suggestion: Suggestion) -> None:
        self._heard = heard = Offer(prefix, suggestion)
        # The start of a stream must not shorten grey text that it agrees with, or that would flicker.
        if suggestion.final or not (self.offer and self.offer.whole.startswith(heard.whole)):
            self.offer = heard
        if self.way is Way.POST_EDIT and suggestion.final and self._wanted_prefix() is not None:
            self._resting = True
            self._fill(heard, machine=True)
        self._update()

    def _fail(self, reason: str) -> None:
        self._heard, self._trouble = None, reason
        self._update()

    def _fill(self, offer: Offer, *, machine: bool) -> None:
        self._filled.add(self._job.segments[self._grid.index].id)
        self._job.change({self._grid.index: draft(offer.whole, machine=machine)})
        self._target.select(len(offer.whole), len(offer.whole))

    def _show(self, *, offering: bool) -> None:
        offer, typed = self.offer, self._target.content
        grey = offer.grey(typed) if offer and offering else Content()
        marks = []
        question: Span | None = None
        if offer and offer.can_be_rated(typed) and (question := offer.question):
            if question.end <= len(typed) + len(grey):
                marks.append(Mark(*question, "doubt"))
            else:
                question = None
        if offer and grey and offer.suggestion.kept:
            marks.append(Mark(*offer.kept, "kept"))
        cut = len(typed)
        self._target.set_marks("suggestion", [mark for mark in marks if mark.start < cut])
        self._target.show_grey(
            grey, [Mark(max(start - cut, 0), end - cut, look) for start, end, look in marks if end > cut]
        )
        if offer and question:
            self._prompt.ask(offer.whole[question.start : question.end].text)
        elif not self._ticket:
            self._prompt.say("This segment is locked or approved, and cannot be changed.")
        elif self._trouble and self._engine.status is Status.READY:
            self._prompt.say(f"No suggestion: {self._trouble}")
        elif self._engine.status is Status.STARTING:
            self._prompt.say(f"{Status.STARTING.value} You can type meanwhile.")
        elif grey:
            self._prompt.remind(accept_word="takes a word", accept_all="takes all", confirm="confirms")
        else:
            self._prompt.remind(confirm="confirms")
        self._prompt.offer_take_back(self._rating.letter.reward if self._rating else None)
