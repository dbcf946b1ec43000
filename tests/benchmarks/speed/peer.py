"""CTranslate2 in int8, in this process, with no adaptation."""

import os
import shutil
import time
from functools import cache

import ctranslate2
import platformdirs
from sentencepiece import SentencePieceProcessor

from bipcat_server.models import download
from tests.benchmarks.speed.tables import timed
from tests.support import MODEL

LANGUAGES = {"fr": "French", "de": "German", "ro": "Romanian"}


def convert(model, folder):
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    ctranslate2.converters.TransformersConverter(str(model)).convert(
        str(folder), quantization="int8", force=True
    )


def converted_model():
    folder = platformdirs.user_cache_path("bipcat-tests") / f"t5-small-ctranslate2-{ctranslate2.__version__}"
    if not (folder / "spiece.model").exists():  # which is written last
        original = download.fetch(MODEL, "", lambda _: None).folder
        convert(original, folder)
        shutil.copyfile(original / "spiece.model", folder / "spiece.model")
    return folder


def thread_counts():
    """Steps this small often run best on one thread."""
    return sorted({1, min(os.cpu_count(), 2), os.cpu_count()})


class Peer:
    """CTranslate2, from text to text."""

    def __init__(self, language, threads, workers=1):
        folder = converted_model()
        self.name = (
            f"{workers} × {threads} threads" if workers > 1 else f"{threads} thread{'s' * (threads > 1)}"
        )
        self.task = f"translate English to {LANGUAGES[language]}: "
        self.pieces = SentencePieceProcessor(str(folder / "spiece.model"))
        self.model = ctranslate2.Translator(
            str(folder), compute_type="int8", intra_threads=threads, inter_threads=workers
        )
        self.times = cache(self.times)  # several rows make the same requests
        self.complete("Warm up.", "")

    def encode(self, source):
        return [*self.pieces.encode(self.task + source, out_type=str), "</s>"]

    def complete(self, source, prefix, *, at_once=False, most=None):
        """The pieces after a prefix. `at_once` feeds the prefix in one pass instead of a step a piece."""
        tokens, forced = self.encode(source), self.pieces.encode(prefix, out_type=str)
        [result] = self.model.translate_batch(
            [tokens],
            [forced] if forced else None,
            beam_size=1,
            return_alternatives=at_once,
            min_decoding_length=0,
            max_decoding_length=len(forced) + (most or 2 * len(tokens)),
        )
        self.pieces.decode(result.hypotheses[0])
        return result.hypotheses[0][len(forced) :]

    def times(self, source, prefix):
        """Seconds to the first word and to the whole. For the first, it is even told where the word ends."""
        first, whole = [], []
        for at_once in (False, True) if prefix else (False,):
            start = time.perf_counter()
            pieces = self.complete(source, prefix, at_once=at_once)
            whole.append(time.perf_counter() - start)
            needed = next((n for n, piece in enumerate(pieces) if n and piece.startswith("▁")), len(pieces))
            first.append(timed(self.complete, source, prefix, at_once=at_once, most=max(needed, 1)))
        return min(first), min(whole)

    def translate(self, sources, batch):
        tokens = [self.encode(source) for source in sources]
        longest = 2 * max(map(len, tokens))
        results = self.model.translate_batch(
            tokens, beam_size=1, max_batch_size=batch, max_decoding_length=longest
        )
        return [self.pieces.decode(result.hypotheses[0]) for result in results]


@cache
def peers(language):
    return [Peer(language, threads) for threads in thread_counts()]
