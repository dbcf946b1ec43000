"""Language tags, as files and people write them."""

import re
from functools import cache

from bipcat.errors import InvalidInput

_OTHER_CODES = (
    "ar:ara bg:bul ca:cat cs:ces,cze da:dan de:deu,ger el:ell,gre en:eng es:spa et:est fi:fin fr:fra,fre he:heb,iw "
    "hi:hin hr:hrv hu:hun id:ind,in it:ita ja:jpn ko:kor lt:lit lv:lav nb:nob,nor,no nl:nld,dut pl:pol pt:por "
    "ro:ron,rum ru:rus sk:slk,slo sl:slv sv:swe tr:tur uk:ukr vi:vie zh:zho,chi"
)
_SAME_AS = {other: entry[:2] for entry in _OTHER_CODES.split() for other in entry[3:].split(",")}
COMMON = frozenset(_SAME_AS.values())
_CHINESE = {"cn": "hans", "sg": "hans", "hk": "hant", "mo": "hant", "tw": "hant"}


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
    """Whether two tags name one language, as `en-US` and `en` do. `zh-CN` and `zh-TW` differ in their script."""
    return primary(one) == primary(other) and len({_script(one), _script(other)} - {""}) < 2


def _script(tag: str) -> str:
    """Empty unless the tag says which."""
    parts = re.split("[-_]", tag.strip().lower())[1:3]
    stated = [part for part in parts[:1] if len(part) == 4 and part.isalpha()]
    implied = [_CHINESE[part] for part in parts if part in _CHINESE and primary(tag) == "zh"]
    return next(iter(stated + implied), "")


@cache
def by_name() -> dict[str, str]:
    """Codes by the folded names that a table's header may use, such as `german` or `allemand`."""
    from babel import Locale

    return {
        name.casefold(): code
        for locale in ("de", "es", "fr", "it", "nl", "pt", "ro", "en")
        for code, name in Locale(locale).languages.items()
        if len(code) == 2
    }
