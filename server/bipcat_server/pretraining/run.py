"""A run from end to end: from pairs of text to a folder that the server can load."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from random import Random
from typing import Any

import numpy as np
import torch

from bipcat import Conflict, InvalidInput, command
from bipcat_server.models.shape import LSTM_FORMAT, LSTM_TYPE, read_shape
from bipcat_server.models.vocabulary import Vocabulary
from bipcat_server.pretraining import corpus
from bipcat_server.pretraining.copying import Copying
from bipcat_server.pretraining.corpus import Example, Text
from bipcat_server.pretraining.folder import Folder
from bipcat_server.pretraining.recipe import Recipe
from bipcat_server.pretraining.trainee import Trainee
from bipcat_server.pretraining.trainer import Trainer

_CHUNK = 1000
_COPIED = 0.25
"""Pairs that teach copying, for each pair of the corpus. `Copying` bounds their number."""


def pretrain(
    folder: Folder,
    training: Sequence[Text],
    validation: Sequence[Text],
    languages: Text,
    recipe: Recipe,
    device: str,
) -> list[float]:
    """Starts or resumes a run and finishes it. Returns the validation perplexity after each pass."""
    record = asdict(recipe) | {"languages": list(languages), "pairs": _digest(training, validation)}
    if folder.resumable:
        _check_same(folder, record)
    else:
        _begin(folder, training, languages, recipe, record)
    shape = read_shape(folder.path)
    vocabulary = Vocabulary(folder.path, shape)
    lessons: list[Example] = []
    with command.progress("Tokenising", len(training)) as advance:
        for first in range(0, len(training), _CHUNK):
            lessons += corpus.examples(vocabulary, training[first : first + _CHUNK], recipe.longest)
            advance(_CHUNK)
    checks = corpus.examples(vocabulary, validation, recipe.longest)
    if 2 * len(lessons) < len(training) or 2 * len(checks) < len(validation):
        raise InvalidInput(f"most pairs are longer than {recipe.longest} tokens; split them into sentences")
    command.note(
        f"Training on {len(lessons):,} pairs ({len(training) - len(lessons):,} too long) and validating on "
        f"{len(checks):,}, with {shape.vocabulary:,} pieces and {shape.width} units, on the "
        f"{'GPU' if device == 'cuda' else 'CPU'}."
    )
    copying = Copying(training)

    def lessons_of(number: int) -> list[Example]:
        copies = copying.pairs(int(_COPIED * len(training)), Random(f"{recipe.seed} {number}"))
        return lessons + corpus.examples(vocabulary, copies, recipe.longest)

    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)
    trainer = Trainer(Trainee(shape, vocabulary, torch.device(device)), recipe, folder)
    if trainer.position.perplexities or trainer.position.batch:
        command.note(f"Resuming after {len(trainer.position.perplexities)} whole passes.")
    trainer.train(lessons_of, checks)
    counts = np.bincount(np.concatenate([lesson.source for lesson in lessons]), minlength=shape.vocabulary)
    perplexities = trainer.position.perplexities
    folder.finish(
        trainer.best | {"source_counts": torch.from_numpy(counts)}, record | {"perplexities": perplexities}
    )
    return perplexities


def _digest(*parts: Sequence[Text]) -> str:
    digest = hashlib.sha256()
    for pairs in parts:
        for pair in (*pairs, ()):
            digest.update(json.dumps(pair).encode())
    return digest.hexdigest()


def _check_same(folder: Folder, record: dict[str, Any]) -> None:
    """Only the number of passes may change, so that a run can be cut short or drawn out."""
    begun = folder.config().get("training", {})
    for name, value in reversed(record.items()):
        if name != "passes" and begun.get(name) != value:
            what = "other pairs" if name == "pairs" else f"{name} {begun.get(name)}, not {value}"
            raise Conflict(
                f"the run in {folder.path} began with {what}; repeat its command or name a new folder"
            )


def _begin(
    folder: Folder, training: Sequence[Text], languages: Text, recipe: Recipe, record: dict[str, Any]
) -> None:
    pieces, size = corpus.learn_pieces(training, languages, recipe.vocabulary)
    config = {
        "model_type": LSTM_TYPE,
        "format": LSTM_FORMAT,
        "source_lang": languages[0],
        "target_lang": languages[1],
        "width": recipe.width,
        "shortcut": recipe.shortcut,
        "vocab_size": size,
        "pad_token_id": corpus.START,
        "eos_token_id": corpus.END,
        "training": record,
    }
    folder.begin(config, pieces)
