"""What the formats that hold source and target side by side have in common."""

from pathlib import Path

from bipcat import Conflict
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Document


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
