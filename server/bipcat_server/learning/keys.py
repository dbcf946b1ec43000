"""The memory's keys: decoder states, whitened so that their cosine says how alike two contexts are."""

import numpy as np
import safetensors.numpy

from bipcat.files import replacing
from bipcat_server.models.inputs import Floats
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps

_FORMAT = 1
_DIMENSIONS = 256
_SAMPLES, _SAMPLE_LENGTH = 192, 20


class Whitening:
    def __init__(self, direction: Direction) -> None:
        """Made once for each model and target language, from the model's own output, and kept beside the model."""
        path = direction.model.derived(
            f"whitening-{_FORMAT}-{'-'.join(map(str, direction.instruction))}.safetensors"
        )
        if not path.exists():
            fitted = {
                f"{name}.{role}": value
                for name, rows in zip(("states", "read"), _general_steps(direction), strict=True)
                for role, value in zip(("mean", "basis"), _fit(rows), strict=True)
            }
            with replacing(path) as file:
                file.write(safetensors.numpy.save(fitted))
        self._arrays = safetensors.numpy.load(path.read_bytes())

    def __call__(self, steps: Steps) -> Floats:
        """Unit vectors [2, n, dimensions]: of the states, and of what they read from the source."""
        arrays = self._arrays
        keys = np.array(
            [  # row by row: for a keystroke's few, BLAS would take longer to repack the basis than to multiply
                (steps.states - arrays["states.mean"])[:, None] @ arrays["states.basis"],
                (steps.read - arrays["read.mean"])[:, None] @ arrays["read.basis"],
            ]
        )[:, :, 0]
        keys /= np.sqrt(np.vecdot(keys, keys))[:, :, None] + 1e-9
        return keys


def _fit(rows: Floats) -> tuple[Floats, Floats]:
    variances, directions = np.linalg.eigh(np.cov(rows.T))
    variances, directions = variances[-_DIMENSIONS:], directions[:, -_DIMENSIONS:]
    basis = directions / np.sqrt(variances + 1e-4 * variances.mean())
    return rows.mean(axis=0), np.ascontiguousarray(basis, np.float32)


def _general_steps(direction: Direction) -> tuple[Floats, Floats]:
    """The model translates random strings of source pieces, each piece as frequent as in its tokeniser's corpus."""
    network, vocabulary, random = (
        direction.model.network,
        direction.model.vocabulary,
        np.random.default_rng(0),
    )
    tokens, frequencies = vocabulary.source_frequencies()
    strings = random.choice(tokens, (_SAMPLES, _SAMPLE_LENGTH), p=frequencies).tolist()
    states, read = [], []
    for first in range(0, _SAMPLES, 48):
        sources = [
            [*direction.instruction, *string, vocabulary.end] for string in strings[first : first + 48]
        ]
        context, last = network.encode(sources, {}), np.full(len(sources), vocabulary.start)
        for position in range(_SAMPLE_LENGTH):
            steps = context.read(last[:, None], np.full(len(sources), position))
            going = last != vocabulary.end
            states.append(steps.states[going, 0])
            read.append(steps.read[going, 0])
            last = np.where(going, network.predict(steps.states[:, 0])[0].argmax(axis=1), last)
    return np.concatenate(states), np.concatenate(read)
