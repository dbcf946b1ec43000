"""Language tags, as files and people write them."""

import re

from bipcat.errors import InvalidInput

_OTHER_CODES = (
    "ar:ara bg:bul ca:cat cs:ces,cze da:dan de:deu,ger el:ell,gre en:eng es:spa et:est fi:fin fr:fra,fre he:heb,iw "
    "hi:hin hr:hrv hu:hun id:ind,in it:ita ja:jpn ko:kor lt:lit lv:lav nb:nob,nor,no nl:nld,dut pl:pol pt:por "
    "ro:ron,rum ru:rus sk:slk,slo sl:slv sv:swe tr:tur uk:ukr vi:vie zh:zho,chi"
)
_SAME_AS = {other: entry[:2] for entry in _OTHER_CODES.split() for other in entry[3:].split(",")}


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
