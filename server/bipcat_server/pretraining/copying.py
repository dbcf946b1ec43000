"""Pairs that teach the model to copy, which a corpus alone seldom does.

Decoding counts on it: literals reach the model as stand-ins such as X1, glossary terms as their translations, and
names that it has never seen as pieces.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from random import Random

import regex

from bipcat_server.decoding.literals import STAND_INS
from bipcat_server.pretraining.corpus import Text

_WORD = regex.compile(r"(?<![\w-])\p{L}{3,}(?![\w'’-])")
_SAMPLE = 20_000
_LONGEST = 400
"""In characters. Counting word pairs is quadratic in a sentence's length."""

_LEAST_DICE = 0.4
_COMMONEST = 0.15
"""A word in more sentences than this share is taken for an article or the like."""


class Copying:
    def __init__(self, pairs: Sequence[Text]) -> None:
        """Finds, in a sample of the pairs, the words that translate each other."""
        sample = Random(0).sample(pairs, min(len(pairs), _SAMPLE))
        sample = [pair for pair in sample if max(map(len, pair)) <= _LONGEST]
        words = [[_single_words(side) for side in pair] for pair in sample]
        sources, targets = (Counter(word for sides in words for word in sides[side]) for side in (0, 1))
        together = Counter(both for sides in words for both in product(*sides))

        def dice(both: tuple[str, ...]) -> float:
            return 2 * together[both] / (sources[both[0]] + targets[both[1]] + 1)

        self._linked: list[tuple[Text, list[Text]]] = []
        for pair, sides in zip(sample, words, strict=True):
            links: dict[str, str] = {}
            likely = (both for both in product(*sides) if together[both] > 1 and dice(both) >= _LEAST_DICE)
            for source, target in sorted(likely, key=dice, reverse=True):
                if source not in links and target not in links.values():
                    links[source] = target
            if telling := [link for link in links.items() if sources[link[0]] <= _COMMONEST * len(sample)]:
                self._linked.append((pair, telling))
        self._words = [*sources, *targets]
        self._targets = list(targets)

    def pairs(self, count: int, random: Random) -> Iterator[Text]:
        """Pairs of the corpus in which up to three words, and their translations, have become things to copy."""
        for (source, target), links in random.sample(self._linked, min(count, len(self._linked))):
            chosen = random.sample(links, min(len(links), random.randint(1, 3)))
            names = iter(STAND_INS if random.random() < 0.5 else random.sample(STAND_INS[:18], 3))
            copies = {link: self._copy(link[1], names, random) for link in sorted(chosen, key=links.index)}
            yield (
                _replace(source, {link[0]: copy for link, copy in copies.items()}),
                _replace(target, {link[1]: copy for link, copy in copies.items()}),
            )

    def _copy(self, translation: str, names: Iterator[str], random: Random) -> str:
        kind = random.random()
        if kind < 0.25:
            return next(names)
        if kind < 0.4:
            return str(random.randrange(10 ** random.randint(1, 4)))
        if kind < 0.6:
            return random.choice((translation, random.choice(self._targets)))
        first, second = random.choices(self._words, k=2)
        made_up = first[: random.randint(2, 4)] + second[-random.randint(2, 4) :]
        return made_up.capitalize() if kind < 0.85 else made_up.lower()


def _single_words(text: str) -> list[str]:
    return [word for word, count in Counter(_WORD.findall(text)).items() if count == 1]


def _replace(text: str, words: dict[str, str]) -> str:
    return str(_WORD.sub(lambda word: words.get(word[0], word[0]), text))
