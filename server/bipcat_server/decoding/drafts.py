"""Guesses at the next tokens, which one pass can check together. They change the speed, never the result."""

from bipcat_server.models.vocabulary import Tokens

_LENGTHS = (0, 4, 8, 12, 12, 20)
"""How many tokens to guess, by how many of the last ones agree with the text that is copied from."""

_TEXTS_KEPT = 4


class Drafts:
    def __init__(self, source: Tokens) -> None:
        self._texts: list[Tokens] = []
        self.enabled = True
        self._source = source

    def follow(self, path: Tokens) -> None:
        """Takes note of a suggestion or a sample, with its prefix."""
        self._texts = [path, *(text for text in self._texts if path[: len(text)] != text)][:_TEXTS_KEPT]

    def after(self, path: Tokens, hurry: bool) -> Tokens:
        """What followed the path's last tokens in a recent suggestion or, failing that, in the source.

        In a hurry, the translator is waiting for the first word, so the guess is short.
        """
        if not self.enabled:
            return ()
        agreed, guess = max(
            (_continuation(text, path) for text in self._texts),
            key=lambda found: found[0] if found[1] else 0,
            default=(0, ()),
        )
        if agreed < 2:  # names and numbers are copied, but a single shared token is weak evidence
            copied, following = _continuation(self._source[:-1], path)
            if copied > agreed:
                agreed, guess = copied, following[: 2 * copied]
        return guess[: min(_LENGTHS[agreed], 2 if hurry else len(guess))]


def _continuation(text: Tokens, path: Tokens) -> tuple[int, Tokens]:
    """The longest agreement of the path's end with the text, nearest to its own place, and what follows there."""
    most = len(_LENGTHS) - 1
    if text[: len(path)] == path:
        return most, text[len(path) :]
    best = (0, 0, len(text))
    for end, token in enumerate(text, 1):
        if token == path[-1]:
            size = 1
            while size < min(most, end, len(path)) and text[end - size - 1] == path[-size - 1]:
                size += 1
            best = max(best, (size, -abs(end - len(path)), end))
    return best[0], text[best[2] :]
