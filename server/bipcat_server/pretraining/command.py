"""`bipcat-server pretrain`. It checks its arguments before it imports anything heavy."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from bipcat import InvalidInput, command, languages
from bipcat.pairs import read_pairs
from bipcat_server.options import DeviceOption
from bipcat_server.pretraining.recipe import PAPER, suited

_FEWEST_SOURCES = 100


def pretrain(
    pairs: Annotated[Path, typer.Argument(metavar="PAIRS.tsv", help="A source and its translation a row.")],
    source: Annotated[str, typer.Option("--from", metavar="LANG", help="The source language, such as en.")],
    target: Annotated[str, typer.Option("--to", metavar="LANG", help="The target language, such as fr.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="A new folder, or a run to resume.")
    ],
    validation: Annotated[
        Path | None, typer.Option(metavar="PAIRS.tsv", help="Instead of holding out some of the pairs.")
    ] = None,
    preset: Annotated[
        Literal["auto", "paper"], typer.Option(help="Sizes and schedule: to suit the corpus, or BIP-NMT's.")
    ] = "auto",
    passes: Annotated[int | None, typer.Option(min=1, help="Over the corpus.")] = None,
    width: Annotated[
        int | None, typer.Option(min=16, max=2048, help="Of the embeddings and the LSTMs.")
    ] = None,
    vocabulary: Annotated[
        int | None, typer.Option(min=200, max=200_000, help="The most words and pieces, for both languages.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    device: DeviceOption = "auto",
    threads: Annotated[
        int, typer.Option(min=0, max=1024, envvar="BIPCAT_THREADS", help="0 is one a core.")
    ] = 0,
) -> None:
    """Train the LSTM of the BIP-NMT paper from nothing. Run the same command again to resume."""
    from bipcat_server.pretraining.folder import Folder

    tags = languages.normalise(source), languages.normalise(target)
    if tags[0] == tags[1]:
        raise InvalidInput(f"--from and --to are both {tags[0]}")
    folder = Folder(output)
    training, checks = _read(pairs, tags, validation)
    characters = sum(len(side) for pair in training for side in pair)
    chosen: dict[str, Any] = {"passes": passes, "width": width, "vocabulary": vocabulary, "seed": seed}
    recipe = replace(
        PAPER if preset == "paper" else suited(len(training), characters),
        **{name: value for name, value in chosen.items() if value is not None},
    )

    import torch

    from bipcat_server.models.model import Device
    from bipcat_server.pretraining import run

    processor = Device(device).resolve()
    if threads:
        torch.set_num_threads(threads)
    try:
        with folder.held():
            perplexities = run.pretrain(folder, training, checks, tags, recipe, processor.value)
    except torch.OutOfMemoryError:
        raise InvalidInput("the GPU is out of memory; use a smaller --vocabulary or --width") from None
    best = min(perplexities)
    print(
        command.one_line(
            f"Kept pass {perplexities.index(best) + 1}, with a validation perplexity of {best:.2f}. "
            f"Use it with --model {output}"
        )
    )


def _read(
    path: Path, tags: tuple[str, str], validation: Path | None
) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The pairs to train on and those to validate on."""
    from bipcat_server.pretraining.corpus import hold_out

    def texts(file: Path) -> list[tuple[str, str]]:
        return [(str(pair.source), str(pair.target)) for pair in read_pairs(file, *tags)]

    training, checks = hold_out(texts(path), None if validation is None else texts(validation))
    if validation is not None and not checks:
        raise InvalidInput(f"{validation} holds no pairs")
    usable = training if validation else training + checks
    if (count := len({source for source, _ in usable})) < _FEWEST_SOURCES:
        apart = " that are not in the validation file" if validation else ""
        raise InvalidInput(
            f"{path} has {count} different sources{apart}; training needs at least {_FEWEST_SOURCES}, "
            "and thousands to be of use"
        )
    return training, checks
