"""What the translator keeps beside a profile: a glossary, accepted spellings and attached memories.

Only the paths of memories are stored, never their text or the profile's.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from bipcat import InvalidInput, Term
from bipcat.files import replacing
from bipcat.home import data_folder
from bipcat.languages import primary
from bipcat_desktop.assist.glossary import Glossary, clean
from bipcat_desktop.assist.stored import FORMAT, check_format, digest, profile_key

_NOTHING = b'{"format": 1, "terms": [], "words": [], "memories": []}'


class Resources:
    """Each change is on disk when it returns, and keeps what other windows have added meanwhile.

    With no profile's name, nothing is stored.
    """

    def __init__(self, profile: str | None, source_language: str, target_language: str) -> None:
        self.glossary = Glossary(source_language, target_language)
        self.words: set[str] = set()
        self.memories: list[Path] = []
        self._path = None if profile is None else _path(profile, source_language, target_language)
        self._stored = _NOTHING
        self.refresh()

    def add_terms(self, terms: Iterable[Term], words: Iterable[str] = ()) -> None:
        terms = [clean(term) for term in terms]
        with self._changing():
            self.words.update(words)
            for term in terms:
                self.glossary.add(term)

    def remove_term(self, term: Term) -> None:
        with self._changing():
            self.glossary.remove(term)

    def accept_word(self, word: str) -> None:
        with self._changing():
            self.words.add(word)

    def attach(self, memory: Path) -> None:
        with self._changing():
            self.memories = list(dict.fromkeys([*self.memories, memory.absolute()]))

    def detach(self, memory: Path) -> None:
        with self._changing():
            self.memories = [path for path in self.memories if path != memory.absolute()]

    def packed(self) -> bytes:
        """The terms and spellings, for another machine. The paths of memories would mean nothing there."""
        return self._dump(memories=[])

    @staticmethod
    def unpacked(data: bytes, path: Path) -> tuple[list[Term], list[str]]:
        terms, words, _ = _load(data, path)
        return terms, words

    @staticmethod
    def delete(profile: str, source_language: str, target_language: str) -> None:
        _path(profile, source_language, target_language).unlink(missing_ok=True)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        if self._path is None:
            yield
            return
        with FileLock(self._path.with_name("writing.lock")):
            self.refresh()
            yield
            data = self._dump(self.memories)
            with replacing(self._path, private=True) as file:
                file.write(data)
            self._stored = data

    def _dump(self, memories: list[Path]) -> bytes:
        fields = {
            "format": FORMAT,
            "terms": list(self.glossary),
            "words": sorted(self.words),
            "memories": [str(path) for path in memories],
        }
        return json.dumps(fields).encode()

    def refresh(self) -> None:
        """Takes in what other windows and commands have changed."""
        if self._path is None:
            return
        data = self._path.read_bytes() if self._path.exists() else _NOTHING
        if data == self._stored:
            return
        terms, words, memories = _load(data, self._path)
        # In place, since checkers hold on to the glossary and the words.
        for term in set(self.glossary).difference(terms):
            self.glossary.remove(term)
        for term in terms:
            self.glossary.add(term)
        self.words.intersection_update(words)
        self.words.update(words)
        self.memories, self._stored = memories, data


def _load(data: bytes, path: Path) -> tuple[list[Term], list[str], list[Path]]:
    try:
        fields = json.loads(data)
        check_format(fields["format"], path)
        terms = [clean(Term(*term)) for term in fields["terms"]]
        return terms, list(map(str, fields["words"])), list(map(Path, fields["memories"]))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidInput(f"the glossary in {path} is damaged") from None


def _path(profile: str, source_language: str, target_language: str) -> Path:
    """A digest, as not every name can be a file's, and some file systems ignore case."""
    name = digest(profile_key(profile), primary(source_language), primary(target_language))
    return data_folder("resources") / f"{name}.json"
