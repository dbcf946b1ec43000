"""`bipcat learn --watch`: learns what other tools confirm, from the files that they save."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import bipcat
from bipcat import BipcatError, Conflict, Content, Feedback, InvalidInput, NotFound, Pair
from bipcat.command import describe, note, one_line
from bipcat_desktop.headless.finished import finished_pairs, teach
from bipcat_desktop.headless.opening import counted

Stamp = tuple[int, int]

_LOOK_SECONDS = 1.0


def watch_folder(path: Path, name: str, source: str, target: str, server: str | None) -> None:
    from bipcat_desktop.assist.forgetting import not_barred
    from bipcat_desktop.documents import MEMORY_SUFFIXES

    folder = Folder(path, set(MEMORY_SUFFIXES))
    # Only what has changed is offered again: a team's server can be made to forget from other machines.
    offered: dict[Path, set[Pair]] = {}
    troubles: dict[Path, str] = {}
    note(f"Watching {path} until Ctrl+C")
    while True:
        for file in folder.saved():
            pairs = None
            try:
                pairs = finished_pairs(file, source, target)
                if changed := [pair for pair in pairs if pair not in offered.get(file, ())]:
                    with bipcat.connect(server) as connection:
                        profile = connection.profile(name)
                        unheld = not_yet_held(changed, profile.feedback())
                        if new := teach(profile, file, allowed := not_barred(name, unheld)):
                            print(one_line(f"{file}: {counted(new, 'new segment')}"), flush=True)
                    if barred := len(unheld) - len(allowed):
                        note(f"{file}: passed over {counted(barred, 'forgotten segment')}")
                offered[file] = set(pairs)
                troubles.pop(file, None)
            except (BipcatError, OSError) as error:
                if pairs is not None and isinstance(error, NotFound):
                    raise  # the profile has been deleted
                if troubles.get(file) != (trouble := describe(error)):
                    note(f"Not learned yet: {trouble}")
                troubles[file] = trouble
                # A malformed file is half written or foreign, and waits for its next save.
                if not isinstance(error, InvalidInput) and (
                    pairs is not None or not isinstance(error, Conflict)
                ):
                    folder.retry(file)
        time.sleep(_LOOK_SECONDS)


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
