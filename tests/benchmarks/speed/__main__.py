"""BipCAT beside CTranslate2 int8, with the same model and cores in the same run. Prints Markdown tables.

Run it on an idle machine. The two sides take turns, so that neither works while the other is timed.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from bipcat.pairs import read_pairs
from tests.benchmarks.speed import avx2, commands, keystrokes, shapes
from tests.benchmarks.speed.peer import LANGUAGES
from tests.support import MODEL, SHARED, private_home

SECTIONS = {
    "typing": keystrokes.typing,
    "paced": keystrokes.paced,
    "moving": keystrokes.moving,
    "document": keystrokes.document,
    "commands": commands.run,
    "shapes": shapes.on_cpu,
    "gpu": shapes.on_gpu,
    "avx2": avx2.run,
}


def read_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="what to time")
    add("--pairs", type=Path, default=SHARED / "corpora/tico19.en-fr.tsv", help="a pair file from English")
    add("--to", choices=LANGUAGES, default="fr", help="its target language")
    add("--offset", type=int, default=600, help="pairs to pass over")
    add("--used", type=int, default=40, help="the next pairs, which are confirmed beforehand")
    add(
        "--segments",
        type=int,
        default=20,
        help="the pairs after those, which are typed; other rows take half",
    )
    add("--document", type=int, default=2000, help="how many of them the batched document has")
    add("--pause", type=float, default=0.25, help="seconds before each deviation, at a person's pace")
    add("--shapes", nargs="+", choices=shapes.SHAPES, default=list(shapes.SHAPES), help="Marian's sizes")
    add("--gpu-device", choices=("cuda", "cpu"), default="cuda", help="cpu tries that section without a GPU")
    return parser.parse_args()


class Text:
    """Read when a section first needs it, as those on random weights need no data."""

    def __init__(self, options):
        self._options = options

    @property
    def used(self):
        return self._pairs[: self._options.used]

    @property
    def fresh(self):
        return self._pairs[self._options.used :]

    @cached_property
    def _pairs(self):
        """A repeated source would be answered from the memory, without the model."""
        pairs = read_pairs(self._options.pairs)[self._options.offset :]
        return list({pair.source: pair for pair in pairs}.values())


def main():
    options = read_options()
    text = Text(options)
    print(f"{MODEL}; {options.pairs.name} from pair {options.offset}, the first {options.used} confirmed.")
    print(
        f"{os.cpu_count()} cores with {avx2.instructions()}; ONNX Runtime {version('onnxruntime')}, ", end=""
    )
    print(
        f"CTranslate2 {version('ctranslate2')}. Times are in ms, and ratios above 1 are in BipCAT's favour."
    )
    with tempfile.TemporaryDirectory() as folder, private_home(Path(folder)):
        for name in options.sections:
            start = time.monotonic()
            SECTIONS[name](text, options)
            print(f"({name} took {time.monotonic() - start:.0f} s)", file=sys.stderr)


main()
