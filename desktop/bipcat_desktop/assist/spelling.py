"""Spelling, with the Hunspell dictionaries that the machine already has."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Self

from bipcat.home import data_folder
from bipcat.languages import normalise, primary

_SYSTEM = ["/usr/share/hunspell", "/usr/share/myspell", "/Library/Spelling"]
_LIBREOFFICE = [
    "/Applications/LibreOffice.app/Contents/Resources/extensions",
    "C:/Program Files/LibreOffice/share/extensions",
]
_USUAL_REGION = {"en": "US", "sv": "SE", "ar": "SA"}


def dictionary_folder() -> Path:
    """Where the translator can put a dictionary's two files, such as `fr_FR.dic` and `fr_FR.aff`."""
    return data_folder("dictionaries")


class Speller:
    def __init__(self, dictionary: Path) -> None:
        from hunspell import Hunspell

        self.dictionary = dictionary
        self._hunspell = Hunspell(dictionary.stem, hunspell_data_dir=str(dictionary.parent))
        self.knows = lru_cache(maxsize=100_000)(self._knows)

    @classmethod
    def find(cls, language: str) -> Self | None:
        """A speller for the language's own region, else for its main one; None without a dictionary."""
        code = primary(language)
        wanted = [
            normalise(language).replace("-", "_"),
            code,
            f"{code}_{_USUAL_REGION.get(code, code.upper())}",
        ]
        found = [path for path in _dictionaries() if re.split("[-_]", path.stem)[0] == code]
        found.sort(key=lambda path: [path.stem.replace("-", "_") != name for name in wanted])
        return cls(found[0]) if found else None

    def _knows(self, word: str) -> bool:
        try:
            return any(map(self._hunspell.spell, {_plain(word), word})) or self._is_compound(_plain(word))
        except UnicodeEncodeError:  # a script that this dictionary cannot judge
            return True

    def _is_compound(self, word: str) -> bool:
        """German makes more compounds than a dictionary lists: two words, perhaps with an s between."""
        if not self.dictionary.stem.startswith("de") or len(word) > 60:
            return False

        def is_word(part: str) -> bool:
            return len(part) > 3 and any(map(self._hunspell.spell, (part, part.title())))

        halves = ((word[:cut], word[cut:]) for cut in range(4, len(word) - 3))
        return any(
            is_word(end) and (is_word(start) or is_word(start.removesuffix("s"))) for start, end in halves
        )

    def suggest(self, word: str) -> list[str]:
        """Corrections, likeliest first. This can take a third of a second."""
        try:
            return list(self._hunspell.suggest(_plain(word)))
        except UnicodeEncodeError:
            return []


def _plain(word: str) -> str:
    return unicodedata.normalize("NFC", word).replace("’", "'").replace("\xad", "")


def _dictionaries() -> Iterator[Path]:
    folders = [dictionary_folder(), *map(Path, filter(None, os.environ.get("DICPATH", "").split(os.pathsep)))]
    folders += [*map(Path, _SYSTEM), Path.home() / "Library/Spelling"]
    folders += [folder for root in _LIBREOFFICE for folder in Path(root).glob("dict-*")]
    for folder in folders:
        yield from (path for path in sorted(folder.glob("*.dic")) if path.with_suffix(".aff").exists())
