"""Content as a Qt text document. Each code is one picture, so it cannot be half deleted."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from PySide6.QtCore import QPointF, QRectF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QImage,
    QPainter,
    QPainterPath,
    QPolygonF,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextImageFormat,
    QTextOption,
)

from bipcat import Code, CodeKind, Content
from bipcat_desktop.assist.words import flat
from bipcat_desktop.editor.view.theme import colours

_ATOM = QTextFormat.Property.UserProperty
_OBJECT, _LINE_BREAK = "\ufffc", "\u2028"
# Qt would change or swallow these characters, so they too are kept behind chips.
_RESERVED = re.compile("([\r\u2028\u2029\ufffc\ufdd0\ufdd1])")
_NO_BREAK_SPACE = re.compile("[\u00a0\u202f]")
_LONGEST_LABEL = 10


class Mark(NamedTuple):
    """A stretch of content, and the name of its look in `style`."""

    start: int
    end: int
    look: str


def style(look: str) -> QTextCharFormat:
    """No look relies on colour alone."""
    tones, line = colours(), QTextCharFormat.UnderlineStyle
    ink, wash, underline, underline_colour = {
        "grey": (tones.grey, "", line.NoUnderline, ""),
        "doubt": ("", tones.doubt_wash, line.DashUnderline, tones.doubt),
        "grey doubt": (tones.doubt, tones.doubt_wash, line.DashUnderline, tones.doubt),
        "kept": (tones.ink, tones.good_wash, line.SingleUnderline, tones.good),
        "term": (tones.accent, "", line.DotLine, tones.accent),
        "found": ("", tones.selection, line.SingleUnderline, tones.accent),
        "added": (tones.good, tones.good_wash, line.SingleUnderline, tones.good),
        "removed": (tones.bad, tones.bad_wash, line.NoUnderline, ""),
        "fault": ("", "", line.WaveUnderline, tones.bad),
    }[look]
    result = QTextCharFormat()
    if ink:
        result.setForeground(QColor(ink))
    if wash:
        result.setBackground(QColor(wash))
    if underline_colour:
        result.setUnderlineStyle(underline)
        result.setUnderlineColor(QColor(underline_colour))
    if look == "removed":
        result.setFontStrikeOut(True)
    return result


def units(text: str) -> int:
    """Its length as Qt counts, in UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


