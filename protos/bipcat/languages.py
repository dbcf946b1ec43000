"""Language tags, as files and people write them."""

import re

from bipcat.errors import InvalidInput

_SAME_AS = {"no": "nb", "iw": "he", "in": "id"}


def normalise(tag: str) -> str:
    """The usual spelling of a tag: `EN_us` becomes `en-US`."""
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8}){0,5}", tag.strip()):
        raise InvalidInput(f"{tag[:40]!r} is not a language code such as en, fr or pt-BR")
    language, *rest = re.split("[-_]", tag.strip().lower())
    return "-".join([language, *(part.title() if len(part) == 4 else part.upper() for part in rest)])


def primary(tag: str) -> str:
    """The language without its region or script."""
    language = re.split("[-_]", tag.strip().lower())[0]
    return _SAME_AS.get(language, language)


def match(one: str, other: str) -> bool:
    """Whether two tags name one language, as `en-US` and `en` do."""
    return primary(one) == primary(other)
