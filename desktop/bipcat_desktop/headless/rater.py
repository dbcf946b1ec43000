"""A simulated translator who only rates, with chrF as in Lam, Kreutzer and Riezler (2018)."""

import random
from collections.abc import Sequence
from statistics import fmean
from time import perf_counter
from typing import NamedTuple

from sacrebleu import BLEU, CHRF

from bipcat import BipcatError, Mode, OpenSegment, Profile, Suggestion
from bipcat.languages import primary
from bipcat_desktop.headless.manners import Control, Scale

_CHRF = CHRF()
_MOST_REQUESTS = 2_000
_THUMB_UP = 0.7
_SHUFFLED_AMONG = 200


class Quality(NamedTuple):
    chrf: float
    """The mean over sentences, as in the paper."""
    bleu: float
    chrf_signature: str
    bleu_signature: str


def quality(translations: Sequence[str], references: Sequence[str], language: str) -> Quality:
    bleu = BLEU(force=True, tokenize={"zh": "zh", "ja": "char"}.get(primary(language), "13a"))
    chrf = fmean(
        _CHRF.sentence_score(ours, [theirs]).score
        for ours, theirs in zip(translations, references, strict=True)
    )
    score = bleu.corpus_score(translations, [references]).score
    return Quality(chrf, score, str(_CHRF.get_signature()), str(bleu.get_signature()))


def reward(translation: str, reference: str, *, finished: bool) -> float:
    """chrF from 0 to 1. A partial translation is held against as many words of the reference as it has."""
    if not finished:
        reference = " ".join(reference.split()[: len(translation.split())])
    return min(_CHRF.sentence_score(translation, [reference]).score / 100, 1.0)


class Answer(NamedTuple):
    reward: float
    """What was sent."""
    chrf: float
    """What was deserved."""
    entropy: float
    """The mean over the words that were judged."""
    acknowledged: float
    """Seconds until the server had the rating on disk."""
    learned: float
    """Seconds from then until it had been learned."""
    next: float | None = None
    """Seconds from the acknowledgement to the next suggestion, if the segment had one."""


class Rater:
    def __init__(
        self, scale: Scale = Scale.CHRF, noise: float = 0.0, control: Control | None = None, seed: int = 0
    ) -> None:
        """`noise` is the standard deviation of an error added to each chrF, before it is put on the scale."""
        self._scale, self._noise, self._control = scale, noise, control
        self._random = random.Random(seed)
        self._deck: list[float] = []

    def judge(self, chrf: float) -> float:
        """The reward that this rater gives to a translation of that chrF."""
        worth = min(max(self._careless(chrf) + self._random.gauss(0, self._noise), 0.0), 1.0)
        if self._scale is Scale.STARS:
            return max(round(5 * worth), 1) / 5
        return float(worth >= _THUMB_UP) if self._scale is Scale.THUMBS else worth

    def rate_segment(
        self, profile: Profile, segment: OpenSegment, reference: str, mode: Mode | None, mu: float
    ) -> list[Answer]:
        """Answers every request for feedback on one segment or, with no mode, rates its greedy translation.

        In Complete mode the rater takes words that it gave `mu` and reads on; after less, it asks for others.
        """
        answers: list[Answer] = []
        prefix, since = "", 0.0
        for _ in range(_MOST_REQUESTS):
            suggestion = segment.suggest(prefix, mode or Mode.COMPLETE)
            if answers:
                answers[-1] = answers[-1]._replace(next=perf_counter() - since)
            if mode is Mode.COMPLETE and not suggestion.request:
                return answers
            end = suggestion.request.end if suggestion.request else len(suggestion.content)
            judged = prefix + suggestion.content[:end].text
            finished = suggestion.finished and judged.rstrip() == (prefix + suggestion.text).rstrip()
            chrf = reward(judged, reference, finished=finished)
            given, began = self.judge(chrf), perf_counter()
            segment.rate(suggestion, given)
            since = perf_counter()
            profile.wait_until_learned()  # or a run would depend on the machine's speed
            answers.append(
                Answer(given, chrf, _entropy(suggestion, end), since - began, perf_counter() - since)
            )
            if mode is None or (finished and (mode is Mode.GUIDED or given >= mu)):
                return answers
            if mode is Mode.COMPLETE and given >= mu:
                prefix = judged
        raise BipcatError(f"the server asked for more than {_MOST_REQUESTS:,} ratings of one segment")

    def _careless(self, chrf: float) -> float:
        if self._control is Control.SHUFFLED:
            # Later ratings are not known yet, so each goes into a deck, and one is drawn in its place.
            self._deck.append(chrf)
            drawn = self._random.randrange(len(self._deck))
            return self._deck.pop(drawn) if len(self._deck) > _SHUFFLED_AMONG else self._deck[drawn]
        if self._control:
            return self._random.uniform(0, 0.2) + 0.8 * (self._control is Control.HIGH)
        return chrf


def _entropy(suggestion: Suggestion, end: int) -> float:
    return fmean([word.entropy for word in suggestion.words if word.start < end] or [0.0])
