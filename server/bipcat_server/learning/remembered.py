"""A confirmed segment as the frozen model reads it, and what the memory keeps of that."""

import zlib
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bipcat import Content
from bipcat_server.decoding.policy import Frozen, Part
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Source
from bipcat_server.learning.keys import Whitening
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.model import Direction
from bipcat_server.models.network import Steps
from bipcat_server.models.vocabulary import Tokens, Vocabulary

HISTORY = 5
TRAITS = 13
KEY_UNIT = 32767
_HASH = np.random.default_rng(0).integers(1 << 38, 1 << 39, HISTORY)
_STARTLING = 8
"""In nats."""


class Lesson(NamedTuple):
    """One part of a confirmed segment. Its T target tokens include the end token."""

    part: Part
    tokens: Tokens
    steps: Steps
    """The step before each token."""
    expected: Ids
    """The model's own choice at each step."""
    confidence: Floats
    """The probability that it gave that choice."""
    surprise: Floats
    """Its loss on each token. A high one marks a correction."""


def read_lessons(direction: Direction, source: Content, target: Content) -> list[Lesson]:
    segment, lessons = Segment(direction, Source(direction, source), Frozen()), []
    for index, tokens in segment.lessons(target):
        decoder, rows = segment.decoders[index], np.arange(len(tokens))
        steps = decoder.steps(tokens[:-1])
        probabilities, _ = direction.model.network.predict(steps.states)
        expected, own = probabilities.argmax(axis=1), probabilities[rows, decoder.vocabulary.readable(tokens)]
        lessons.append(
            Lesson(decoder.part, tokens, steps, expected, probabilities[rows, expected], -np.log(own + 1e-9))
        )
    return lessons


def _joins(vocabulary: Vocabulary, before: int, token: int) -> bool:
    """Whether a token goes on with a word. Punctuation stands alone, so the noun in "l'eau" is a word."""
    last = vocabulary.piece(before)[-1:]
    return (
        vocabulary.piece(token)[:1].isalnum()
        and (last.isalnum() or last.isspace())
        and not vocabulary.starts_word(token)
    )


def _word_numbers(vocabulary: Vocabulary, tokens: Tokens) -> Ids:
    """Which word each token belongs to."""
    return np.cumsum([0, *(not _joins(vocabulary, *pair) for pair in pairwise(tokens))])[: len(tokens)]


def word_depth(vocabulary: Vocabulary, path: Tokens) -> int:
    """How many tokens with letters the path's last word has."""
    start = len(path) - 1
    while start > 0 and _joins(vocabulary, path[start - 1], path[start]):
        start -= 1
    return len(path) - start - vocabulary.piece(path[start]).isspace() if path else 0


class SourceWords:
    """The W different words of a part. Alignment is far surer between words than between pieces."""

    def __init__(self, direction: Direction, part: Part) -> None:
        vocabulary, skipped = direction.model.vocabulary, len(direction.instruction)
        tokens = part.tokens[skipped:-1]
        numbers = _word_numbers(vocabulary, tokens)
        texts = [""] * (numbers[-1] + 1 if tokens else 0)
        for number, token in zip(numbers, tokens, strict=True):
            texts[number] += vocabulary.piece(token)
        # A final s is dropped, as in many languages it makes the plural.
        names = [zlib.crc32(text.strip().casefold().removesuffix("s").encode()) for text in texts]
        self.tokens: Ids = np.array(tokens, np.int64)
        self.names, columns = np.unique(np.array(names, np.int64), return_inverse=True)
        self.counts = np.bincount(columns, minlength=len(self.names))
        self.pairs = [31 * first + second for first, second in pairwise(names)]
        self._members = np.zeros((len(part.tokens), len(self.names)), np.float32)
        self._members[skipped + np.arange(len(tokens)), columns[numbers]] = 1
        self.rarity = (self._members[skipped:-1] * vocabulary.rarity[self.tokens, None]).max(
            axis=0, initial=0
        )

    def focus(self, attention: Floats) -> Floats:
        """[n, W]: which word is being translated. What goes to the instruction or the end token counts for none."""
        return sharpened(self.shares(attention))

    def shares(self, attention: Floats) -> Floats:
        """[n, W]: the attention on each word. A batch's padding is passed over."""
        return attention[:, : len(self._members)] @ self._members


def sharpened(shares: Floats) -> Floats:
    sharp = np.square(shares)
    return sharp / (sharp.sum(axis=1, keepdims=True) + np.float32(0.002))  # type: ignore[no-any-return]


