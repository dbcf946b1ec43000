"""gettext's PO and POT. Only the strings and flags of changed entries are spliced into the original text."""

import re
from collections.abc import Iterator
from pathlib import Path

from bipcat import Content, InvalidInput, languages
from bipcat_desktop.documents import limits
from bipcat_desktop.documents.bilingual import Bilingual
from bipcat_desktop.documents.document import Segment, State, language_of
from bipcat_desktop.documents.encoding import Encoding, decode, line_end, marked, splice
from bipcat_desktop.documents.po_syntax import Entry, parse, quote, writable

_CHARSET = re.compile(r"charset=([\w.:-]+)", re.IGNORECASE)
_PRINTF = re.compile(r"%(?:%|(?:\((\w+)\)|(\d+)\$)?[-+ #0']*[\d*]*(?:\.[\d*]*)?([hlLzjt]*[A-Za-z@])|)")
_PRINTF_FLAGS = {f"{name}-format" for name in ("c", "objc", "python", "php", "perl", "javascript", "ruby")}
_BRACES = re.compile(r"\{\{|\}\}|\{([\w.]*)[^{}]*\}|[{}]")
_BRACE_FLAGS = {f"{name}-format" for name in ("python-brace", "perl-brace", "csharp", "java")}


class Po(Bilingual):
    def __init__(self, path: Path, data: bytes) -> None:
        super().__init__(path, data)
        self._text, self._encoding = _decode(data, path)
        self._line_end = line_end(self._text)
        entries = parse(self._text, path, self._encoding.name)
        self._header = next((e for e in entries if e.source == "" and e.context is None), None)
        self._entries = [entry for entry in entries if entry.source]
        self.target_language = language_of(self._field("Language").partition("@")[0].partition(".")[0])
        self._declared_source = language_of(self._field("X-Source-Language"))
        # By gettext's convention messages are in English, though the file does not say so.
        into_english = languages.match(self.target_language or "", "en")
        self.source_language = self._declared_source or (None if into_english else "en")
        self._stale: set[int] = set()
        self._load(self.target_language)

    def _field(self, name: str) -> str:
        found = re.search(rf"^{name}:(.*)", self._header.targets[0], re.M | re.I) if self._header else None
        return found[1].strip() if found else ""

    def _load(self, language: str | None) -> None:
        self._plural_forms = self._field("Plural-Forms")
        if not re.search(r"nplurals\s*=\s*[1-9].*plural\s*=", self._plural_forms):
            has_plurals = any(entry.plural is not None for entry in self._entries)
            self._plural_forms = _plural_forms(language) if has_plurals else ""
        counts = re.findall(r"nplurals\s*=\s*(\d{1,9})", self._plural_forms)
        if (count := int(counts[0]) if counts else 2) > limits.PLURAL_FORMS:
            raise InvalidInput(
                f"{self.path}: {count} plural forms are past the limit of {limits.PLURAL_FORMS}"
            )
        self._owners: list[tuple[Entry, range]] = []
        """For each segment: its entry, and all that entry's segments."""
        self.segments = []
        for number, entry in enumerate(self._entries, 1):
            start = len(self.segments)
            self.segments += self._read(entry, str(number), count)
            self._owners += [(entry, range(start, len(self.segments)))] * (len(self.segments) - start)
        self._restore_confirmations()
        self._opened = self.segments.copy()

    def _read(self, entry: Entry, name: str, count: int) -> Iterator[Segment]:
        notes = [f"Context: {entry.context}"] if entry.context else []
        notes += [
            text[2:].strip() for _, _, text in entry.comments if text[1:2] in (" ", ".") and text[2:].strip()
        ]
        state = State.DRAFT if "fuzzy" in entry.flags else State.CONFIRMED
        forms = [(name, entry.source or "", tuple(notes))]
        if entry.plural is not None:
            # Languages with six forms start with the one for zero; those with one have no singular.
            singular = {1: None, 6: 1}.get(count, 0)
            rule = self._plural_forms.partition(";")[2].strip(" ;")
            forms = [
                (
                    f"{name}[{form}]",
                    (form == singular and entry.source) or entry.plural,
                    (*notes, f"Plural form {form} (of 0 to {count - 1}): {rule}"),
                )
                for form in range(max(count, len(entry.targets) if any(entry.targets[count:]) else 0))
            ]
        for form, (own, source, own_notes) in enumerate(forms):
            target = entry.targets[form] if form < len(entry.targets) else ""
            yield Segment(
                own, Content(source), Content(target), state if target else State.OPEN, False, own_notes
            )

    def _sharing_a_state(self) -> list[range]:
        return list({group for _, group in self._owners if len(group) > 1})

    def _choose(self, source: str | None, target: str | None) -> None:
        self.source_language = self._declared_source or source or self.source_language
        if target and not self.target_language and not self._stale:
            self._load(target)

    def _updated(self, index: int) -> None:
        self._stale.add(self._owners[index][1].start)

    def render(self) -> bytes:
        edits = []
        for entry, group in (self._owners[index] for index in self._stale):
            if (segments := self.segments[group.start : group.stop]) != self._opened[
                group.start : group.stop
            ]:
                edits += self._edits(entry, segments)
        if not edits:
            return self._data
        declared = _CHARSET.search(self._field("Content-Type"))
        encoding, charset = self._encoding, declared[1] if declared and _is_charset(declared[1]) else None
        if charset:
            try:
                return encoding.encode(splice(self._text, [*self._header_edits(charset), *edits]))
            except UnicodeEncodeError:
                pass
        return splice(self._text, [*self._header_edits("UTF-8"), *edits]).encode()

    def _edits(self, entry: Entry, segments: list[Segment]) -> list[tuple[int, int, str]]:
        targets = [_framed(writable(segment.target.text), entry.source or "") for segment in segments]
        keywords = ["msgstr"] if entry.plural is None else [f"msgstr[{form}]" for form in range(len(targets))]
        lines = [line for pair in zip(keywords, targets, strict=True) for line in quote(*pair)]
        edits = [(entry.targets_start, entry.end, self._line_end.join(lines))]
        # Only a fuzzy entry is sure to be left out of the client's build.
        finished = all(s.state >= State.CONFIRMED for s in segments) and all(_fits(entry, t) for t in targets)
        fuzzy, flags = any(targets) and not finished, entry.flags
        previous = [(start, end, "") for start, end, text in entry.comments if text.startswith("#|")]
        if fuzzy != ("fuzzy" in flags):
            flags = ["fuzzy", *flags] if fuzzy else [flag for flag in flags if flag != "fuzzy"]
            places = [(start, end, "") for start, end, text in entry.comments if text.startswith("#,")]
            where = previous[0][0] if previous else entry.start
            start, end, _ = places[0] if places else (where, where, "")
            edits += [(start, end, f"#, {', '.join(flags)}{self._line_end}" if flags else ""), *places[1:]]
        return edits + previous * finished

    def _header_edits(self, charset: str) -> list[tuple[int, int, str]]:
        """Fills in what a template leaves open and a translation cannot do without."""
        old = header = self._header.targets[0] if self._header else ""
        fields = {"Plural-Forms": self._plural_forms}
        if not self._field("Language"):
            fields["Language"] = (self.target_language or "").replace("-", "_")
        if f"charset={charset}" not in self._field("Content-Type"):
            fields["Content-Type"] = f"text/plain; charset={charset}"
        for name, value in fields.items():
            if value and value != self._field(name):
                header, found = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", header)
                header = header if found else f"{header.rstrip()}\n{name}: {value}\n".lstrip()
        if header == old:
            return []
        lines = quote("msgstr", header)
        if self._header:
            return [(self._header.targets_start, self._header.end, self._line_end.join(lines))]
        return [(0, 0, self._line_end.join(['msgid ""', *lines, "", ""]))]


