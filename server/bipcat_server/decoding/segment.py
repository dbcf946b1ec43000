"""An open segment: from a typed prefix to whole words, across the parts of its source."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from bipcat import Content
from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.policy import Choice, Policy
from bipcat_server.decoding.prefix import settle, spellings
from bipcat_server.decoding.source import Decoded, Rendered, Source
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Tokens

_ALTERNATIVES_TRIED = 24


class Segment:
    def __init__(self, direction: Direction, source: Source, policy: Policy) -> None:
        self.source = source
        self.decoders = [Decoder(direction, part, policy) for part in source.parts]
        self._vocabulary = direction.model.vocabulary
        self._rejected: dict[tuple[int, str], set[str]] = {}

    def use(self, policy: Policy) -> None:
        for decoder in self.decoders:
            decoder.use(policy)

    def words(self, prefix: Content, random: np.random.Generator | None = None) -> Iterator[Decoded]:
        """The greedy or a sampled continuation. Work stops where the caller stops reading."""
        *done, typed = self._divide(self.source.for_model(prefix)) or [""]
        return self._from_part(len(done), typed, random)

    def words_after(self, word: Decoded, random: np.random.Generator) -> Iterator[Decoded]:
        """A sampled continuation of an earlier one, which keeps its words as they are."""
        decoder = self.decoders[word.part]
        if word.choices[-1].token != self._vocabulary.end:
            first = decoder.pick(word.path, random, new_word=True)
            yield from self._group(
                word.part, word.path, self._onward(decoder, word.path, (first,), random), 0
            )
        yield from self._from_part(word.part + 1, None, random)

    def render(self, prefix: Content, words: Sequence[Decoded]) -> Rendered:
        return self.source.render(prefix, words)

    def alternatives(self, prefix: Content, count: int) -> list[str]:
        """Different ways to end the word being typed, or to write the next."""
        *done, typed = self._divide(self.source.for_model(prefix)) or [""]
        if len(done) == len(self.decoders):
            return []
        path, fragment = settle(self._vocabulary, " " + typed)
        found: dict[str, None] = {}
        for word in self._candidates(len(done), path, fragment):
            if text := self.render(prefix, [word]).content.text.rstrip():
                found[text] = None
            if len(found) >= count:
                break
        self.decoders[len(done)].rest()
        return list(found)

    def reject(self, word: Decoded) -> None:
        """From now on, another word is suggested in this one's place."""
        before, whole = self._vocabulary.text(word.before), self._vocabulary.text(word.path)
        self._rejected.setdefault((word.part, before), set()).add(whole[len(before) :])

    def lessons(self, target: Content) -> list[tuple[int, Tokens]]:
        """A finished translation as the tokens of each part, with their end tokens."""
        texts = self._divide(self.source.for_model(target).rstrip())
        paths = [self._vocabulary.target_tokens(" " + text) for text in texts[: len(self.decoders)]]
        if len(paths) < len(self.decoders):  # where the parts meet is not known
            return []
        fitting = [(index, path) for index, path in enumerate(paths) if len(path) < self.decoders[index].room]
        return [(index, (*path, self._vocabulary.end)) for index, path in fitting]

    def _divide(self, typed: str) -> list[str]:
        """The typed text of each part that it reaches. A part ends at the space where the model would end it."""
        texts = []
        for decoder in self.decoders[:-1]:
            if (end := self._end_of_part(decoder, typed)) is None:
                break
            texts.append(typed[:end])
            typed = typed[end:].lstrip()
        return [*texts, typed] if self.decoders else []

    def _end_of_part(self, decoder: Decoder, typed: str) -> int | None:
        vocabulary, usual = self._vocabulary, len(decoder.part.text)
        for space in re.finditer(r"(?<=\S)\s", typed):
            if space.start() >= usual / 2:
                path = vocabulary.target_tokens(" " + typed[: space.start()])
                if len(path) >= decoder.room or space.start() > 2 * usual + 20:
                    return space.start()
                if decoder.best(path, ()).token == vocabulary.end:
                    return space.start()
        return None

    def _from_part(
        self, first: int, typed: str | None, random: np.random.Generator | None
    ) -> Iterator[Decoded]:
        for index in range(first, len(self.decoders)):
            decoder = self.decoders[index]
            path, fragment = settle(self._vocabulary, " " + (typed or ""))
            skipped = 0 if typed is None else len(fragment)
            try:
                if random:
                    way = next(spellings(decoder, path, fragment), None) if typed else ()
                    yield from self._group(index, path, self._onward(decoder, path, way, random), skipped)
                else:
                    yield from self._greedy(index, path, fragment, skipped)
            finally:
                decoder.rest()
            typed = None

    def _greedy(self, index: int, path: Tokens, fragment: str, skipped: int) -> Iterator[Decoded]:
        decoder = self.decoders[index]
        way = next(spellings(decoder, path, fragment), None)
        words = self._group(index, path, self._onward(decoder, path, way, None), skipped)
        while word := next(words, None):
            if self._is_rejected(word):
                fragment, skipped = (fragment, skipped) if word.before == path else (" ", 0)
                other = next(
                    (w for w in self._candidates(index, word.before, fragment) if not self._is_rejected(w)),
                    word,
                )
                onward = self._onward(decoder, word.before, other.choices, None)
                words = self._group(index, word.before, onward, skipped)
                word = next(words)
            if word.choices[-1].token == self._vocabulary.end:
                decoder.drafts.last = word.path[:-1]
            yield word

    def _is_rejected(self, word: Decoded) -> bool:
        if not self._rejected:
            return False
        before = self._vocabulary.text(word.before)
        return self._vocabulary.text(word.path)[len(before) :] in self._rejected.get((word.part, before), ())

    def _candidates(self, index: int, path: Tokens, fragment: str) -> Iterator[Decoded]:
        decoder = self.decoders[index]
        for way in islice(spellings(decoder, path, fragment, _ALTERNATIVES_TRIED), _ALTERNATIVES_TRIED):
            yield next(self._group(index, path, self._onward(decoder, path, way, None), len(fragment)))

    def _onward(
        self,
        decoder: Decoder,
        path: Tokens,
        way: tuple[Choice, ...] | None,
        random: np.random.Generator | None,
    ) -> Iterator[Choice]:
        """The way, then the model's choices to the end. With no way, the prefix is more than the model can read."""
        if way is None:
            return iter([Choice(self._vocabulary.end, 0.0, 0.0)])
        if way and way[-1].token == self._vocabulary.end:
            return iter(way)
        return chain(way, decoder.extend(path + tuple(choice.token for choice in way), random))

    def _group(self, index: int, path: Tokens, choices: Iterator[Choice], skipped: int) -> Iterator[Decoded]:
        """Whole words. The first `skipped` characters were typed already."""
        vocabulary = self._vocabulary
        word: list[Choice] = []
        text = ""
        for choice in choices:
            if vocabulary.starts_word(choice.token) and len(text) >= skipped and text.strip():
                yield (decoded := Decoded(index, path, tuple(word), text[skipped:], False))
                path, word, text, skipped = decoded.path, [], "", 0
            word.append(choice)
            text += vocabulary.piece(choice.token)
        yield Decoded(index, path, tuple(word), text[skipped:].rstrip(), index == len(self.decoders) - 1)
