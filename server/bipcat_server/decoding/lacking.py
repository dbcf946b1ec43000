"""Letters that T5 lacks. It learned to write its unknown token for them, and goes astray when that is banned.

So where it wants that token it gets a likely letter, which it reads as unknown. `typography` then corrects the
letter once the rest of the word is known.
"""

from math import exp

from bipcat import languages
from bipcat_server.decoding.policy import Distribution
from bipcat_server.models.inputs import Floats
from bipcat_server.models.model import Direction


def _letter(language: str, source: str, text: str) -> str | None:
    starts_word = not text[-1:].isalpha()
    if language == "de":
        return "Ä" if starts_word else None
    if language == "fr" and starts_word:
        return None if any(map(str.isalpha, text)) or source[:1].islower() else "À"
    return ("ï" if text[-1] in "aouAO" else "œ") if language == "fr" else None


def offer_letter(
    direction: Direction, source: str, text: str, state: Floats, distribution: Distribution, best: int
) -> bool:
    """Gives a letter the unknown token's probability, if that is the highest after the text. Says whether it did."""
    model = direction.model
    if (
        model.shape.family != "t5"
        or best >= model.vocabulary.size
        or not text
        or not (text[-1].isalpha() or text[-1] in " '’-")
    ):
        return False
    # T5's output layer is its embedding, so this is the unknown token's logit less the best token's.
    embedding = model.network.inputs.embedding
    lead = float(state @ (embedding[model.vocabulary.unknown] - embedding[best]))
    if lead <= 0 or not (letter := _letter(languages.primary(direction.target_language), source, text)):
        return False
    if model.vocabulary.target_tokens(text[-1])[-1] >= model.vocabulary.size and text[-1].isalpha():
        return False
    odds = distribution.probability(best) * exp(min(lead, 20))
    distribution.revise(1 / (1 + odds), {model.vocabulary.target_tokens(letter)[0]: odds / (1 + odds)})
    return True
