"""Timing, and Markdown rows."""

import time

SETTLE_SECONDS = 0.1
"""Lets one side's spinning threads go to sleep."""


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def table(*headings):
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def ms(seconds):
    return f"{1000 * seconds:,.{2 if seconds < 0.004 else 1 if seconds < 0.1 else 0}f}"


def versus(ours, theirs):
    return ms(ours), ms(theirs), f"{theirs / ours:.2f}"
