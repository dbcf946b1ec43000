"""A list of source and target pairs, each with a heading: matches, concordance hits, what was learned."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemDelegate, QListWidget, QStyle, QStyleOptionViewItem

from bipcat import Content
from bipcat_desktop.editor.view.page import Mark, Page
from bipcat_desktop.editor.view.rows import Index
from bipcat_desktop.editor.view.theme import colours

_MARGIN = 8


class Card(NamedTuple):
    badge: str
    heading: str
    source: Content
    target: Content
    source_marks: Sequence[Mark] = ()
    target_marks: Sequence[Mark] = ()


class Cards(QListWidget):
    def __init__(self, name: str, right_to_left: tuple[bool, bool]) -> None:
        super().__init__()
        self.cards: Sequence[Card] = ()
        self._pages: list[tuple[Page, Page]] = []
        self._right_to_left = right_to_left
        self._instead = ""
        self.setAccessibleName(name)
        self.setItemDelegate(_CardPainter(self))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setWordWrap(True)  # so that a new width asks for new heights
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_cards(self, cards: Sequence[Card], instead: str = "") -> None:
        """`instead` is what to say if there are none."""
        self.clear()
        self.cards, self._instead = cards, instead
        self._pages = [
            (self._page(0, card.source, card.source_marks), self._page(1, card.target, card.target_marks))
            for card in cards
        ]
        self.addItems(
            [f"{card.badge} {card.heading}. {card.source.text} {card.target.text}" for card in cards]
        )
        self.viewport().update()

    def sizeHint(self) -> QSize:
        """Room for one card. It takes more where there is more, but makes no panel scroll for that."""
        return QSize(super().sizeHint().width(), 7 * self.fontMetrics().height())

    def dress(self) -> None:
        self.show_cards(self.cards, self._instead)

    def pages(self, row: int) -> tuple[Page, Page]:
        for page in self._pages[row]:
            if page.textWidth() != (width := self.viewport().width() - 2 * _MARGIN):
                page.setTextWidth(width)
        return self._pages[row]

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cards:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(colours().grey))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(20, 0, -20, 0), flags, self._instead)

    def _page(self, side: int, content: Content, marks: Sequence[Mark]) -> Page:
        page = Page(self.font(), right_to_left=self._right_to_left[side])
        page.setDocumentMargin(2)
        page.fill(content, content, marks)
        return page


class _CardPainter(QAbstractItemDelegate):
    def __init__(self, cards: Cards) -> None:
        super().__init__(cards)
        self._cards = cards

    def sizeHint(self, option: QStyleOptionViewItem, place: Index) -> QSize:
        texts = sum(page.size().height() for page in self._cards.pages(place.row()))
        return QSize(
            self._cards.viewport().width(), round(texts) + option.fontMetrics.height() + 2 * _MARGIN + 4
        )

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, place: Index) -> None:
        card, box, metrics, tones = self._cards.cards[place.row()], option.rect, option.fontMetrics, colours()
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if option.state & (QStyle.StateFlag.State_Selected | QStyle.StateFlag.State_HasFocus):
            painter.fillRect(box, QColor(tones.active))
        painter.fillRect(box.left(), box.bottom(), box.width(), 1, QColor(tones.line))
        line = QRect(
            box.left() + _MARGIN + 2, box.top() + _MARGIN, box.width() - 2 * _MARGIN, metrics.height() + 2
        )
        if card.badge:
            badge = QRect(line.left(), line.top(), metrics.horizontalAdvance(card.badge) + 12, line.height())
            best = card.badge in ("100%", "Confirmed")
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(tones.good_wash if best else tones.doubt_wash))
            painter.drawRoundedRect(badge, 4, 4)
            painter.setPen(QColor(tones.good if best else tones.doubt))
            painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, card.badge)
            line.setLeft(badge.right() + _MARGIN)
        painter.setPen(QColor(tones.grey))
        heading = metrics.elidedText(card.heading, Qt.TextElideMode.ElideRight, line.width())
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, heading)
        painter.translate(box.left() + _MARGIN, line.bottom() + 3)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for page, ink in zip(self._cards.pages(place.row()), (tones.muted, tones.ink), strict=True):
            page.paint(painter, ink)
            painter.translate(0, page.size().height())
        painter.restore()
