"""Keeps the server's memory level, which Python's collector and glibc's allocator do not by themselves."""

import ctypes
import gc
import platform
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_SWEEP_EVERY = 1.0
_TRIM_EVERY = 15.0
_LONGEST_SWEEP = 0.01


def share_one_heap() -> None:
    """With a heap for each thread, each keeps the most that it ever needed: gigabytes, in a busy server."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
        # Fresh pages cost more than filling them, so large arrays reuse the heap, which only the sweeper trims.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 256 << 20)


class Sweeper:
    """Python times its collections by the number of objects, but a dead cycle of ours may hold megabytes."""

    def __init__(self) -> None:
        self._due = self._trim_due = 0.0

    def sweep(self) -> None:
        if time.monotonic() > self._due:
            start = time.thread_time()
            gc.collect()
            if time.thread_time() - start > _LONGEST_SWEEP:  # a library or a large profile has been loaded
                _settle()
            self._due = time.monotonic() + _SWEEP_EVERY
        if (
            _GLIBC and time.monotonic() > self._trim_due
        ):  # learning leaves large holes between small, lasting arrays
            _GLIBC.malloc_trim(0)
            self._trim_due = time.monotonic() + _TRIM_EVERY


def give_back() -> None:
    """After unloading, returns all that is free to the system."""
    _settle()
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def _settle() -> None:
    """Collects everything, and leaves what survives out of later sweeps, so that no keystroke feels them."""
    gc.unfreeze()
    gc.collect()
    gc.freeze()
