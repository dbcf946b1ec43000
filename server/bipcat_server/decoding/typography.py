"""The target language's punctuation and letters, where a model is careless of them or cannot write them."""

from collections.abc import Iterator
from functools import cache

import regex

from bipcat import languages

_NO_BREAK = "\u00a0"
_ENDS = r"""(?=[\s!?)"»”]|$)"""
_OPENING = r'(?<=^|[\s(\[\'’])"(?=[^\s.,;:)])'
_CLOSING = r'(?<=[^\s(\[=])"(?![\p{L}\d])'
_QUOTED = regex.compile(r'(?r)(?<![\p{L}\d])"[^\s"]+|(?<=[«„“])')
_FORMULA = regex.compile(r"=\S|\w\([^\s)]{2}")


@cache
def _mends(tag: str) -> tuple[regex.Pattern[str], list[str]]:
    language, region = languages.primary(tag), tag.rpartition("-")[2].upper()
    mends = [(r"(?<=[\p{L}\d)]) (?=[.,](?:\s|$))", "")]
    if language in ("fr", "de"):  # a model may group a number's thousands and forget its decimal comma
        mends.append((r"(?<=\d[ .]\d{3})\.(?=\d{1,2}\b)", ","))
    if language == "fr":
        spaced = ":" if region in ("CA", "CH") else ":;!?"
        mends += [
            (rf"(?<=\S) (?=[{spaced}]{_ENDS}|»)|(?<=«) ", _NO_BREAK),
            *((rf"""(?<=[\p{{L}}\d)\]»”"%])\{mark}{_ENDS}""", _NO_BREAK + mark) for mark in spaced),
            (r"(?<=\S)»", _NO_BREAK + "»"),
            (r"«(?=\S)", "«" + _NO_BREAK),
            (_OPENING, "«" + _NO_BREAK),
            (_CLOSING, _NO_BREAK + "»"),
            (r"oe(?=u|il)", "œ"),
            (r"(?<=^ ?)(?:Oe(?=u|il)|À(?=u[fv]|il))", "Œ"),
            (r"À(?=a\b)", "Ç"),
            (r"À(?=g[eé]|me)", "Â"),
            (r"À(?=t(?:re|es)\b)", "Ê"),
            (r"À(?=l[eo])", "Î"),
            (r"À(?=te[rz]\b)", "Ô"),
            (r"(?<=No|Isra|Rapha|Micha|Jo|Ga)ï(?=l)|(?<=Citro)ï(?=n)|(?<=[gn][uo])ï(?=s?\b)", "ë"),
            (r"(?<=\b[nN]a)i(?=[fv])|(?<=\bco)i(?=ncid)|(?<=\bégo)i(?=s)", "ï"),
        ]
    if language == "de":
        opening, closing = ("«", "»") if region == "CH" else ("„", "“")
        mends += [
            (_OPENING.replace('"', '["“]'), opening),
            (_CLOSING.replace('"', '["”]'), closing),
            (r"(?<!\p{L})Ä(?=ff[ne]|ft|ko|kum|l(?!t[e])|ster|stl|strog|rtl|de?\b|dem|sen?\b|PNV)", "Ö"),
        ]
    if language in ("zh", "ja"):
        wide = "、" if language == "ja" else "，"
        mends += [
            (rf"(?<=[\p{{Han}}\p{{Hiragana}}\p{{Katakana}}])\{narrow}(?!\.)", full)
            for narrow, full in zip(",.?!:;", wide + "。？！：；", strict=True)
        ]
    mends.append((rf"(?<=[\p{{L}}\d)]) (?=[:;!?]{_ENDS})", ""))
    return regex.compile("|".join(f"({pattern})" for pattern, _ in mends)), [text for _, text in mends]


def _is_quoted_alike(source: str, text: str, position: int) -> bool:
    """Whether a straight quotation mark is round something copied, such as a value to type in, or means inches."""
    word_end = text.find(" ", position)
    opening = _QUOTED.search(text, 0, word_end if word_end > 0 else len(text))
    return bool(opening[0]) and opening[0].rstrip(",.") in source if opening else text[position - 1].isdigit()


def mends(language: str, source: str, text: str, start: int) -> Iterator[tuple[int, int, str]]:
    """The stretches of a translation, from `start` on, that should be written otherwise, and how."""
    pattern, texts = _mends(language)
    for match in pattern.finditer(text, start):
        if (
            not match[0].isalpha()
            and _FORMULA.search(source)
            and (match[0] in '";' or text[match.end() : match.end() + 1] == ";")
        ):
            continue
        if match[0] == '"' and _is_quoted_alike(source, text, match.start()):
            continue
        yield match.start(), match.end(), texts[(match.lastindex or 1) - 1]
