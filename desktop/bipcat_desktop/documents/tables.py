"""Glossaries as CSV or TSV, the way spreadsheets and people save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bipcat import InvalidInput, Term
from bipcat.languages import by_name
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.encoding import decode
from bipcat_desktop.documents.multilingual import Chooser

_ROLES = (
    re.compile(r"(source|src|original)([ _-]?(term|text|language))?|term", re.IGNORECASE),
    re.compile(r"(target|tgt|trg|translation|translated)([ _-]?(term|text|language))?", re.IGNORECASE),
)
# A spreadsheet would run a cell that starts so, and we would take one that starts with # for a comment.
_NEEDS_GUARD = re.compile(r"'*[\s=+\-@#＝＋－＠]")
_COMMENT = re.compile(r"#(\s|$)")
_HEADER_ROWS = 10


def read(path: Path, source_language: str, target_language: str) -> Iterator[Term]:
    rows = _rows(decode(disk.read(path), path)[0], path)
    chooser, columns = Chooser(path, source_language, target_language), None
    for number, row in enumerate(rows[:_HEADER_ROWS]):
        if columns := _header(row, chooser, number == 0):
            del rows[: number + 1]
            break
    chooser.check()
    # Without a header, the first two columns that are in use.
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    source, target = columns or (*used, 0, 1)[:2]
    for row in rows:
        if len(row) > max(source, target) and row[source] and row[target]:
            yield Term(_unguarded(row[source]), _unguarded(row[target]))


def _rows(text: str, path: Path) -> list[list[str]]:
    """The rows with two cells or more, under the separator that gives most of them."""
    separators = ";,\t|" if path.suffix.lower() == ".csv" else "\t;,|"
    if declared := re.match(r"sep=(.)\r?\n", text):
        separators, text = declared[1], "\n" + text[declared.end() :]
    lines = ["\n" if _COMMENT.match(line) else line for line in io.StringIO(text, newline="")]
    readings = []
    for separator in separators:
        rows, fault = _split(lines, separator)
        rows = [[cell.strip() for cell in row] for row in rows]
        full = [row for row in rows if sum(map(bool, row)) > 1]
        readings.append((full, fault, separator))
    # Tabs and semicolons are rare within terms, so they win over commas that happen to be in every row.
    rows, fault, _ = max(readings, key=lambda r: (len(r[0]) * (2 if r[2] == "\t" else 1), not r[1]))
    if fault:
        raise InvalidInput(f"{path}, {fault}")
    if not rows and any(line.strip(" \t\r\n,;") and not line.startswith("#") for line in lines):
        raise InvalidInput(f"{path}: no row has two columns parted by a tab, a comma or a semicolon")
    return rows


def _split(lines: list[str], separator: str) -> tuple[list[list[str]], str]:
    """Rows, and what is wrong with their quotation marks if anything is."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    line = 1
    try:
        for row in reader:
            rows.append(row)
            line = reader.line_num + 1
    except csv.Error as error:
        # Most tools write TSV unquoted, where a quotation mark is just a character.
        fault = f"line {line}: a quotation mark is unclosed or stray ({error})" * (separator != "\t")
        return [line.split(separator) for line in lines], fault
    return rows, ""


def _header(row: list[str], chooser: Chooser, first: bool) -> tuple[int, int] | None:
    tags = [_language(cell) for cell in row]
    # A row such as "German, allemand" names one language twice, and is a term.
    if len(set(tags) - {None}) > 1 and (first or chooser.has(tags)):
        return chooser.pick(tags)
    roles = [
        [i for i, cell in enumerate(row) if role.fullmatch(re.sub(r"\s*\(.*\)", "", cell))] for role in _ROLES
    ]
    return (roles[0][0], roles[1][0]) if all(roles) else None


def _language(cell: str) -> str | None:
    """The language of a heading such as `fr`, `fr-CA`, `French`, `Français (Canada)` or `Source (en)`."""
    tag = r"([a-z]{2})([-_][a-z]{2,4}){0,2}"
    if code := re.fullmatch(rf"(?:(?:source|target|term)\W+)?({tag})\W*", cell, re.IGNORECASE):
        return code[1] if code[2].lower() in by_name().values() else None
    name = re.sub(r"(?i)^(source|target)\W+|\)$", "", cell) if re.match(r"(?i)source|target", cell) else cell
    return by_name().get(re.sub(r"(?i)[\s_]*(\(.*\)|_.*|terms?)$", "", name).casefold())


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def write(path: Path, terms: Iterable[Term], source_language: str, target_language: str) -> None:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="," if path.suffix.lower() == ".csv" else "\t")
    writer.writerow((source_language, target_language))
    for term in terms:
        cells = [cell.replace("\0", "").strip() for cell in term]
        writer.writerow(["'" + cell if _NEEDS_GUARD.match(cell) else cell for cell in cells])
    # Excel takes a file without the mark for the local code page.
    disk.write(path, text.getvalue().encode("utf-8-sig", errors="replace"))
