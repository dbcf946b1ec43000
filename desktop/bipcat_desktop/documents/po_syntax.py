"""The syntax of gettext catalogues: entries that know where they lie in the text, and quoted strings."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bipcat import InvalidInput

_STRING = r'"((?:[^"\\\r\n]++|\\[^\r\n])*+)"'
_STRINGS = re.compile(_STRING)
_KEYWORD = r"msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d{1,3}\s*\])?|domain"
_TOKEN = re.compile(rf"\s*+(?:(#[^\r\n]*)(?:\r\n?|\n)?|({_KEYWORD})((?:\s*+{_STRING})++)|(\S[^\r\n]*)|\Z)")
_ESCAPES = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(.)")
_QUOTED = str.maketrans({character: "\\" + letter for letter, character in _ESCAPES.items()})


@dataclass(slots=True)
class Entry:
    comments: list[tuple[int, int, str]] = field(default_factory=list)
    """Each comment with the stretch of text that it takes, line end included."""
    context: str | None = None
    source: str | None = None
    plural: str | None = None
    targets: list[str] = field(default_factory=list)
    start: int = -1
    """Where the first keyword is."""
    targets_start: int = -1
    end: int = -1

    @property
    def flags(self) -> list[str]:
        lines = [text[2:] for _, _, text in self.comments if text.startswith("#,")]
        return [flag.strip() for line in lines for flag in line.split(",") if flag.strip()]


def parse(text: str, path: Path, encoding: str) -> list[Entry]:
    """The live entries. Obsolete ones are comments here, and are never touched."""

    def refuse(position: int, cause: str) -> InvalidInput:
        line = len(re.findall(r"\r\n?|\n", text[:position])) + 1
        return InvalidInput(f"{path}, line {line}: {cause}")

    entries, entry = [], Entry()
    for token in _TOKEN.finditer(text):
        comment, keyword, strings, _, stray = token.groups()
        if stray:
            known = stray.startswith(('"', "msgid", "msgstr", "msgctxt"))
            cause = "a string is missing, unclosed or out of place" if known else "not gettext syntax"
            raise refuse(token.start(5), f"{cause}: {stray[:40]!r}")
        if entry.targets and not (keyword and keyword.startswith("msgstr")):
            entries.append(entry)
            entry = Entry()
        if not keyword or keyword == "domain":
            if entry.start >= 0:
                raise refuse(entry.start, "this entry has no msgstr")
            if comment and comment.startswith("#~"):
                entry.comments.clear()
            elif comment:
                entry.comments.append((token.start(1), token.end(), comment))
            continue
        try:
            value = _unquote(strings, encoding)
        except (KeyError, ValueError):
            raise refuse(token.start(2), "a backslash starts no valid escape") from None
        keyword = "".join(keyword.split())
        if keyword == "msgctxt" and entry.start < 0:
            entry.context = value
        elif keyword == "msgid" and entry.source is None:
            entry.source = value
        elif entry.source is None:
            raise refuse(token.start(2), f"{keyword} comes where msgid is expected")
        elif keyword == "msgid_plural" and entry.plural is None:
            entry.plural = value
        elif keyword == (expected := _next_target(entry)):
            entry.targets_start = entry.targets_start if entry.targets else token.start(2)
            entry.targets.append(value)
            entry.end = token.end()
        else:
            raise refuse(token.start(2), f"{keyword} comes where {expected} is expected")
        if entry.start < 0:
            entry.start = token.start(2)
    return entries


def _next_target(entry: Entry) -> str:
    if entry.plural is not None:
        return f"msgstr[{len(entry.targets)}]"
    return "msgid" if entry.targets else "msgstr"


def _unquote(strings: str, encoding: str) -> str:
    def unescape(escape: re.Match[str]) -> str:
        if escape[2]:
            return _ESCAPES[escape[2]]
        numbers = escape[1].split("\\")[1:]
        return bytes(int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in numbers).decode(encoding)

    return "".join(
        [_ESCAPE.sub(unescape, part) if "\\" in part else part for part in _STRINGS.findall(strings)]
    )


def writable(value: str) -> str:
    # gettext ends a string at NUL, and joins context and message with EOT.
    return re.sub("[\0\4\ud800-\udfff]", "", value)


def quote(keyword: str, value: str) -> list[str]:
    """The lines of one keyword, broken after each line end as gettext breaks them."""
    lines = [f'"{line.translate(_QUOTED)}"' for line in re.findall(r"[^\n]+\n?|\n", value)]
    return [f"{keyword} {lines[0]}"] if len(lines) == 1 else [f'{keyword} ""', *lines]
