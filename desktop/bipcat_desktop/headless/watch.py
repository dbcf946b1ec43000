"""`bipcat learn --watch`: learns what other tools confirm, from the files that they save."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bipcat import Content, Feedback, Pair

Stamp = tuple[int, int]


class Folder:
    """Looks, and does not listen: change notices are lost on network drives, where projects often are."""

    def __init__(self, path: Path, suffixes: set[str]) -> None:
        self._path, self._suffixes = path, suffixes
        self._seen: dict[Path, Stamp] = {}
        self._given: dict[Path, Stamp] = {}

    def saved(self) -> list[Path]:
        """The files that have changed and then stayed as they were since the last look, oldest first."""
        before, self._seen = self._seen, dict(self._stamps())
        still = {
            path: stamp
            for path, stamp in self._seen.items()
            if before.get(path) == stamp != self._given.get(path)
        }
        self._given |= still
        return sorted(still, key=still.__getitem__)

    def retry(self, path: Path) -> None:
        """Gives a file again at the next look, though it has not changed."""
        del self._given[path]

    def _stamps(self) -> Iterator[tuple[Path, Stamp]]:
        with suppress(OSError):  # the drive is away, or a folder went while it was being listed
            for path in self._path.rglob("*"):
                if path.suffix.lower() in self._suffixes and not path.name.startswith((".", "~")):
                    with suppress(OSError):
                        status = path.stat()
                        yield path, (status.st_mtime_ns, status.st_size)


def not_yet_held(pairs: list[Pair], feedback: list[Feedback]) -> list[Pair]:
    """Leaves out what the profile has from any document, as tools keep one job in several files.

    A correction always stays in, since it must replace what it corrects.
    """
    confirmed = [item for item in feedback if item.reward is None]
    texts = {(item.source.text, item.target.text) for item in confirmed}
    places = {(item.document_id, item.segment_id) for item in confirmed}
    return [
        pair
        for pair in pairs
        if (Content(pair.source).text, Content(pair.target).text) not in texts
        or (pair.document_id, pair.segment_id) in places
    ]
