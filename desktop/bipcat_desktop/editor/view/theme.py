"""Colours and icons, light and dark."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

LOGO = Path(__file__).with_name("bipcat.svg")


class Colours(NamedTuple):
    window: str
    paper: str
    line: str
    ink: str
    muted: str
    grey: str
    accent: str
    active: str
    selection: str
    good: str
    good_wash: str
    doubt: str
    doubt_wash: str
    bad: str
    bad_wash: str
    chip: str
    chip_ink: str


LIGHT = Colours(
    window="#f4f5f7", paper="#ffffff", line="#dfe2e7", ink="#1b1f27", muted="#5c6472", grey="#727a88",
    accent="#2360d8", active="#eef4ff", selection="#c7dbff", good="#187a43", good_wash="#dcf4e5",
    doubt="#9a5b00", doubt_wash="#fff0c7", bad="#c02b2b", bad_wash="#fde4e2",
    chip="#e6defb", chip_ink="#51359e",
)  # fmt: skip
DARK = Colours(
    window="#22252b", paper="#191b20", line="#343841", ink="#e6e8ec", muted="#a2a9b5", grey="#8a92a0",
    accent="#76a5ff", active="#1f2a3e", selection="#2f4c80", good="#5fce8f", good_wash="#1b3a29",
    doubt="#f0b84f", doubt_wash="#43361a", bad="#ff8880", bad_wash="#4a2322",
    chip="#3d3364", chip_ink="#d6c9ff",
)  # fmt: skip

_STYLE = """
QMenuBar, QStatusBar {{ background: {window}; }}
QStatusBar {{ border-top: 1px solid {line}; color: {muted}; }}
QStatusBar::item {{ border: none; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="warning"] {{ color: {doubt}; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QFrame[role="bar"] {{ border-bottom: 1px solid {line}; }}
QFrame[role="news"] {{ background: {active}; border-bottom: 1px solid {line}; }}
QFrame[role="trouble"] {{ background: {doubt_wash}; border-bottom: 1px solid {line}; }}
QHeaderView::section {{ background: {paper}; color: {muted}; border: none;
    border-bottom: 1px solid {line}; padding: 6px 10px; }}
QTextEdit[role="source"] {{ background: transparent; border: 1px solid transparent; border-radius: 5px; }}
QTextEdit[role="target"] {{ background: {paper}; border: 1px solid {line}; border-radius: 5px; }}
QTextEdit[role="source"]:focus, QTextEdit[role="target"]:focus {{ border-color: {accent}; }}
QLineEdit {{ border: 1px solid {line}; border-radius: 5px; padding: 4px 6px; background: {paper}; }}
QComboBox {{ border: 1px solid {line}; border-radius: 5px; padding: 5px 8px; background: {paper};
    combobox-popup: 0; }}
QComboBox:disabled {{ background: {window}; color: {muted}; }}
QComboBox::drop-down {{ border: none; width: 22px; }}
QComboBox::down-arrow:enabled {{ image: url("{chevron}"); width: 10px; height: 10px; }}
QScrollBar:vertical {{ background: {paper}; width: 12px; }}
QScrollBar:horizontal {{ background: {paper}; height: 12px; }}
QScrollBar::handle {{ background: {line}; border-radius: 3px; margin: 3px; }}
QScrollBar::handle:vertical {{ min-height: 32px; }}
QScrollBar::handle:hover {{ background: {grey}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QComboBox QLineEdit, QAbstractSpinBox QLineEdit {{ border: none; padding: 0; }}
QPushButton {{ border: 1px solid {line}; border-radius: 5px; padding: 5px 12px; background: {paper}; }}
QPushButton:default {{ background: {accent}; border-color: {accent}; color: {paper}; }}
QPushButton:disabled {{ background: {window}; border-color: {line}; color: {grey}; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolButton[role="mode"] {{ padding: 4px 10px; color: {muted}; }}
QToolButton:hover {{ background: {selection}; }}
QToolButton:checked {{ background: {paper}; border-color: {line}; color: {accent}; }}
QLineEdit:focus, QComboBox:focus, QPushButton:focus, QToolButton:focus {{ border-color: {accent}; }}
QPushButton:default:focus {{ border-color: {ink}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {grey}; border-radius: 2px; background: {paper}; }}
QTreeView::item {{ padding: 3px 6px; }}
QProgressBar {{ border: none; border-radius: 3px; background: {line}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QListView, QTreeView {{ border: 1px solid {line}; border-radius: 5px; background: {paper}; }}
QListView:focus, QTreeView:focus {{ border-color: {accent}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {line}; }}
QTabBar::tab {{ padding: 6px 9px 4px; color: {muted}; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {ink}; border-color: {accent}; }}
QTabBar::tab:focus {{ background: {selection}; }}
QSplitter::handle {{ background: {line}; }}
"""

_THUMB = '<path d="M2 7.5h2.5V14H2zM4.5 7.5 7.6 2c1.5 0 2 1.2 1.6 2.4L8.6 6.5H13c.9 0 1.4.7 1.2 1.5l-1.2 4.8c-.2.7-.7 1.2-1.5 1.2h-7"{}/>'  # noqa: E501
_STAR = '<path d="m8 1.8 1.9 4 4.4.6-3.2 3 .8 4.4L8 11.7l-3.9 2.1.8-4.4-3.2-3 4.4-.6z"{}/>'
_SHAPES = {
    "up": _THUMB.format(""),
    "down": _THUMB.format(' transform="rotate(180 8 8)"'),
    "star": _STAR.format(""),
    "full star": _STAR.format(' fill="currentColor"'),
    "confirmed": '<path d="m3 8.5 3.2 3.2L13 4.8" stroke-width="2"/>',
    "approved": '<path d="m1 8.5 3 3 6-6.5M8 11l.5.5L15 5" stroke-width="1.7"/>',
    "draft": '<path d="m2.5 13.5.7-3L11 2.7 13.3 5l-7.8 7.8zM9.5 4.2l2.3 2.3"/>',
    "machine": '<path d="M4 4h8v8H4zM6.5 1.5V4m3-2.5V4m-3 8v2.5m3-2.5v2.5M1.5 6.5H4m-2.5 3H4m8-3h2.5M12 9.5h2.5"/>',
    "locked": '<path d="M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7"/>',
    "warning": '<path d="M8 2 14.5 13.5h-13zM8 6.5v3.2m0 1.8v.1"/>',
    "note": '<path d="M2 3h12v8H7.5L4.5 13.8V11H2zM5 6h6M5 8.3h4"/>',
    "close": '<path d="m4 4 8 8m0-8-8 8"/>',
}

_current = LIGHT


def colours() -> Colours:
    return _current


def apply(choice: str) -> None:
    """Dresses the application as "light", "dark" or "system"."""
    global _current
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    dark = choice == "dark" or (choice == "system" and app.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    _current = tones = DARK if dark else LIGHT
    role = QPalette.ColorRole
    palette = QPalette(QColor(tones.window), QColor(tones.window))
    for colour, roles in (
        (tones.paper, (role.Base, role.ToolTipBase)),
        (tones.ink, (role.Text, role.WindowText, role.ButtonText, role.HighlightedText, role.ToolTipText)),
        (tones.grey, (role.PlaceholderText,)),
        (tones.selection, (role.Highlight,)),
        (tones.accent, (role.Accent, role.Link)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(tones.grey))
    if not app.styleSheet():
        app.setStyle("Fusion")
    app.setPalette(palette)
    app.setStyleSheet(
        _STYLE.format(chevron=Path(__file__).with_name("chevron.svg").as_posix(), **tones._asdict())
    )


@cache
def icon(name: str, colour: str) -> QIcon:
    drawing = (
        f'<svg viewBox="0 0 16 16"><g color="{colour}" fill="none" stroke="{colour}" stroke-width="1.3" '
        f'stroke-linecap="round" stroke-linejoin="round">{_SHAPES[name]}</g></svg>'
    )
    renderer, result = QSvgRenderer(QByteArray(drawing.encode())), QIcon()
    for size in (16, 24, 32, 48):
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            renderer.render(painter)
        result.addPixmap(pixmap)
    return result
