"""Timing, the server's memory, and Markdown rows."""

import re
import time
from contextlib import contextmanager
from pathlib import Path

from bipcat import local

SETTLE_SECONDS = 0.1
"""Lets one side's spinning threads go to sleep."""


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


@contextmanager
def peak_memory(over):
    """Prints the most that the running server holds meanwhile. Only Linux tells."""
    process = Path(f"/proc/{local.ensure_running().pid}")
    if process.exists():
        (process / "clear_refs").write_text("5")  # forgets the peak so far
    yield
    if process.exists():
        peak = int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) * 1024
        print(
            f"\nOver {over}, with one profile at a time, the server's peak memory was {peak / 1e6:,.0f} MB."
        )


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
