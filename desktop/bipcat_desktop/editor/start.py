"""The start page: open a job, try the sample, or go back to a recent one."""

from collections.abc import Callable
from importlib.resources import files
from itertools import count, islice
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from bipcat.home import data_folder
from bipcat_desktop.documents import SUFFIXES
from bipcat_desktop.editor.view.controls import button, column, label, named, row
from bipcat_desktop.editor.work import preferences

_RECENT_JOBS = 8


def copy_sample() -> Path:
    """An untouched copy of the sample job. One that has been worked on is left as it is."""
    sample = files(__package__).joinpath("sample.xlf").read_bytes()
    paths = (data_folder("samples") / f"Sample job{f' {n}' if n > 1 else ''}.xlf" for n in count(1))
    path = next(path for path in paths if not path.exists() or path.read_bytes() == sample)
    path.write_bytes(sample)
    return path


def is_sample(path: Path) -> bool:
    return path.resolve().parent == data_folder("samples").resolve()


class StartPage(QWidget):
    def __init__(
        self,
        choose_file: Callable[[], object],
        open_sample: Callable[[], object],
        open_job: Callable[[Path], object],
    ) -> None:
        super().__init__()
        title = label("BipCAT")
        title.setStyleSheet("font-size: 28pt; font-weight: 600")
        self.open = button("Open a job…", choose_file)
        self.open.setDefault(True)
        self.sample = button("Try the sample job", open_sample)
        self.sample.setAutoDefault(True)
        self.recent = named(QListWidget(), "Recent jobs")
        self.recent.setSpacing(3)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemActivated.connect(lambda item: open_job(Path(item.data(Qt.ItemDataRole.UserRole))))
        self._recent_title = label("Recent jobs", "heading")
        promise = (
            "Type, and grey text completes the sentence. Each translation that you confirm and each rating "
            "that you give improves the next suggestion. Your text stays on this computer."
        )
        kinds = f"Or drop a file here: {', '.join(SUFFIXES)}"
        card = QWidget()
        card.setFixedWidth(560)
        card.setLayout(
            column(
                title,
                label(promise, wrap=True),
                row(self.open, self.sample, None),
                label(kinds, "muted", wrap=True),
                self._recent_title,
                self.recent,
                gap=16,
            )
        )
        self.setLayout(column(None, row(None, card, None), None, margins=(24, 24)))

    def refresh(self) -> None:
        self.recent.clear()
        jobs = ((Path(name), facts) for name, facts in preferences.jobs().items() if Path(name).exists())
        for path, facts in islice(jobs, _RECENT_JOBS):
            about = f"{facts['profile'] or 'no client'} · {' → '.join(facts['languages'])} · {path.parent}"
            item = QListWidgetItem(f"{path.name}   ·   {about}", self.recent)
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        for widget in (self._recent_title, self.recent):
            widget.setVisible(self.recent.count() > 0)
        self.recent.setFixedHeight(self.recent.count() * (self.recent.sizeHintForRow(0) + 6) + 4)
