"""What decoding knows of scripts and languages, beyond what the model knows."""

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Khmer}\p{Lao}ー"
"""The characters, as the inside of a class, of scripts that put no spaces between words."""

LETTER = rf"(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}])"
"""A letter or digit that forms one word with its neighbours."""

UNSPACED_LANGUAGES = frozenset(["ja", "zh"])
STOPS = ".!?…。！？؟।"

FUNCTION_WORDS = frozenset(
    "a an the of to in on for and "  # noqa: SIM905
    "le la les l un une des du de d au aux à en et dans sur pour par ce cet cette ces son sa ses leur leurs "
    "votre vos notre nos se s ne n qu que qui est sont "
    "der die das den dem ein eine einen einem einer eines im am zu zum zur von vom auf für mit und sie sich "
    "el los las una unos unas del al y il lo i gli uno di della delle dei o os as um uma do da dos het een van".split()
)
"""Articles and the like. A model looks at a noun while it writes these, though they do not translate it."""

_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_LETTER = regex.compile(LETTER)


def size(text: str) -> int:
    """A length that compares across scripts: an ideograph says about as much as three letters."""
    return len(text) if text.isascii() else len(text) + 2 * len(_DENSE.findall(text))


def is_letter(character: str) -> bool:
    return _LETTER.match(character) is not None
