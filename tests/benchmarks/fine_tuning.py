"""The usual recipe for online adaptation, as the baseline: one full fine-tuning step a segment, in transformers.

python -m tests.benchmarks.fine_tuning PAIRS.tsv --to fr [--offset N] [--limit N] [--rates 0 1e-4 2e-4 4e-4]
"""

import argparse
import statistics
import time
from pathlib import Path

import torch
from transformers import T5ForConditionalGeneration

from bipcat.pairs import read_pairs
from bipcat_server.models import download
from bipcat_server.models.catalogue import T5_LANGUAGES
from bipcat_server.models.shape import read_shape
from bipcat_server.models.vocabulary import Vocabulary
from tests.support import MODEL


def words_right(vocabulary, words, logits):
    """How many of the words are predicted whole, each given the words and the space before it."""
    logits = logits.index_fill(1, torch.tensor(vocabulary.never), -torch.inf)
    starts = torch.from_numpy(vocabulary.word_starts)
    best, best_start = logits.argmax(1).tolist(), starts[logits[:, starts].argmax(1)].tolist()
    right = position = 0
    for tokens in words:
        end = position + len(tokens)
        predicted = (best_start[position], *best[position + 1 : end])
        right += predicted == tokens and (vocabulary.starts_word(best[end]) or best[end] == vocabulary.end)
        position = end
    return right


def run(pairs, language, rate, fused=True):
    """Next-word accuracy in per cent, each segment scored before it is learned, and each step's CPU time."""
    folder = download.fetch(MODEL, "", lambda _: None).folder
    vocabulary = Vocabulary(folder, read_shape(folder))
    model = T5ForConditionalGeneration.from_pretrained(folder).eval()
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=fused)
    right = total = 0
    seconds = []
    for pair in pairs:
        source = vocabulary.source_tokens(f"translate English to {T5_LANGUAGES[language]}: {pair.source}")
        words = [vocabulary.target_tokens(" " + word) for word in pair.target.split()]
        target = vocabulary.readable(sum(words, ()))
        start = time.process_time()
        with torch.set_grad_enabled(rate > 0):
            output = model(
                torch.tensor([[*source, vocabulary.end]]), labels=torch.tensor([[*target, vocabulary.end]])
            )
        if rate:
            output.loss.backward()
            optimiser.step()
            optimiser.zero_grad()
        seconds.append(time.process_time() - start)
        right += words_right(vocabulary, words, output.logits[0].detach())
        total += len(words)
    return 100 * right / total, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--to", default="fr")
    parser.add_argument("--offset", type=int, default=0)
    parser.add_argument("--limit", type=int, default=500)
    parser.add_argument("--rates", type=float, nargs="+", default=[0, 1e-4, 2e-4, 4e-4])
    options = parser.parse_args()
    torch.set_num_threads(1)
    pairs = read_pairs(options.pairs)[options.offset :][: options.limit]
    for rate in options.rates:
        accuracy, seconds = run(pairs, options.to, rate)
        print(
            f"rate {rate:g}: accuracy {accuracy:.2f}, step {statistics.median(seconds) * 1e3:.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
