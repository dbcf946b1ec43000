"""A suggestion with the prefix that it continues, and how it stands against what has been typed since."""

import re
from dataclasses import dataclass
from functools import cached_property

from bipcat import Code, CodeKind, Content, Span, Suggestion
from bipcat_desktop.assist.words import flat


@dataclass
class Offer:
    """All offsets count from the start of the target."""

    prefix: Content
    suggestion: Suggestion
    rated: bool = False

    @cached_property
    def whole(self) -> Content:
        return self.prefix + self.suggestion.content

    @property
    def question(self) -> Span | None:
        """The words that the server asks about."""
        span, start = self.suggestion.request, len(self.prefix)
        return Span(start + span.start, start + span.end) if span and not self.rated else None

    @property
    def judged(self) -> Content:
        """The target up to the end of what a rating is about."""
        span = self.suggestion.request
        return self.whole[: len(self.prefix) + span.end] if span else self.whole

    @property
    def kept(self) -> Span:
        return Span(len(self.prefix), len(self.prefix) + self.suggestion.kept)

    def grey(self, typed: Content) -> Content:
        return self.whole[len(typed) :] if self.whole.startswith(typed) else Content()

    def answers(self, typed: Content) -> bool:
        """Whether it, or the rest of its stream, serves for what is typed, so that no call is needed."""
        if self.rated and len(self.judged) < len(typed) < len(self.whole) and typed.text[-1:].isspace():
            return False  # the answered words are behind, and the server may have a question about the rest
        outrun = not self.suggestion.final and typed.startswith(self.whole)
        return typed.startswith(self.prefix) and (self.whole.startswith(typed) or outrun)

    def can_be_rated(self, typed: Content) -> bool:
        """Whether the words that a rating would judge are still on the screen."""
        shown = typed.startswith(self.prefix) and (
            self.whole.startswith(typed) or typed.startswith(self.judged)
        )
        return shown and self.suggestion.final and bool(self.suggestion.content) and not self.rated

    def next_word(self, typed: Content) -> Content:
        """The grey text to the end of a word, with the tags that close on it and the space after it."""
        start, text = len(typed), flat(self.whole)
        ends = [found.end() for found in re.finditer(r"\S+", text[: len(self.prefix)])]
        ends += [len(self.prefix) + word.end for word in self.suggestion.words]
        end = next((end for end in ends if end > start), len(text))
        for unit in self.whole[end:]:
            if unit == " " or (isinstance(unit, Code) and unit.kind is CodeKind.CLOSE):
                end += 1
            if not isinstance(unit, Code) or unit.kind is not CodeKind.CLOSE:
                break
        return self.grey(typed)[: end - start]
