"""From pairs of text to what training reads: a held-out share, a set of pieces, and batches of token ids."""

import io
import math
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np
import sentencepiece
from numpy.typing import NDArray

from bipcat_server.models.moses import Moses, runs
from bipcat_server.models.vocabulary import Vocabulary

Text = tuple[str, str]
"""A source and its translation."""

START, END = 0, 1
_MOST_HELD_OUT = 2000
_ALWAYS = string.ascii_letters + string.digits + ".,"
"""Stand-ins and numbers are spelled in these. Other rare signs are left out, so that they pass as literals."""

_POOL = 32
"""Batches are cut from so many batches' worth of pairs, sorted by length."""


class Example(NamedTuple):
    """Both sides end with the end token."""

    source: NDArray[np.int32]
    target: NDArray[np.int32]


def hold_out(pairs: Sequence[Text], validation: list[Text] | None = None) -> tuple[list[Text], list[Text]]:
    """The pairs to train on, and those to validate on, which are chosen unless given. No source is in both."""
    if validation is None:
        different = list({pair[0].casefold(): pair for pair in pairs}.values())
        validation = Random(0).sample(different, min(math.ceil(len(different) / 30), _MOST_HELD_OUT))
    held = {source.casefold() for source, _ in validation}
    return [pair for pair in pairs if pair[0].casefold() not in held], validation


def learn_pieces(pairs: Sequence[Text], languages: Text, size: int) -> tuple[bytes, int]:
    """A SentencePiece model of the Moses words of both sides, and its size. Frequent words are whole pieces."""
    words: Counter[str] = Counter()
    for side, moses in enumerate(map(Moses, languages)):
        for run, count in Counter(run for pair in pairs for run in runs(pair[side])).items():
            for word in moses.words(run):
                words[word] += count
    # A name, a number or a stand-in should start with one piece, not with a bare space.
    words.update(dict.fromkeys((" " + first for first in string.ascii_uppercase + string.digits), len(pairs)))
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(f"{word}\t{count}" for word, count in words.items()),
        input_format="tsv",
        model_writer=model,
        model_type="bpe",
        vocab_size=max(size, len(set(_ALWAYS).union(*words)) + 100),
        hard_vocab_limit=False,
        character_coverage=0.99995,
        required_chars=_ALWAYS,
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        split_by_unicode_script=False,
        split_digits=True,
        max_sentencepiece_length=24,
        pad_id=START,
        eos_id=END,
        unk_id=2,
        bos_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return model.getvalue(), len(sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()))


def examples(vocabulary: Vocabulary, pairs: Iterable[Text], longest: int) -> list[Example]:
    """The pairs that are short enough, in the very tokens that the server would give them."""
    found = []
    for source, target in pairs:
        spelled = vocabulary.target_tokens(" " + " ".join(target.split()))
        sides = vocabulary.source_tokens(source), vocabulary.readable(spelled)
        if max(map(len, sides)) <= longest:
            found.append(Example(*(np.array([*side, END], np.int32) for side in sides)))
    return found


def batches(pool: Sequence[Example], size: int, random: np.random.Generator) -> list[list[Example]]:
    """Batches of like length, so that little is padded, in random order."""
    order, found = random.permutation(len(pool)), []
    for first in range(0, len(pool), _POOL * size):
        some = sorted(
            (pool[index] for index in order[first : first + _POOL * size]),
            key=lambda example: max(map(len, example)),
        )
        found += [some[start : start + size] for start in range(0, len(some), size)]
    return [found[index] for index in random.permutation(len(found))]
