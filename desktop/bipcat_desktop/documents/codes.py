"""What can be wrong with a target's inline codes, and how it is put right before a file is written."""

from collections import Counter
from collections.abc import Collection

from bipcat import Code, CodeKind, Content

TARGET_ONLY = "+"
"""Starts the id of a code that the client's file has in the target alone, such as a reviewer's comment."""


def shorten(label: str) -> str:
    label = " ".join(label.split())
    return label if len(label) <= 24 else label[:23] + "…"


def _name(code: Code) -> str:
    half = {CodeKind.OPEN: "Opening tag", CodeKind.CLOSE: "Closing tag", CodeKind.STANDALONE: "Tag"}[
        code.kind
    ]
    return f"{half} {code.id} ({code.label})" if code.label else f"{half} {code.id}"


def code_faults(source: Content, target: Content) -> list[str]:
    """One sentence for each code that is missing, repeated, foreign or out of order."""
    wanted, found = dict.fromkeys(source.codes), Counter(target.codes)
    faults = [f"{_name(code)} is missing" for code in wanted if code not in found]
    opened: list[str] = []
    for code, count in found.items():
        if code not in wanted and not code.id.startswith(TARGET_ONLY):
            faults.append(f"{_name(code)} is not in the source")
            continue
        if count > 1:
            faults.append(f"{_name(code)} appears {count} times")
        if code.kind is CodeKind.OPEN and Code(CodeKind.CLOSE, code.id) in found:
            opened.append(code.id)
        elif code.kind is CodeKind.CLOSE and code.id in opened:
            if opened[-1] != code.id:
                faults.append(f"Tags {code.id} and {opened[-1]} overlap")
            opened.remove(code.id)
        elif code.kind is CodeKind.CLOSE and Code(CodeKind.OPEN, code.id) in found:
            faults.append(f"{_name(code)} comes before its opening tag")
    return faults


def mend_codes(source: Content, target: Content, allowed: Collection[Code] = ()) -> Content:
    """The target with all its text, and each of the source's codes once and properly nested.

    Missing codes go at the end, and a pair that is left open closes as late as it can. Codes that are neither
    in the source nor `allowed` are dropped.
    """
    if not (wanted := source.codes) and not target.codes:
        return target
    unused = {code: code for code in (*allowed, *wanted)}
    runs: list[str | Code] = []
    closers: list[Code] = []
    for part in (target.runs, wanted):
        for run in part:
            if isinstance(run, str):
                runs.append(run)
            elif run.kind is CodeKind.CLOSE:
                while run in closers:
                    runs.append(closers.pop())
            elif run in unused:
                runs.append(unused.pop(run))
                if run.kind is CodeKind.OPEN:
                    closer = Code(CodeKind.CLOSE, run.id)
                    closers.append(unused.get(closer, closer))
        while closers:
            runs.append(closers.pop())
    return Content(*runs)
