"""A simulated translator who only rates, with chrF as in Lam, Kreutzer and Riezler (2018)."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from sacrebleu import BLEU, CHRF

from bipcat import BipcatError, Mode, OpenSegment, Profile
from bipcat.languages import primary

_CHRF = CHRF()
_MOST_REQUESTS = 2_000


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


def rate_segment(
    profile: Profile, segment: OpenSegment, reference: str, mode: Mode, mu: float
) -> list[float]:
    """Answers every request for feedback on one segment, and returns the rewards.

    In Complete mode the rater takes words that earn `mu` and reads on; after less, it asks for others.
    """
    rewards: list[float] = []
    prefix = ""
    for _ in range(_MOST_REQUESTS):
        suggestion = segment.suggest(prefix, mode)
        if mode is Mode.GUIDED:
            judged = suggestion.text
        elif suggestion.request:
            judged = prefix + suggestion.content[: suggestion.request.end].text
        else:
            return rewards
        finished = suggestion.finished and judged.rstrip() == (prefix + suggestion.text).rstrip()
        rewards.append(reward(judged, reference, finished=finished))
        segment.rate(suggestion, rewards[-1])
        profile.wait_until_learned()  # or a run would depend on the machine's speed
        if finished:
            return rewards
        if mode is Mode.COMPLETE and rewards[-1] >= mu:
            prefix = judged
    raise BipcatError(f"the server asked for more than {_MOST_REQUESTS:,} ratings of one segment")
