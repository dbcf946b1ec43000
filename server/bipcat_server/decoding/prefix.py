"""Turning typed text, which may end inside a word, into the tokens that the model would have chosen for it."""

import heapq
from collections.abc import Iterator
from itertools import count

from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.policy import Choice, Distribution
from bipcat_server.models.vocabulary import Tokens, Vocabulary

_OPEN_TOKENS = 6
"""Of a very long word, or of text without spaces, only this many last pieces are chosen anew."""

_DETOURS = 3
"""How many spellings other than the tokeniser's own are followed; each costs a pass."""


def settle(vocabulary: Vocabulary, typed: str) -> tuple[Tokens, str]:
    """The tokens that further typing cannot change, and the text after them."""
    tokens = vocabulary.target_tokens(typed)
    start = max(len(tokens) - 1, 0)
    while start > max(len(tokens) - _OPEN_TOKENS, 0) and not vocabulary.piece(tokens[start])[0].isspace():
        start -= 1
    return tokens[:start], vocabulary.text(tokens[start:])


def spellings(decoder: Decoder, path: Tokens, fragment: str, width: int = 1) -> Iterator[tuple[Choice, ...]]:
    """Ways to go on from a path that spell the fragment and perhaps more, likeliest first.

    The greedy way comes first if it is one, so that typing what was suggested never changes the suggestion.
    `width` is the number of endings tried at each place.
    """
    greedy = _follow_greedy(decoder, path, fragment)
    if greedy:
        yield greedy
    yield from (way for way in _search(decoder, path, fragment, width) if way != greedy)


def _follow_greedy(decoder: Decoder, path: Tokens, rest: str) -> tuple[Choice, ...] | None:
    vocabulary = decoder.vocabulary
    way: tuple[Choice, ...] = ()
    while len(path) < decoder.room:
        choice = decoder.best(path, None if rest == " " else vocabulary.target_tokens(rest), hurry=True)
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