@lru_cache(maxsize=512)
def _chip(kind: CodeKind, caption: str, font: QFont, wash: str, ink: str, scale: float) -> QImage:
    """The halves of a pair point at what they enclose."""
    height = QFontMetrics(font).height() - 1  # so that a line with chips is no taller than one without
    small = QFont(font)
    small.setPointSizeF(font.pointSizeF() * 0.78)
    tip = height / 4
    width = round(QFontMetrics(small).horizontalAdvance(caption) + 2 * tip + 4)
    image = QImage(round(width * scale), round(height * scale), QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(scale)
    image.fill(Qt.GlobalColor.transparent)
    box, path, shift = QRectF(1, 1, width - 2, height - 2), QPainterPath(), 0.0
    if kind is CodeKind.STANDALONE:
        path.addRoundedRect(box, 3, 3)
    else:
        back, point = (box.left(), box.right())[:: 1 if kind is CodeKind.OPEN else -1]
        shift = -tip if kind is CodeKind.OPEN else tip
        corners = [(back, 1), (point + shift, 1), (point, height / 2), (point + shift, height - 1)]
        path.addPolygon(QPolygonF([QPointF(x, y) for x, y in (*corners, (back, height - 1))]))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillPath(path, QColor(wash))
        painter.setFont(small)
        painter.setPen(QColor(ink))
        painter.drawText(box.translated(shift / 3, 0), Qt.AlignmentFlag.AlignCenter, caption)
    return image


class Page(QTextDocument):
    """One paragraph. `source` gives the chips their captions."""

    def __init__(self, font: QFont, *, right_to_left: bool = False) -> None:
        super().__init__()
        self._atoms: list[str | Code] = []
        self.source = Content()
        self.setUndoRedoEnabled(False)
        self.setDefaultFont(font)
        self.setDocumentMargin(6)
        self.set_direction(right_to_left)

    def set_direction(self, right_to_left: bool) -> None:
        self.right_to_left = right_to_left
        option = QTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        option.setTextDirection(
            Qt.LayoutDirection.RightToLeft if right_to_left else Qt.LayoutDirection.LeftToRight
        )
        self.setDefaultTextOption(option)

    def fill(self, content: Content, source: Content, marks: Sequence[Mark] = ()) -> None:
        self.source = source
        cursor = QTextCursor(self)
        cursor.beginEditBlock()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.removeSelectedText()
        self._atoms.clear()
        grey = next((mark.start for mark in marks if mark.look == "grey"), len(content))
        self.insert(cursor, content[:grey])
        self.insert(cursor, content[grey:], faint=True)
        for mark in marks:
            self.select(content, mark.start, mark.end).mergeCharFormat(style(mark.look))
        cursor.endEditBlock()

    def insert(self, cursor: QTextCursor, content: Content, *, faint: bool = False) -> None:
        cursor.beginEditBlock()
        cursor.removeSelectedText()
        for run in content.runs:
            for place, piece in enumerate(_RESERVED.split(run) if isinstance(run, str) else [run]):
                if isinstance(piece, Code) or place % 2:
                    cursor.insertText(_OBJECT, self._chip_format(piece, faint))
                else:
                    cursor.insertText(piece.replace("\n", _LINE_BREAK), QTextCharFormat())
        cursor.endEditBlock()

    def content(self, start: int = 0, end: int | None = None) -> Content:
        """What lies between two of Qt's positions."""
        cursor = QTextCursor(self)
        cursor.setPosition(start)
        cursor.setPosition(self.characterCount() - 1 if end is None else end, QTextCursor.MoveMode.KeepAnchor)
        first, *others = re.sub("[\u2028\u2029]", "\n", cursor.selectedText()).split(_OBJECT)
        parts: list[str | Code] = [first]
        position = start + units(first)
        for text in others:
            cursor.setPosition(position + 1)
            look = cursor.charFormat()
            parts += [self._atoms[look.intProperty(_ATOM)] if look.isImageFormat() else _OBJECT, text]
            position += 1 + units(text)
        return Content(*parts)

    def select(self, content: Content, start: int, end: int) -> QTextCursor:
        """A cursor over a stretch of the content that the page holds."""
        cursor, text = QTextCursor(self), flat(content)
        cursor.setPosition(units(text[:start]))
        cursor.setPosition(units(text[:end]), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def paint(self, painter: QPainter, ink: str) -> None:
        context = QAbstractTextDocumentLayout.PaintContext()
        palette = QGuiApplication.palette()
        palette.setColor(palette.ColorRole.Text, QColor(ink))
        context.palette = palette
        self.documentLayout().draw(painter, context)
        self.paint_spaces(painter)

    def paint_spaces(self, painter: QPainter) -> None:
        """Shows each no-break space as a small ring, as word processors do."""
        block = self.firstBlock()
        text, layout = block.text(), block.layout()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(colours().accent))
        for space in _NO_BREAK_SPACE.finditer(text):
            position = units(text[: space.start()])
            if (line := layout.lineForTextPosition(position)).isValid():
                left, right = (cast(tuple[float, int], line.cursorToX(position + n))[0] for n in (0, 1))
                centre = QPointF((left + right) / 2, line.y() + line.ascent() / 2)
                painter.drawEllipse(layout.position() + centre, 1.5, 1.5)

    def _chip_format(self, atom: str | Code, faint: bool) -> QTextImageFormat:
        kind = atom.kind if isinstance(atom, Code) else CodeKind.STANDALONE
        if self.right_to_left:
            kind = {CodeKind.OPEN: CodeKind.CLOSE, CodeKind.CLOSE: CodeKind.OPEN}.get(kind, kind)
        caption = self._caption(atom) if isinstance(atom, Code) else f"U+{ord(atom):04X}"
        scale = QGuiApplication.primaryScreen().devicePixelRatio()
        tones = (colours().line, colours().muted) if faint else (colours().chip, colours().chip_ink)
        image = _chip(kind, caption, self.defaultFont(), *tones, scale)
        name = f"chip:{image.cacheKey()}"
        self.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image)
        look = QTextImageFormat()
        look.setName(name)
        look.setWidth(image.width() / scale)
        look.setHeight(image.height() / scale)
        look.setVerticalAlignment(QTextCharFormat.VerticalAlignment.AlignBaseline)
        look.setProperty(_ATOM, len(self._atoms))
        self._atoms.append(atom)
        return look

    def _caption(self, code: Code) -> str:
        """Its id, and the start of its label. The server's codes come without labels."""
        label = next((each.label for each in self.source.codes if each == code), code.label)
        if len(label) > _LONGEST_LABEL:
            label = f"{label[: _LONGEST_LABEL - 1].rstrip()}…"
        return f"{code.id} {label}" if label and code.kind is not CodeKind.CLOSE else code.id
