"""Turning typed text, which may end inside a word, into the tokens that the model would have chosen for it."""

import heapq
from collections.abc import Iterator
from itertools import count, pairwise

from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.policy import Choice, Distribution
from bipcat_server.models.vocabulary import Tokens, Vocabulary

_OPEN_TOKENS = 8
"""Of a very long word, or of text without spaces, only this many last pieces are chosen anew."""

_LONG_WORD = 3
_DETOURS = 3
"""How many spellings other than the tokeniser's own are followed; each costs a pass."""


def settle(decoder: Decoder, typed: str) -> tuple[Tokens, str]:
    """The tokens that further typing cannot change, and the text after them.

    Now and then the model spells a long word with other pieces than the tokeniser's. Its own spelling stands, or
    the suggestion could change as such a word is typed to its end.
    """
    vocabulary = decoder.vocabulary
    usual = vocabulary.target_tokens(typed)
    starts = [index for index, token in enumerate(usual) if vocabulary.piece(token)[0].isspace()]
    path: Tokens = ()
    for start, end in pairwise(starts):
        word = usual[start:end]
        if len(word) >= _LONG_WORD:
            way = _follow_greedy(decoder, path, text := vocabulary.text(word), usual[start:]) or ()
            own = tuple(choice.token for choice in way)
            word = own if vocabulary.text(own) == text else word
        path += word
    last = max(starts[-1], len(usual) - _OPEN_TOKENS)
    return path + usual[starts[-1] : last], vocabulary.text(usual[last:])


def spellings(decoder: Decoder, path: Tokens, fragment: str, width: int = 1) -> Iterator[tuple[Choice, ...]]:
    """Ways to go on from a path that spell the fragment and perhaps more, likeliest first.

    The greedy way comes first if it is one, so that typing what was suggested never changes the suggestion.
    `width` is the number of endings tried at each place.
    """
    greedy = _follow_greedy(decoder, path, fragment)
    if greedy:
        yield greedy
    yield from (way for way in _search(decoder, path, fragment, width) if way != greedy)


def _follow_greedy(
    decoder: Decoder, path: Tokens, rest: str, ahead: Tokens | None = None
) -> tuple[Choice, ...] | None:
    """The greedy choices, if they spell the text. `ahead` is a guess at them for the first pass."""
    vocabulary = decoder.vocabulary
    way: tuple[Choice, ...] = ()
    while len(path) < decoder.room:
        ahead = ahead or (None if rest == " " else vocabulary.target_tokens(rest))
        choice, ahead = decoder.best(path, ahead, hurry=True), None
        piece = vocabulary.piece(choice.token)
        if piece.startswith(rest) or (choice.token == vocabulary.end and rest.isspace()):
            return (*way, choice)
        if not piece or not rest.startswith(piece):
            break
        way, path, rest = (*way, choice), (*path, choice.token), rest[len(piece) :]
    return None


def _search(decoder: Decoder, path: Tokens, fragment: str, width: int) -> Iterator[tuple[Choice, ...]]:
    """Best first: a way's probability only falls as it grows, so the first to spell it all is the likeliest."""
    vocabulary, order, detours = decoder.vocabulary, count(), 0
    frontier: list[tuple[float, int, tuple[Choice, ...], str, bool]] = [
        (0.0, next(order), (), fragment, False)
    ]
    while frontier:
        cost, _, way, rest, detour = heapq.heappop(frontier)
        here = path + tuple(choice.token for choice in way)
        if not rest:
            yield way
            continue
        detours += detour
        if (detour and detours > _DETOURS) or len(here) >= decoder.room:
            continue
        usual = vocabulary.target_tokens(rest)
        distribution = decoder.after(here, usual)
        for token in sorted(
            {usual[0], *vocabulary.beginnings(rest), *_endings(vocabulary, distribution, rest, width)}
        ):
            choice = distribution.choice(token)
            left = rest[len(vocabulary.piece(token)) :]
            # What was typed is certain, so a token that the model lacks is as likely as its stand-in.
            score = max(
                choice.log_probability, distribution.choice(vocabulary.stand_in(token)).log_probability
            )
            heapq.heappush(frontier, (cost - score, next(order), (*way, choice), left, token != usual[0]))


def _endings(vocabulary: Vocabulary, distribution: Distribution, rest: str, width: int) -> list[int]:
    """The likeliest tokens that spell all of the rest."""
    tokens = vocabulary.starting_with(rest)
    if len(tokens) > width:
        tokens = tokens[distribution.dense[tokens % vocabulary.size].argpartition(-width)[-width:]]
    return [
        *tokens.tolist(),
        *(token for token in distribution.exact if vocabulary.piece(token).startswith(rest)),
    ]
