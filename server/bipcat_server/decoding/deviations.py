"""Work for the translator's pauses: the words that may come instead of those suggested, and the word after each.

The decoder keeps its choices, so a deviation that was foreseen gets its first word without a pass.
"""

from collections.abc import Iterator

from bipcat_server.decoding.decoder import Decoder
from bipcat_server.models.vocabulary import Tokens

_PASSES = 36
"""So many foresee almost half of all deviations, and more add little."""

_PLACES = 16
_RIVALS = 8
_AGREEING = 0.8
"""About how often a translator goes along with one more token."""


def foresee(decoder: Decoder, suggestion: Tokens, first: int) -> Iterator[None]:
    """The suggestion is a path of which `first` tokens were typed. It yields before each pass, to be stopped."""
    vocabulary, limit = decoder.vocabulary, decoder.passes + _PASSES
    suggestion = suggestion[: decoder.room]
    try:
        yield
        for path in _likeliest(decoder, suggestion[: first + _PLACES], first):
            starts = 0
            while starts < 2 and path[-1] != vocabulary.end and len(path) < decoder.room:
                yield
                path += (decoder.best(path, hurry=True).token,)
                starts += vocabulary.starts_word(path[-1])
            decoder.rest(suggestion, first)
            if decoder.passes >= limit:
                break
        yield
        decoder.steps(suggestion)  # any other deviation then finds the caches as they were
    finally:
        decoder.rest(suggestion, first)


def _likeliest(decoder: Decoder, suggestion: Tokens, first: int) -> list[Tokens]:
    """The paths that leave the suggestion with their last token."""
    chances = {}
    for size in range(first, len(suggestion)):
        distribution = decoder.after(suggestion[:size], suggestion[size:-1])
        rivals = {*distribution.dense.argpartition(-_RIVALS)[-_RIVALS:].tolist(), *distribution.exact}
        for token in rivals - {suggestion[size]}:
            chance = _AGREEING ** (size - first) * distribution.probability(token)
            chances[*suggestion[:size], token] = chance
    return sorted(chances, key=chances.__getitem__, reverse=True)
