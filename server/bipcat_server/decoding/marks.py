"""Punctuation that runs on. A model can loop through marks without ever repeating itself exactly."""

import regex

_MARK = r"[\p{P}\p{S}]"
_RUNS = regex.compile(rf"(?:{_MARK}\s*)+")
_LAST_RUN = regex.compile(rf"(?r)(?:{_MARK}\s*)+\Z")
_CLOSERS = {")": ("(（", ")）"), "]": ("[［【", "]］】"), "}": ("{｛", "}｝")}

_SPARE = 3
"""A run may have this many more marks than the source's longest, such as quotes that the target language adds."""


def runs_on(text: str, piece: str, source: str) -> bool:
    """Whether a text's last piece closes a bracket that is not open, or draws a run of marks out too far."""
    for closer in _CLOSERS.keys() & piece:
        if _unopened(text, closer) > max(_unopened(source, closer), 0):
            return True
    run = _LAST_RUN.match(text) if piece.strip() else None
    if not run or (size := _size(run[0])) <= _SPARE:
        return False
    return size > _SPARE + max(map(_size, _RUNS.findall(source)), default=0)


def last_closer(text: str, source: str) -> str | None:
    """The bracket that is left to close, or "" if none is.

    It is None unless the source ends in a bracket, and the text has opened all that the source does.
    """
    if source[-1:] not in _CLOSERS or any(
        text.count(pair[0][0]) < source.count(pair[0][0]) for pair in _CLOSERS.values()
    ):
        return None
    unclosed = [closer for closer in _CLOSERS if _unopened(text, closer) < 0]
    return max(unclosed, key=lambda closer: text.rfind(_CLOSERS[closer][0][0]), default="")


def _unopened(text: str, closer: str) -> int:
    openers, closers = _CLOSERS[closer]
    return sum(map(text.count, closers)) - sum(map(text.count, openers))


def _size(run: str) -> int:
    return len("".join(run.split()))
