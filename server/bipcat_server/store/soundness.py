"""Whether values from outside are ones that the server itself could have logged."""

import math
import re

from bipcat import Content, InvalidInput, Settings, languages, limits, wire
from bipcat.values import LEARNERS
from bipcat_server.store.events import Adoption, Feedback, Rating, Trace
from bipcat_server.store.log import Entry, Identity

_HIGHEST = {"prompts_per_segment": 10, "epsilon": 100, "mu": 1, "rating_rate": 1, "confirmation_rate": 1}
_LAST_EVENT = 1 << 40
_LAST_TIME = 32e9
"""About the year 3000, past which some systems cannot show a date."""

_TRACE_TOKENS = 4096


def check_settings(settings: Settings) -> Settings:
    for name, highest in _HIGHEST.items():
        if not 0 <= (value := getattr(settings, name)) <= highest:
            raise InvalidInput(f"{name} must be from 0 to {highest}, not {value}")
    if settings.learner not in LEARNERS:
        raise InvalidInput(f"learner must be one of {', '.join(LEARNERS)}")
    return settings


def check_content(content: Content, what: str) -> Content:
    if any(len(code.id) > limits.ID_CHARACTERS for code in wire.check_size(content, what).codes):
        raise InvalidInput(f"an inline code's id has at most {limits.ID_CHARACTERS:,} characters")
    return content


def sound_identity(identity: Identity) -> bool:
    model, tags = identity.model, (identity.source_language, identity.target_language)
    return (
        all(languages.normalise(tag) == tag for tag in tags)
        and _ids(model.name, model.licence)
        and bool(re.fullmatch("[0-9a-f]{40}", model.revision))
        and _whole(model.download_bytes, 0)
        and _sound_settings(identity.settings)
    )


def sound_entry(entry: Entry, previous: int) -> bool:
    event = entry.event
    if not (_whole(entry.id) and entry.id > previous and 0 <= entry.time <= _LAST_TIME):
        return False
    if entry.feedback_id is not None and not _ids(entry.feedback_id):
        return False
    if isinstance(event, Adoption) and not _ids(event.model, event.objective):
        return False
    if not isinstance(event, Feedback):
        return event is None or _whole(event.event, entry.id - 1)
    return (
        _ids(event.document_id, event.segment_id, *(c.id for c in event.source.codes + event.target.codes))
        and _whole(event.version)
        and isinstance(event.online, bool)
        and _sound_settings(event.settings)
        and _is_text(check_content(event.source, "source").text + event.target.text)
        and (
            _sound_rating(event) if isinstance(event, Rating) else bool(check_content(event.target, "target"))
        )
    )


def _sound_rating(rating: Rating) -> bool:
    return (
        all(0 <= share <= 1 for share in (rating.reward, rating.kept_reward))
        and 0 <= rating.temperature <= 100
        and _whole(rating.kept_tokens)
        and _whole(rating.follows)
        and _ids(rating.model, *(code.id for code in rating.prefix.codes))
        and _is_text(rating.prefix.text)
        and all(map(_sound_trace, rating.traces))
    )


def _sound_trace(trace: Trace) -> bool:
    return (
        all(_is_text(text) for text in (trace.source_text, trace.given_text, trace.judged_text))
        and isinstance(trace.ended, bool)
        and all(map(math.isfinite, trace.log_probabilities + trace.entropies))
        and all(
            len(tokens) <= _TRACE_TOKENS and all(map(_whole, tokens))
            for tokens in (trace.source, trace.given + trace.judged)
        )
    )


def _sound_settings(settings: Settings) -> bool:
    return isinstance(check_settings(settings).paused, bool) and isinstance(settings.log_only, bool)


def _whole(value: object, highest: int = _LAST_EVENT) -> bool:
    return type(value) is int and 0 <= value <= highest


def _ids(*values: object) -> bool:
    return all(_is_text(value, limits.ID_CHARACTERS) for value in values)


def _is_text(value: object, most: float = math.inf) -> bool:
    """Encoding raises on half a surrogate pair, which no message could carry."""
    return isinstance(value, str) and len(value.encode()) >= 0 and len(value) <= most
