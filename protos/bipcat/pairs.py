"""Pair files: a source and its translation on each row, as corpora and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from bipcat import languages
from bipcat.errors import InvalidInput
from bipcat.values import Pair

_SEPARATORS = "\t;,|"
_SOURCE = re.compile(r"(source|src|original)([ _-]?(text|segment|sentence|string))?", re.IGNORECASE)
_TARGET = re.compile(
    r"(target|tgt|trg|translation|reference)([ _-]?(text|segment|sentence|string))?", re.IGNORECASE
)
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+"(?![^\t\n])')
_NO_TABLE = "it is not a pair file, where each line holds a source, a tab and a translation"


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_pairs(
    path: Path, source_language: str | None = None, target_language: str | None = None
) -> list[Pair]:
    """The rows that have both a source and a translation.

    Titles and a header are passed over. With the languages given, a header that names its columns by
    language decides which column is which.
    """
    separators = "\t" if path.suffix.lower() == ".txt" else _SEPARATORS  # or prose would pass for a table
    try:
        return _pairs(read_rows(path.read_bytes(), separators), source_language, target_language)
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not text in any known encoding: save it as UTF-8") from None
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def read_rows(data: bytes, separators: str = _SEPARATORS, no_table: str = _NO_TABLE) -> list[Row]:
    """The rows that hold something, split at the separator that gives the most even table."""
    import chardet

    text = data.decode(
        chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"] or "utf-8"
    )
    text = re.sub(r"\r\n?", "\n", text)
    text = re.sub(r"\Asep=.\n", "\n", text)  # Excel's hint
    sample = text[:100_000]
    lines = [line for line in sample.split("\n") if line.strip()]
    if 2 * sum("\t" in line for line in lines) > len(lines):
        separator = "\t"  # prose is full of the others
    else:
        separator = max(separators, key=lambda separator: _evenness(sample, separator))
    quoted = separator != "\t" or _is_quoted(text)
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    try:
        rows = [Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise InvalidInput(f"line {reader.line_num} is not a row of a table ({error})") from None
    rows = [row for row in rows if any(row.cells)]
    if separator != "\t" and 2 * sum(len(row.cells) > 1 for row in rows) <= len(rows):
        raise InvalidInput(no_table)  # prose with a few commas
    return rows


def _evenness(sample: str, separator: str) -> int:
    """How many rows have the commonest number of cells."""
    rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=True)
    return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)


def _is_quoted(text: str) -> bool:
    """Whether quotation marks are a spreadsheet's wrapping. In a corpus they belong to the sentences."""
    rest = _QUOTED_CELL.sub("", text)
    if '"' in rest:
        return False
    every_cell = not any("\t" in line and re.search(r"[^\W\d]", line) for line in rest.split("\n"))
    return every_cell or all(re.search('["\t\n,;]', found[1:-1]) for found in _QUOTED_CELL.findall(text))


def _pairs(rows: list[Row], source_language: str | None, target_language: str | None) -> list[Pair]:
    full = [index for index, row in enumerate(rows) if sum(map(bool, row.cells)) > 1]
    if not full:
        if any(len(row.cells) == 1 for row in rows):
            raise InvalidInput(_NO_TABLE)
        return []
    rows = rows[full[0] : full[-1] + 1]  # without titles and footnotes
    columns = _header(rows[0].cells, source_language, target_language)
    if columns:
        header, *rows = rows
        rows = [row for row in rows if row.cells != header.cells]
        width = len(header.cells)
    else:
        width = Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1)[0][0]
    rows = [row for row in rows if len(row.cells) > 1 or not row.cells[0].startswith("#")]
    for line, cells in rows:
        # Either may be a sentence that a line break or a separator has cut in two.
        if len(cells) == 1 or any(cells[width:]):
            found = "no separator" if len(cells) == 1 else f"{len(cells)} columns"
            raise InvalidInput(f"line {line} has {found}, but the table has {width} columns")
        cells += [""] * (width - len(cells))
    source, target = columns or _text_columns(rows, width)
    return [Pair(cells[source], cells[target]) for _, cells in rows if cells[source] and cells[target]]


def _header(
    cells: list[str], source_language: str | None, target_language: str | None
) -> tuple[int, int] | None:
    """The source's and the target's column, if this row names them."""
    names = [re.sub(r"\s*\(.*\)$|^#\s*", "", cell) for cell in cells]
    roles = [[i for i, name in enumerate(names) if role.fullmatch(name)] for role in (_SOURCE, _TARGET)]
    if all(roles):
        return roles[0][0], roles[1][0]
    tags = [tag.lower() for tag in (source_language, target_language) if tag]
    wanted = list(map(languages.primary, tags))
    # A rarer language's code is too often a word.
    known = languages.by_name() | {code: code for code in (*languages.COMMON, *wanted)}
    named: dict[str, int] = {}
    for index, name in enumerate(names):
        code = languages.primary(known.get(re.sub(r"[-_]\w{2,4}$", "", name.casefold()), ""))
        if code and (code not in named or name.lower().replace("_", "-") in tags):
            named[code] = index
    if len(named) < 2:
        return None
    if len(wanted) < 2 and len(named) == 2:
        wanted = list(named)
    if len(wanted) < 2 or not named.keys() >= set(wanted):
        hint = f"not {' and '.join(wanted)}" if len(wanted) == 2 else "so both languages must be given"
        raise InvalidInput(f"its columns are {' and '.join(named)}, {hint}")
    return named[wanted[0]], named[wanted[1]]


def _text_columns(rows: list[Row], width: int) -> tuple[int, int]:
    """The two columns that are not row numbers, scores or empty."""
    columns = [
        i for i in range(width) if width == 2 or any(re.search(r"[^\W\d]", row.cells[i]) for row in rows)
    ]
    if len(columns) != 2:
        raise InvalidInput(f"{len(columns)} columns hold text: add a header row that names source and target")
    return columns[0], columns[1]
