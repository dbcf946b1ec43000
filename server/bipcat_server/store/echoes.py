"""Rated suggestions that repeat a confirmation, and so must be forgotten with it."""

from collections.abc import Mapping

import regex

from bipcat_server.store.events import Confirmation, Feedback, Rating


def _words(text: str) -> set[str]:
    return set(regex.findall(r"\w{4,}|\d+|\p{Han}", text.casefold()))


def echoes(feedback: Mapping[int, Feedback], chosen: set[int]) -> set[int]:
    """Later ratings of text that may have come from the chosen confirmations.

    That is one of them whole, or any word that neither the rating's own source nor another confirmation holds.
    """
    targets = {n: event.target.text for n, event in feedback.items() if isinstance(event, Confirmation)}
    gone = {targets.pop(number) for number in chosen & targets.keys()}
    first = min(chosen)
    later = {n: event for n, event in feedback.items() if n > first and isinstance(event, Rating)}
    if not gone or not later:
        return set()
    private = _words(" ".join(gone)) - _words(" ".join(targets.values()))
    gone -= set(targets.values())
    found = set()
    for number, rating in later.items():
        text = " ".join(
            [rating.target.text, *(trace.given_text + trace.judged_text for trace in rating.traces)]
        )
        if private & (_words(text) - _words(rating.source.text)) or any(target in text for target in gone):
            found.add(number)
    return found
