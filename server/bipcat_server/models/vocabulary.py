"""Between text and token ids, for every family of model.

Source text is normalised as the model expects. Target text is not: its tokens spell it exactly, with a space in
front. That takes ids beyond the model's own, which the model reads as stand-ins and only the memory can propose:
each piece with a no-break space in place of its space, and then each character of Unicode.
"""

import unicodedata
from bisect import bisect_left
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import regex
import safetensors
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from bipcat import InvalidInput, Span
from bipcat_server.models.inputs import Floats, Ids
from bipcat_server.models.moses import SourcePieces, TargetPieces
from bipcat_server.models.shape import Shape, read_json

Tokens = tuple[int, ...]

_SPACES = " \u00a0\u202f"
_SPACED = regex.compile(f"[{_SPACES}][^{_SPACES}]*|[^{_SPACES}]+")
# A no-break space binds; in scripts written without spaces, each piece counts as a word.
_WORD_START = regex.compile(r"[^\S\u00a0\u202f]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}]")


def _processor(path: Path, keep_spaces: bool = False) -> Any:
    try:
        model = sentencepiece_model_pb2.ModelProto.FromString(path.read_bytes())  # type: ignore[attr-defined]
        if keep_spaces:
            model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
        return SentencePieceProcessor(model_proto=model.SerializeToString())
    except (OSError, RuntimeError, DecodeError):
        raise InvalidInput(f"{path} is missing or damaged") from None


@lru_cache(maxsize=1)
def _moses() -> Any:
    from sacremoses import MosesPunctNormalizer  # slow to import, and most text never needs it

    return MosesPunctNormalizer(pre_replace_unicode_punct=True)


