"""Which sources an adapter has learned from, so that it can hold back on text unlike them."""

from collections.abc import Iterable
from itertools import pairwise
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from bipcat_server.store.checkpoints import Arrays

FAMILIAR = 0.6
"""A text is unfamiliar if the share of it that was seen before is less than this part of the usual share."""

RECENT = 50

_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+"
)
_STEM = 6
"""Words count as the same if this many first letters are, which covers most inflection in any language."""

_BYTES = 1 << 20


def features(text: str) -> list[str | tuple[str, str]]:
    """Words and pairs of words, each once."""
    words = [word[:_STEM] for word in _WORD.findall(text.casefold())]
    return list(dict.fromkeys([*words, *pairwise(words)]))


def having_seen(arrays: Arrays, sources: Iterable[str]) -> Arrays:
    """The arrays of a state that change when it learns from these sources.

    `seen` has a bit for each feature. `seen_shares` says how much of each recent source had been seen before it,
    and `seen_last` which came last, since a segment's ratings and its confirmation count once.
    """
    seen = arrays["seen"].copy() if "seen" in arrays else np.zeros(_BYTES, np.uint8)
    shares, last = (arrays.get(name, np.zeros(0)).tolist() for name in ("seen_shares", "seen_last"))
    for source in sources:
        if last != (last := [_hash(source)]):
            places, bits = _bits(source, len(seen))
            shares.append(_share(seen, places, bits))
            np.bitwise_or.at(seen, places, bits)
    return {"seen": seen, "seen_shares": np.array(shares[-RECENT:]), "seen_last": np.array(last)}


def is_unfamiliar(arrays: Arrays, text: str) -> bool:
    if "seen" not in arrays:
        return False
    seen, shares = arrays["seen"], arrays["seen_shares"]
    return _share(seen, *_bits(text, len(seen))) * len(shares) < FAMILIAR * float(shares.sum())


def _hash(value: object) -> int:
    """Unlike Python's own, the same in every process."""
    return crc32(ascii(value).encode())


def _bits(text: str, size: int) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    hashes = np.array(list(map(_hash, features(text))), np.int64)
    return hashes // 8 % size, (1 << hashes % 8).astype(np.uint8)


def _share(seen: NDArray[np.uint8], places: NDArray[np.int64], bits: NDArray[np.uint8]) -> float:
    return np.count_nonzero(seen[places] & bits) / max(len(places), 1)
