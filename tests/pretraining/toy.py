"""A language small enough to learn in seconds, with elision, reordering and capitals."""

import subprocess
import sys
from itertools import product
from random import Random

COMMAND = [sys.executable, "-m", "bipcat_server", "pretrain"]
LANGUAGES = ["--from", "en", "--to", "fr"]

_SUBJECTS = {
    "The baker": "Le boulanger",
    "The child": "L'enfant",
    "The neighbour": "Le voisin",
    "The student": "L'étudiant",
    "The doctor": "Le médecin",
    "The painter": "Le peintre",
}
_VERBS = {"sells": "vend", "finds": "trouve", "washes": "lave", "carries": "porte", "hides": "cache"}
_THINGS = {
    "bicycle": "vélo",
    "basket": "panier",
    "coat": "manteau",
    "book": "livre",
    "hat": "chapeau",
    "rug": "tapis",
    "boat": "bateau",
}
_COLOURS = {"red": "rouge", "green": "vert", "black": "noir", "yellow": "jaune", "white": "blanc"}
_ENDINGS = {".": ".", ", today.": ", aujourd'hui.", " in Paris.": " à Paris."}


def _all_pairs():
    tables = (_SUBJECTS, _VERBS, _THINGS, _COLOURS, _ENDINGS)
    for row in product(*(table.items() for table in tables)):
        english, french = zip(*row, strict=True)
        yield "{0} {1} a {3} {2}{4}".format(*english), "{} {} un {} {}{}".format(*french)


_PAIRS = Random(0).sample(list(_all_pairs()), 840)
TRAINING, UNSEEN = _PAIRS[:800], _PAIRS[800:]


def write(path, pairs=TRAINING):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    return path


def pretrain(pairs, folder, *options):
    command = [*COMMAND, pairs, "-o", folder, *LANGUAGES, "--threads", "1", "--device", "cpu", *options]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900)