class Vocabulary:
    def __init__(self, folder: Path, shape: Shape) -> None:
        source, target = ("source.spm", "target.spm") if shape.family == "marian" else ("spiece.model",) * 2
        self._source, self._target = (
            _processor(folder / source),
            _processor(folder / target, keep_spaces=True),
        )
        if shape.family == "marian":
            self._ids = read_json(folder, "vocab.json")
        else:
            pieces = self._source.id_to_piece(list(range(len(self._source))))
            self._ids = {piece: index for index, piece in enumerate(pieces)}
        self._counted_in = folder / "model.safetensors" if shape.family == "lstm" else None
        if shape.family == "lstm":
            config = read_json(folder, "config.json")
            self._source = SourcePieces(self._source, config["source_lang"])
            self._target = TargetPieces(self._target, config["target_lang"])
        self.size, self.start, self.end = shape.vocabulary, shape.start, shape.end
        self.unknown: int = self._ids["<unk>"]
        self.language_tokens = {p[2:-2]: i for p, i in self._ids.items() if p[:2] == ">>" and p[-2:] == "<<"}
        special = {self.start, self.end, self.unknown, *self.language_tokens.values()}
        self._pieces = [""] * self.size
        for piece, index in self._ids.items():
            if index not in special:
                self._pieces[index] = piece.replace("▁", " ")
        self.never = [index for index, piece in enumerate(self._pieces) if not piece and index != self.end]
        """Ids that spell nothing, the unknown token among them. They are never predicted."""
        self._characters = len(_SPACES) * self.size
        self._word_tokens = lru_cache(1 << 16)(self._spell)
        self.stand_in = lru_cache(1 << 16)(self._stand_in)
        """The token that the model reads in a token's place."""

    def source_tokens(self, text: str) -> Tokens:
        """Without the end token."""
        tokens = self._look_up(self._source, text)
        if self.unknown in tokens:
            lacking = [c for c in set(text) if self.unknown in self._look_up(self._source, c)]
            tokens = self._look_up(self._source, text.translate({ord(c): self._nearest(c) for c in lacking}))
        return tokens

    def unknown_names(self, text: str) -> list[Span]:
        """The names in a source that the model would garble. A transformer copies them well."""
        return self._source.unknown_names(text) if isinstance(self._source, SourcePieces) else []

    def source_frequencies(self) -> tuple[Ids, NDArray[np.float64]]:
        """The source side's tokens, and their shares of the corpus that the tokeniser was made from."""
        if self._counted_in:
            with safetensors.safe_open(self._counted_in, "numpy") as file:
                counts = file.get_tensor("source_counts") * [bool(piece) for piece in self._pieces]
            return np.arange(self.size), counts / counts.sum()
        numbers = list(range(len(self._source)))
        tokens = np.array([self._ids.get(piece, self.unknown) for piece in self._source.id_to_piece(numbers)])
        shares = np.exp(self._source.get_score(numbers)) * [bool(self._pieces[token]) for token in tokens]
        return tokens, shares / shares.sum()

    def target_tokens(self, text: str) -> Tokens:
        """Tokens that spell the text exactly. The start of a translation needs its space put in front."""
        return tuple([token for word in _SPACED.findall(text) for token in self._word_tokens(word)])

    def piece(self, token: int) -> str:
        if token < self.size:
            return self._pieces[token]
        if token < self._characters:
            return _SPACES[token // self.size] + self._pieces[token % self.size][1:]
        return chr(token - self._characters)

    def text(self, tokens: Tokens) -> str:
        pieces, size = self._pieces, self.size  # this is called at every step, on the whole path
        return "".join([pieces[token] if token < size else self.piece(token) for token in tokens])

    def starts_word(self, token: int) -> bool:
        return _WORD_START.match(self.piece(token)) is not None

    def readable(self, tokens: Tokens) -> list[int]:
        return [token if token < self.size else self.stand_in(token) for token in tokens]

    def starting_with(self, text: str) -> Ids:
        """The tokens whose piece starts with the text, but for single characters that the model lacks."""
        (pieces, ids), (offset, text) = self._sorted, self._plain_space(text)
        return offset + ids[bisect_left(pieces, text) : bisect_left(pieces, text + "\U0010ffff")]

    def beginnings(self, text: str) -> list[int]:
        """The tokens whose piece is a start of the text but not all of it, with the same exception."""
        offset, text = self._plain_space(text)
        starts = (text[:size] for size in range(1, min(len(text), 32)))
        found = ((self._ids.get(start.replace(" ", "▁"), self.unknown), start) for start in starts)
        return [offset + token for token, start in found if self._pieces[token] == start]

    @cached_property
    def rarity(self) -> Floats:
        """For each token, from about 0 for the commonest in source text to about 1 for the rarest."""
        tokens, shares = self.source_frequencies()
        rarity = np.ones(self.size, np.float32)
        rarity[tokens] = np.clip(-np.log(shares + 1e-12) / 10 - 0.3, 0, 1.2)
        return rarity

    @cached_property
    def word_starts(self) -> Ids:
        return np.flatnonzero([self.starts_word(token) for token in range(self.size)])

    @cached_property
    def _sorted(self) -> tuple[list[str], Ids]:
        order = sorted(range(self.size), key=self._pieces.__getitem__)
        return [self._pieces[index] for index in order], np.array(order)

    def _plain_space(self, text: str) -> tuple[int, str]:
        """The text with an ordinary first space, and what that takes from its first token's id."""
        kind = _SPACES.find(text[0])
        return (kind * self.size, " " + text[1:]) if kind > 0 else (0, text)

    def _look_up(self, processor: Any, text: str) -> Tokens:
        return tuple([self._ids.get(piece, self.unknown) for piece in processor.encode_as_pieces(text)])

    def _exact(self, text: str) -> Tokens | None:
        tokens = self._look_up(self._target, text)
        return tokens if self.text(tokens) == text else None

    def _spell(self, word: str) -> Tokens:
        offset, word = self._plain_space(word)
        spelled = list(self._exact(word) or ())
        if not spelled:
            for _, group in groupby(word, key=lambda character: self._exact(character) is None):
                run = "".join(group)
                spelled += self._exact(run) or [
                    t for c in run for t in self._exact(c) or (self._characters + ord(c),)
                ]
        return offset + spelled[0], *spelled[1:]

    def _nearest(self, character: str) -> str:
        """Plain punctuation for typographic punctuation. Letters stay, as the model knows them as unknown."""
        if not unicodedata.category(character).startswith("P"):
            return character
        return str(_moses().normalize(character)) or character

    def _stand_in(self, token: int) -> int:
        if token < self._characters:
            return token % self.size
        character = self.piece(token)
        for candidate in (" " if character.isspace() else character, self._nearest(character)):
            if len(tokens := self._look_up(self._target, candidate)) == 1 and tokens[0] != self.unknown:
                return tokens[0]
        return self.unknown
