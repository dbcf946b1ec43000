"""What was offered to the translator, and the log's record of a rating of it."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from bipcat import Content, Settings, Suggestion
from bipcat_server.decoding.segment import Segment
from bipcat_server.decoding.source import Decoded
from bipcat_server.learning.bip import Buffer
from bipcat_server.models.model import Model
from bipcat_server.store.events import Feedback, Rating, Trace


class Offer(NamedTuple):
    suggestion: Suggestion
    prefix: Content
    judged: Sequence[Decoded]
    """The words that a rating would be about. There are none in a confirmed translation that is given back."""
    doubted: Sequence[Decoded] = ()
    """Complete mode: the words asked about, or else the most doubtful one. A low rating rejects the first."""
    buffer: Buffer | None = None
    """Guided mode: the kept words before the judged ones."""
    temperature: float = 0.0


def rating(
    offer: Offer,
    reward: float,
    about: Feedback,
    segment: Segment,
    model: Model,
    settings: Settings,
    follows: int,
) -> Rating:
    suggestion, buffer = offer.suggestion, offer.buffer or Buffer()
    parts = groupby(offer.judged, key=lambda word: word.part)
    return Rating(
        source=about.source,
        target=offer.prefix + suggestion.content[: suggestion.request.end if suggestion.request else None],
        document_id=about.document_id,
        segment_id=about.segment_id,
        version=suggestion.version,
        settings=settings,
        online=bool(offer.judged) and not settings.log_only,
        reward=reward,
        prefix=offer.prefix,
        model=model.info.revision,
        traces=tuple(_trace(segment, model, list(words)) for _, words in parts),
        temperature=offer.temperature,
        kept_tokens=sum(len(word.choices) for word in buffer.words),
        kept_reward=buffer.reward,
        follows=follows,
    )


def _trace(segment: Segment, model: Model, words: list[Decoded]) -> Trace:
    part, given, vocabulary = segment.source.parts[words[0].part], words[0].before, model.vocabulary
    tokens, log_probabilities, entropies = zip(
        *(choice for word in words for choice in word.choices), strict=True
    )
    return Trace(
        source_text=part.text,
        source=part.tokens,
        given_text=vocabulary.text(given),
        given=given,
        judged_text=vocabulary.text(tokens),
        judged=tokens,
        ended=tokens[-1] == vocabulary.end,
        log_probabilities=log_probabilities,
        entropies=entropies,
    )
