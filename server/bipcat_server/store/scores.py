"""Scored translations as other systems and spreadsheets save them: JSON Lines, or a table."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bipcat import InvalidInput, Scale
from bipcat.pairs import Row, read_rows

Record = dict[str, Any]

_NAMES = {
    "source": ("source", "src", "original"),
    "output": ("output", "mt", "hypothesis", "hyp", "translation", "target"),
    "score": ("score", "reward", "rating", "stars", "mean"),
}
_NUMBER = r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)"
_SCORE = re.compile(rf"{_NUMBER}\s*(?:(%)|/\s*([1-9]\d*))?")
_USUAL_BESTS = (1, 5, 10, 100)
_LINE_CHARACTERS = 4 << 20
_TABLE_BYTES = 256 << 20
_NO_TABLE = "it is neither JSON Lines nor a table with a source, an output and a score in each row"


def records(path: Path) -> Iterator[tuple[int, Record]]:
    """Each record with its line's number, and with the names `source`, `output` and `score`."""
    with path.open("rb") as file:
        start = file.read(4096)
    encoding = json.detect_encoding(start)
    if re.match(r'([^\t\n]*\n)?[\s\[]*\{\s*"', start.decode(encoding, "ignore")):
        return _objects(path, encoding)
    if path.stat().st_size > _TABLE_BYTES:
        raise InvalidInput(f"a table has at most {_TABLE_BYTES >> 20} MB; save a larger log as JSON Lines")
    try:
        return _table(read_rows(path.read_bytes(), no_table=_NO_TABLE))
    except UnicodeDecodeError:
        raise InvalidInput("it is not text in any known encoding: save it as UTF-8") from None


def read_score(value: object) -> tuple[float, Scale | None]:
    """A number, and the scale that it states for itself, as 80% and 4/5 do."""
    match = _SCORE.fullmatch(str(int(value) if isinstance(value, bool) else value).strip())
    if not match or not math.isfinite(number := float(match[1].replace(",", "."))):
        raise InvalidInput(f"its score, {str(value)[:20]!r}, is not a number")
    return number, Scale(0, 100) if match[2] else Scale(0, float(match[3])) if match[3] else None


def usual_scale(highest: float) -> Scale:
    return Scale(0, next((best for best in _USUAL_BESTS if highest <= best), _USUAL_BESTS[-1]))


def reward(score: float, scale: Scale) -> float:
    if not 0 <= (share := (score - scale.worst) / (scale.best - scale.worst)) <= 1:
        raise InvalidInput(
            f"its score, {score:g}, is not from {scale.worst:g} to {scale.best:g}; give --worst and --best"
        )
    return share


def _places(names: Sequence[str]) -> dict[str, int]:
    plain = [re.sub(r"^#\s*|\s*\(.*\)$|[ _-](text|segment|sentence)$", "", name.casefold()) for name in names]
    found = {role: [plain.index(name) for name in known if name in plain] for role, known in _NAMES.items()}
    return {role: places[0] for role, places in found.items() if places}


def _objects(path: Path, encoding: str) -> Iterator[tuple[int, Record]]:
    with path.open(
        encoding=encoding, errors="surrogateescape" if "8" in encoding else "surrogatepass"
    ) as file:
        number = 0
        try:
            for number, line in enumerate(iter(lambda: file.readline(_LINE_CHARACTERS), ""), 1):
                if line.strip():
                    record = json.loads(line.encode())
                    names, values = list(record.keys()), list(record.values())
                    record |= {role: values[place] for role, place in _places(names).items()}
                    if record.get("score", 0) is not None or record.get(
                        "confirmed"
                    ):  # or nobody has scored it
                        yield number, record
        except UnicodeError:
            raise InvalidInput(f"line {number} is not text in {encoding.upper()}") from None
        except (ValueError, AttributeError, RecursionError):
            raise InvalidInput(f"line {number} is not one whole JSON object") from None


def _table(rows: list[Row]) -> Iterator[tuple[int, Record]]:
    """Titles, notes and rows that nobody has scored are passed over."""
    full = [index for index, row in enumerate(rows) if sum(map(bool, row.cells)) > 1]
    if not full:
        if rows:
            raise InvalidInput(_NO_TABLE)
        return
    rows = [row for row in rows[full[0] : full[-1] + 1] if len(row.cells) > 1 or row.cells[0][0] != "#"]
    header = next((row for row in rows[:10] if len(_places(row.cells)) == len(_NAMES)), None)
    if header:
        rows = [row for row in rows if row.line > header.line and row.cells != header.cells]
    places = _places(header.cells) if header else _unnamed(rows)
    if not header and not _SCORE.fullmatch("".join(rows[0].cells[places["score"] :][:1])):
        raise InvalidInput(
            f"line {rows[0].line} has no score; if it is a header, name source, output and score in it"
        )
    width = len(header.cells) if header else max(places.values()) + 1
    for line, cells in rows:
        if len(cells) <= max(places.values()) or any(cells[width:]):
            raise InvalidInput(f"line {line} has {len(cells)} of the table's {width} columns")
        if all((record := {role: cells[place] for role, place in places.items()}).values()):
            yield line, record


def _unnamed(rows: list[Row]) -> dict[str, int]:
    """Two columns of text and one of numbers. With any more, only a header can tell."""
    texts, numbers = list[int](), list[int]()
    for place in range(max(len(row.cells) for row in rows)):
        cells = [cell for row in rows for cell in row.cells[place : place + 1] if cell]
        if 2 * len(cells) > len(rows) or len(cells) > 100:
            scored = 2 * sum(bool(_SCORE.fullmatch(cell)) for cell in cells) >= len(cells)
            (numbers if scored else texts).append(place)
    if (len(texts), len(numbers)) != (2, 1):
        raise InvalidInput(
            f"it has {len(texts)} columns of text and {len(numbers)} of numbers: "
            "add a header row that names source, output and score"
        )
    return dict(zip(_NAMES, texts + numbers, strict=True))
