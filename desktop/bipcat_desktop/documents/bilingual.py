"""What the formats that hold source and target side by side have in common."""

from pathlib import Path

from bipcat import Conflict
from bipcat.home import data_folder
from bipcat_desktop.documents import disk, kept
from bipcat_desktop.documents.document import Document, State


def _place(path: Path) -> Path:
    """In the data folder, not among the files for the client: the record holds digests only."""
    return data_folder("confirmed") / f"{disk.digest(str(path.resolve()))}.json"


class Bilingual(Document):
    bilingual = True

    def save(self) -> Path:
        if self.changed_on_disk():
            raise Conflict(f"{self.path} was changed by another program; export your work under another name")
        self.export(self.path)
        return self.path

    def export(self, path: Path) -> None:
        data = self.render()
        disk.write(path, data)
        if path.resolve() == self.path.resolve():
            self._on_disk, self.modified = data, False
        if groups := self._sharing_a_state():
            self._keep_confirmations(path, data, groups)

    def _keep_confirmations(self, path: Path, data: bytes, groups: list[range]) -> None:
        held = [
            self.segments[index].id
            for group in groups
            if any(self.segments[index].state < State.CONFIRMED for index in group)
            for index in group
            if self.segments[index].state is State.CONFIRMED
        ]
        kept.store(_place(path), data, {"confirmed": list(map(disk.digest, held))} if held else {})

    def _sharing_a_state(self) -> list[range]:
        """The groups of segments for which the file has room for one state only."""
        return []

    def _restore_confirmations(self) -> None:
        """A half-finished group is a draft in the file; which of its segments were confirmed is kept apart."""
        record = kept.load(_place(self.path)) if self._sharing_a_state() else {}
        if record and record.get("digest") == disk.digest(self._data):
            held = set(record["confirmed"])
            for index, segment in enumerate(self.segments):
                if disk.digest(segment.id) in held:
                    self.segments[index] = segment._replace(state=State.CONFIRMED, machine=False)