class Facts(NamedTuple):
    """What is known of remembered tokens. The last four are 0 or 1."""

    tokens: Ids
    readable: Ids
    """The tokens as the model reads them."""
    expected: Ids
    depth: Ids
    """How many tokens with letters of its word come before each."""
    own_word: Ids
    """Whether its word is the translator's own: one that the model found most unlikely, and that replaced another."""
    committed: Ids
    """Whether the start of its word, before it, was unlikely too."""
    after_own: Ids
    """Whether the word before its word is the translator's own."""
    copied: Ids
    """Whether its source has it too."""


def history_codes(histories: Ids) -> Ids:
    """From the tokens before a place, nearest first and -1 before the start, a hash of the nearest 1, 2 and so on."""
    return (histories * _HASH).cumsum(axis=1)


class Remembered(NamedTuple):
    """A lesson in the memory: each target token under the state before it."""

    source: SourceWords
    facts: Ids
    """[T, 8]: the columns of `Facts`."""
    histories: Ids
    """[T, HISTORY], as `history_codes` gives them."""
    spelled: list[str]
    """Its word."""
    keys: NDArray[np.int16]
    """[2, T, dimensions], of length `KEY_UNIT`. Integers widen to floats far faster than half precision does."""
    focus: Floats
    """[T, W]: the source word that each token's word translates."""
    traits: Floats
    """[T, TRAITS]: what the gate is told of each token, whatever the query."""


def remember(direction: Direction, whitening: Whitening, lesson: Lesson) -> Remembered:
    vocabulary, tokens, surprise = direction.model.vocabulary, np.array(lesson.tokens), lesson.surprise
    source, readable = SourceWords(direction, lesson.part), np.array(vocabulary.readable(lesson.tokens))
    words = _word_numbers(vocabulary, lesson.tokens)
    starts, places = np.flatnonzero(np.diff(words, prepend=-1)), np.arange(len(tokens))
    # A word is chosen at its first letters, which may come after a space that is a piece of its own.
    heads = starts + [vocabulary.piece(token).isspace() for token in tokens[starts].tolist()]
    heads = np.minimum(heads, np.append(starts[1:], len(tokens)) - 1)
    head, word_surprise = heads[words], np.add.reduceat(surprise, starts)
    focus = source.focus(lesson.steps.attention)[head]
    corrected = np.maximum.reduceat((lesson.expected != readable) & (places <= head), starts)
    # What the model wanted to write is often just written later. Then nothing was replaced.
    later = (lesson.expected[:, None] == readable) & (words[:, None] < words)
    postponed = later.any(axis=1) & (lesson.expected != readable) & (places <= head)
    before = np.cumsum(surprise) - surprise
    before -= before[starts[words]]
    postponed = np.maximum.reduceat(postponed, starts)[words]
    traits = (
        np.log1p(before) / 2,  # how telling the word's start was
        tokens != readable,
        tokens == vocabulary.end,
        surprise / 8,
        lesson.expected != readable,
        np.log1p(word_surprise[words]) / 3,
        postponed,
        lesson.confidence[head],
        np.log1p(np.append(surprise[starts[1:]], 0)[words]) / 2,  # did the sentence go on as expected?
        np.full(len(tokens), corrected.mean()),  # a lone correction is a deliberate one
        places <= head,
        focus @ source.rarity,
        focus.max(axis=1, initial=0),
    )
    own_word = (word_surprise[words] > _STARTLING) & ~postponed
    texts = [
        vocabulary.text(lesson.tokens[start:end]).strip() for start, end in pairwise([*starts, len(tokens)])
    ]
    filled = np.concatenate([np.full(HISTORY, -1), readable[:-1]])
    facts = Facts(
        tokens=tokens,
        readable=readable,
        expected=lesson.expected,
        depth=places - head,
        own_word=np.asarray(own_word, np.int64),
        committed=np.asarray(before > _STARTLING / 2, np.int64),
        after_own=np.append(False, own_word[starts])[words],
        copied=(readable[:, None] == source.tokens).any(axis=1),
    )
    return Remembered(
        source=source,
        facts=np.stack(facts, axis=1),
        histories=history_codes(sliding_window_view(filled, HISTORY)[:, ::-1]),
        spelled=[texts[word] for word in words],
        keys=np.rint(KEY_UNIT * whitening(lesson.steps)).astype(np.int16),
        focus=focus,
        traits=np.stack(traits, axis=1, dtype=np.float32),
    )
