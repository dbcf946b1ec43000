"""Resuming, the schedule, and all that the command refuses."""

import json
from dataclasses import replace
from random import Random

import pytest

from bipcat import Conflict, InvalidInput, NotFound
from bipcat_server.models import download
from bipcat_server.models.shape import read_shape
from bipcat_server.pretraining import corpus, run, trainer
from bipcat_server.pretraining.copying import Copying
from bipcat_server.pretraining.folder import Folder
from bipcat_server.pretraining.recipe import PAPER, suited
from tests.pretraining import toy

SMALL = replace(suited(120, 8000), width=16, passes=2, batch=32)


def train(path, recipe=SMALL, pairs=toy.TRAINING[:120]):
    folder = Folder(path)
    with folder.held():
        return run.pretrain(folder, *corpus.hold_out(pairs), ("en", "fr"), recipe, "cpu")


def interrupt(path, steps):
    step, left = trainer.Trainer._step, iter(range(steps))

    def failing(*arguments):
        if next(left, None) is None:
            raise KeyboardInterrupt
        step(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer, "_SAVE_EVERY", -1)
        patch.setattr(trainer.Trainer, "_step", failing)
        train(path)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("steps", [0, 2, 7])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, steps):
    train(tmp_path / "whole")
    interrupt(tmp_path / "broken", steps)
    with pytest.raises(NotFound, match="not finished"):
        download.find(str(tmp_path / "broken"))
    train(tmp_path / "broken")
    assert contents(tmp_path / "broken") == contents(tmp_path / "whole")
    assert sorted(contents(tmp_path / "whole")) == ["config.json", "model.safetensors", "spiece.model"]


def test_a_run_is_resumed_only_as_it_began_but_may_be_cut_short(tmp_path):
    interrupt(tmp_path, 7)
    before = contents(tmp_path)
    with pytest.raises(Conflict, match="width 16, not 32"):
        train(tmp_path, replace(SMALL, width=32))
    with pytest.raises(Conflict, match="other pairs"):
        train(tmp_path, pairs=toy.TRAINING[1:121])
    assert contents(tmp_path) == before
    assert len(train(tmp_path, replace(SMALL, passes=1))) == 1
    with pytest.raises(Conflict, match="finished model"):
        train(tmp_path)


def test_a_damaged_checkpoint_and_a_newer_format_are_refused_untouched(tmp_path):
    interrupt(tmp_path, 1)
    (tmp_path / download.UNFINISHED).write_bytes(b"cut")
    with pytest.raises(InvalidInput, match="damaged"):
        train(tmp_path)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 2}))
    before = contents(tmp_path)
    for use in (train, read_shape):
        with pytest.raises(InvalidInput, match="newer"):
            use(tmp_path)
    assert contents(tmp_path) == before


def test_two_runs_cannot_share_a_folder(tmp_path):
    with Folder(tmp_path).held(), pytest.raises(Conflict, match="another run"):
        train(tmp_path)


def test_paragraphs_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match="split them into sentences"):
        train(
            tmp_path, pairs=[(f"{source} " * 30, f"{target} " * 30) for source, target in toy.TRAINING[:120]]
        )


@pytest.mark.parametrize(
    ("pairs", "output", "options", "message"),
    [
        ("absent.tsv", "new", [], "absent.tsv"),
        ("prose.txt", "new", [], "not a pair file"),
        ("few.tsv", "new", [], "has 20 different sources"),
        ("pairs.tsv", "new", ["--to", "EN"], "both en"),
        ("pairs.tsv", "new", ["--to", "French!"], "not a language code"),
        ("pairs.tsv", "new", ["--passes", "0"], "--passes"),
        ("pairs.tsv", "pairs.tsv", [], "is a file"),
        ("pairs.tsv", ".", [], "holds other files"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(tmp_path, pairs, output, options, message):
    toy.write(tmp_path / "pairs.tsv")
    toy.write(tmp_path / "few.tsv", toy.TRAINING[:20] * 10)
    (tmp_path / "prose.txt").write_text("Some prose.\nAnd more of it.\n")
    (tmp_path / "config.json").write_text('{"model_type": "marian"}')
    before = contents(tmp_path)
    result = toy.pretrain(tmp_path / pairs, tmp_path / output, *options)
    [line] = result.stderr.splitlines()
    assert result.returncode != 0
    assert message in line
    assert contents(tmp_path) == before


def test_no_source_is_both_trained_and_validated_on():
    pairs = toy.TRAINING + [(source.upper(), target) for source, target in toy.TRAINING]
    for given in (None, toy.TRAINING[:5]):
        training, validation = corpus.hold_out(pairs, given)
        assert len(training) == len(pairs) - 2 * len(validation) < len(pairs)
        assert {source.lower() for source, _ in training}.isdisjoint(s.lower() for s, _ in validation)


def test_the_papers_rate_is_halved_on_a_rise_from_the_fifth_pass_on():
    perplexities = [9, 10, 8, 9, 10, 7, 8]
    assert [trainer.Position(perplexities[:count]).halvings for count in range(8)] == [0, 0, 0, 0, 0, 1, 1, 2]
    assert PAPER.rate_at(0) == PAPER.rate_at(0.99) == 1e-3


def test_a_copied_word_takes_the_place_of_a_word_and_of_its_translation():
    pairs = list(Copying(toy.TRAINING).pairs(200, Random(0)))
    with_stand_in = [pair for pair in pairs if "X1" in pair[0]]
    assert len(with_stand_in) > 10
    for source, target in with_stand_in:
        assert target.count("X1") == 1
        assert source.endswith("in X1.") == target.endswith("à X1.")
        assert ("a red X1" in source) <= ("un X1 rouge" in target)
