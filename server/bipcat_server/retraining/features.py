"""What the reward predictor knows of an entry. All of it is from the model as it was before the retraining."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from bipcat_server.models.inputs import Ids
from bipcat_server.models.vocabulary import Vocabulary
from bipcat_server.retraining.entries import Entry

HASHED = 1 << 20
"""Features are hashed to this many, and the figures of `_confidence` come after them."""

SIZE = HASHED + 9

# How much each of `Features.choices` counts: in the regression, by how much more often it stands in well-rated
# outputs than the model expects, and by how often it stands there at all.
REGRESSED, SURPLUS, USAGE = np.array(
    [
        (2, 0.3, 0.04),  # the token
        (3, 0, 0.04),  # with the source token that it translates
        (2, 0, 0),  # after the token before it
        (0, 0.2, 0),  # with both
        (2, 0, 0.05),  # after the two tokens before it
        (2, 0.5, 0),  # its stem
        (3, 0.5, 0),  # with the source token's stem
        (0, 1.2, 0),  # its form, and whether it is copied from the source
        (0, 0.6, 0),  # its form, with those of the source token and of the token before
    ],
    np.float32,
).T[:, :, None, None]

_STEM = 4
_FELT = 0.02
_SOURCE_WORDS, _SOURCE_PAIRS = 1.5, 1.0


class Features:
    def __init__(self, vocabulary: Vocabulary) -> None:
        pieces = list(map(vocabulary.piece, range(vocabulary.size)))
        self._stems = np.array([zlib.crc32(piece.strip().lower()[:_STEM].encode()) for piece in pieces])
        self._forms = np.array(list(map(_form, pieces)))

    def choices(self, entry: Entry) -> Ids:
        """[9, T, K]: the features of choosing each candidate."""
        token, aligned, stems, forms = entry.candidates, entry.aligned[:, None], self._stems, self._forms
        before, second = entry.inputs[entry.places, None], np.r_[0, entry.inputs][entry.places, None]
        kinds = (
            (token,),
            (token, aligned),
            (token, before),
            (token, before, aligned),
            (token, before, second),
            (stems[token],),
            (stems[token], stems[aligned]),
            (forms[token], np.isin(token, entry.source)),
            (forms[token], forms[before], forms[aligned]),
        )
        return np.stack([_hashed(kind, *parts) for kind, parts in enumerate(kinds)])

    def rows(self, entries: Sequence[Entry]) -> Any:
        """A sparse row for each entry."""
        columns, values = [], []
        for entry in entries:
            # How the logged token's log-probability would move with each candidate's score. So a rating is shared
            # among the doubtful tokens, and their rivals get the opposite.
            slopes = (np.arange(entry.frozen.shape[1]) == 0) - softmax(0.9 * entry.frozen, axis=1)
            felt, source = (np.abs(slopes) > _FELT) & (REGRESSED > 0), entry.source
            parts = (
                (self.choices(entry)[felt], (REGRESSED * slopes)[felt] / len(slopes)),
                (_hashed(-1, source), np.full(len(source), _SOURCE_WORDS / len(source))),
                (_hashed(-2, source[:-1], source[1:]), np.full(len(source) - 1, _SOURCE_PAIRS / len(source))),
                (np.arange(HASHED, SIZE), np.array(_confidence(entry))),
            )
            columns.append(np.concatenate([part[0] for part in parts], dtype=np.int32))
            values.append(np.concatenate([part[1] for part in parts], dtype=np.float32))
        starts = np.cumsum([0, *map(len, columns)], dtype=np.int32)
        rows = sparse.csr_array(
            (np.concatenate(values), np.concatenate(columns), starts), (len(entries), SIZE)
        )
        rows.sum_duplicates()
        return rows


def _hashed(kind: int, *parts: NDArray[Any]) -> Ids:
    mixed = np.array(kind).astype(np.uint64)
    for part in parts:
        mixed = ((mixed << 32 | mixed >> 32) ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> 40).astype(np.int64) % HASHED


def _form(piece: str) -> int:
    """Whether a piece has a space in front, and starts with a capital, a letter, a digit or a mark."""
    first = piece.strip()[:1]
    kinds = [not first, first.isupper(), first.isalpha(), first.isdigit(), True]
    return 5 * piece.startswith(" ") + kinds.index(True)


def _confidence(entry: Entry) -> list[float]:
    own, size = entry.frozen[:, 0], len(entry.places)
    entropy = -(np.exp(entry.frozen) * entry.frozen).sum(axis=1)
    return [
        *(3 * float(each.mean()) for each in (np.exp(own), np.exp(2 * own), entropy.clip(max=2))),
        float(own.clip(min=-10).mean()),
        float(own.clip(min=-10).min() / 5),
        3 / size,
        float(np.log(len(entry.inputs) / len(entry.source))),
        size / len(entry.inputs),
        float(entry.sampled),
    ]