def _is_charset(name: str) -> bool:
    try:
        return bool("a".encode(name))
    except (LookupError, UnicodeError):
        return False


def _decode(data: bytes, path: Path) -> tuple[str, Encoding]:
    found = re.search(rb'"Content-Type:[^"]*charset=([\w.:-]+)', data, re.IGNORECASE)
    encoding = marked(data) or (Encoding(name) if found and _is_charset(name := found[1].decode()) else None)
    if encoding is None:
        return decode(data, path)
    body = data[len(encoding.mark) :]
    try:
        return body.decode(encoding.name), encoding
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        raise InvalidInput(
            f"{path}, line {line}: not {encoding.name}, the encoding that it declares"
        ) from None


def _plural_forms(language: str | None) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        rule = get_plural(languages.primary(language or "en"))
    except (UnknownLocaleError, ValueError):
        rule = get_plural("en")
    # CLDR gives the Romance languages a third form for round millions, which gettext catalogues do without.
    usual = re.sub(r"n != 0 && n % 1000000 == 0 \? 1 : 2", "1", rule.plural_expr)
    return f"nplurals={rule.num_plurals - (usual != rule.plural_expr)}; plural={usual};"


def _framed(target: str, source: str) -> str:
    """gettext wants a target to start and end with a line end exactly when its source does."""
    if target.startswith("\n") != source.startswith("\n") and target:
        target = "\n" + target if source.startswith("\n") else target.lstrip("\n")
    if target.endswith("\n") != source.endswith("\n") and target:
        target = target + "\n" if source.endswith("\n") else target.rstrip("\n")
    return target


def _arguments(text: str, flags: list[str]) -> set[tuple[str, str]]:
    """The name or position of each placeholder, with its type. A stray sign counts as one without a type."""
    arguments = set()
    if _PRINTF_FLAGS.intersection(flags):
        directives = [match for match in _PRINTF.finditer(text) if match[0] not in ("%%", "%m")]
        arguments |= {(m[1] or m[2] or str(n), m[3] or "") for n, m in enumerate(directives, 1)}
    if _BRACE_FLAGS.intersection(flags):
        arguments |= {(m[1] or m[0], "") for m in _BRACES.finditer(text) if m[0] not in ("{{", "}}")}
    return arguments


def _fits(entry: Entry, target: str) -> bool:
    """Whether the client's program can fill in a target. A plural form may leave placeholders out."""
    wanted, found = (_arguments(text, entry.flags) for text in (entry.plural or entry.source or "", target))
    return found <= wanted if entry.plural else found == wanted
