"""An open segment: from a typed prefix to whole words, across the parts of its source."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, filterfalse, islice

from bipcat import Content
from bipcat_server.decoding.decoder import Decoder
from bipcat_server.decoding.deviations import foresee
from bipcat_server.decoding.division import Division, Typed
from bipcat_server.decoding.literals import STAND_IN
from bipcat_server.decoding.placement import Layout
from bipcat_server.decoding.policy import Choice, Policy
from bipcat_server.decoding.prefix import settle, spellings
from bipcat_server.decoding.rendering import Renderer, copied
from bipcat_server.decoding.sampling import Sampling
from bipcat_server.decoding.source import Decoded, Rendered, Source
from bipcat_server.models.model import Direction
from bipcat_server.models.vocabulary import Tokens

_ALTERNATIVES_TRIED = 24


def _may_start_stand_in(text: str) -> bool:
    return STAND_IN.search(text + "1", len(text) - 1) is not None


class Segment:
    def __init__(self, direction: Direction, source: Source, policy: Policy) -> None:
        self.source = source
        self.decoders = [Decoder(direction, passage, policy) for passage in source.passages]
        self._vocabulary = direction.model.vocabulary
        self._rejected: dict[tuple[int, str], set[str]] = {}
        self._start_over()

    def use(self, policy: Policy) -> None:
        for decoder in self.decoders:
            decoder.use(policy)
        self._start_over()

    def rest(self) -> None:
        """Frees what only speeds up the next keystroke."""
        for decoder in self.decoders:
            decoder.rest()

    def _start_over(self) -> None:
        self._division = Division(self.source, self.decoders)
        self._last_read: tuple[Content, Typed] | None = None
        self._renderer: Renderer | None = None
        self._suggested: tuple[Decoder, Tokens, int] | None = None

    def words(
        self, prefix: Content, sampling: Sampling | None = None, pieces: bool = False
    ) -> Iterator[Decoded]:
        """The greedy or a sampled continuation. Work stops where the caller stops reading.

        With `pieces`, the first greedy word also comes as far as it is known, before each pass that it waits for.
        A source without parts has no words, and is copied by `render`.
        """
        if not self.decoders:
            return iter(())
        typed = self._read(prefix)
        # Only a whole word can be told from a rejected one, or be given its codes.
        pieces = pieces and not self._rejected and len(prefix.codes) >= len(self.source.codes)
        return self._from_part(typed.part, typed.text, sampling, pieces)

    def words_after(self, word: Decoded, sampling: Sampling) -> Iterator[Decoded]:
        """A sampled continuation of an earlier one, which keeps its words as they are."""
        decoder = self.decoders[word.part]
        if word.choices[-1].token != self._vocabulary.end:
            first = decoder.pick(word.path, sampling, new_word=True)
            yield from self._group(
                word.part, word.path, self._onward(decoder, word.path, (first,), sampling), 0
            )
        yield from self._from_part(word.part + 1, None, sampling)

    def foresee(self) -> Iterator[None]:
        """Prepares the likeliest deviations from the last continuation, until the caller stops reading."""
        return foresee(*self._suggested) if self._suggested else iter(())

    def render(self, prefix: Content, words: Sequence[Decoded]) -> Rendered:
        """Any leading run of a continuation's words. A longer run's rendering starts with a shorter one's."""
        if not self.decoders:
            return copied(self.source, prefix)
        renderer = self._renderer
        if (
            not renderer
            or renderer.prefix != prefix
            or renderer.decoded != list(words[: len(renderer.decoded)])
        ):
            rules = [decoder.rules for decoder in self.decoders]
            renderer = Renderer(self.source, self._layout, rules, prefix, self._read(prefix))
        for word in words[len(renderer.decoded) :]:
            renderer.add(word)
        self._renderer = renderer
        return renderer.rendered()

    def alternatives(self, prefix: Content, count: int) -> list[str]:
        """Different ways to end the word being typed, or to write the next."""
        if not self.decoders:
            return []
        part, typed, _ = self._read(prefix)
        path, fragment = settle(self.decoders[part], " " + typed)
        found: dict[str, None] = {}
        for word in self._candidates(part, path, fragment):
            if text := self.render(prefix, [word]).content.text.rstrip():
                found[text] = None
            if len(found) >= count:
                break
        self.decoders[part].rest()
        return list(found)

    def rivals(self, word: Decoded) -> Iterator[Decoded]:
        """The words that could stand in this one's place, likeliest first. They keep what was typed of it."""
        whole = self._vocabulary.text(word.path)[len(self._vocabulary.text(word.before)) :]
        typed = whole.rstrip().removesuffix(word.text.rstrip())
        for rival in self._candidates(word.part, word.before, typed or " "):
            yield rival if typed else rival._replace(text=" " + rival.text)

    def reject(self, word: Decoded) -> None:
        """From now on, another word is suggested in this one's place."""
        before, whole = self._vocabulary.text(word.before), self._vocabulary.text(word.path)
        self._rejected.setdefault((word.part, before), set()).add(whole[len(before) :])

    def lessons(self, target: Content) -> list[tuple[int, Tokens]]:
        """A finished translation as the tokens of each part, with their end tokens."""
        paths = self._division.paths(target)
        return [
            (part, (*path, self._vocabulary.end))
            for part, path in paths
            if len(path) < self.decoders[part].room
        ]

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.source)

    def _read(self, prefix: Content) -> Typed:
        if not self._last_read or self._last_read[0] != prefix:
            self._last_read = prefix, self._division.read(prefix)
        return self._last_read[1]

    def _from_part(
        self, first: int, typed: str | None, sampling: Sampling | None, pieces: bool = False
    ) -> Iterator[Decoded]:
        for passed in self.decoders[:first]:
            passed.rest()
        for index in range(first, len(self.decoders)):
            decoder = self.decoders[index]
            decoder.drafts.pieces = pieces
            path, fragment = settle(decoder, " " + (typed or ""))
            skipped = 0 if typed is None else len(fragment)
            reached = path
            try:
                if sampling:
                    way = next(spellings(decoder, path, fragment), None) if typed else ()
                    yield from self._group(index, path, self._onward(decoder, path, way, sampling), skipped)
                else:
                    for word in self._greedy(index, path, fragment, skipped, pieces):
                        reached = word.path
                        yield word
            finally:
                decoder.rest(reached, None if typed is None else len(path))
            if typed is not None:
                self._suggested = decoder, reached, len(path)
            typed, pieces = None, False

    def _greedy(
        self, index: int, path: Tokens, fragment: str, skipped: int, pieces: bool
    ) -> Iterator[Decoded]:
        decoder = self.decoders[index]
        way = next(spellings(decoder, path, fragment), None)
        words = self._group(index, path, self._onward(decoder, path, way, None), skipped, pieces)
        while word := next(words, None):
            if self._is_rejected(word):
                other = next(filterfalse(self._is_rejected, self.rivals(word)), word)
                onward = self._onward(decoder, word.before, other.choices, None)
                words = self._group(index, word.before, onward, skipped if word.before == path else 0)
                word = next(words)
            if word.choices[-1].token == self._vocabulary.end:
                decoder.drafts.follow(word.path[:-1])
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
        sampling: Sampling | None,
    ) -> Iterator[Choice]:
        """The way, then the model's choices to the end. With no way, the prefix is more than the model can read."""
        if way is None:
            return iter([Choice(self._vocabulary.end, 0.0, 0.0)])
        if way and way[-1].token == self._vocabulary.end:
            return iter(way)
        return chain(way, decoder.extend(path + tuple(choice.token for choice in way), sampling))

    def _group(
        self, index: int, path: Tokens, choices: Iterator[Choice], skipped: int, pieces: bool = False
    ) -> Iterator[Decoded]:
        """Words. The first `skipped` characters were typed already."""
        vocabulary, decoder = self._vocabulary, self.decoders[index]
        word: list[Choice] = []
        text = ""
        for choice in choices:
            if vocabulary.starts_word(choice.token) and len(text) >= skipped and text.strip():
                yield (decoded := Decoded(index, path, tuple(word), text[skipped:], False))
                path, word, text, skipped = decoded.path, [], "", 0
                pieces = pieces and not decoded.text.strip()
            word.append(choice)
            text += vocabulary.piece(choice.token)
            if pieces and choice.token != vocabulary.end and text[skipped:].strip():
                begun = Decoded(index, path, tuple(word), text[skipped:], last=False, whole=False)
                if not decoder.knows(begun.path) and not _may_start_stand_in(text):
                    decoder.drafts.pieces = False
                    yield begun
        yield Decoded(index, path, tuple(word), text[skipped:].rstrip(), index == len(self.decoders) - 1)
