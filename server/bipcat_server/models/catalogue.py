"""Which models translate which language pairs, best first. Names are listed, never guessed."""

from typing import NamedTuple

from bipcat import NotFound, languages


class Entry(NamedTuple):
    name: str
    licence: str
    """The publisher's usual one; a downloaded model's own card takes its place."""
    megabytes: int


T5_LANGUAGES = {"fr": "French", "de": "German", "ro": "Romanian"}
"""T5 translates into these, from English."""

_BOTH_WAYS_WITH_ENGLISH = "ar bg ca cs da de es et fi fr hi hu id it nl ru sk sv uk vi zh"
_OTHER_NAMES = {
    "en-pt": "tc-big-en-pt",
    "pt-en": "ROMANCE-en",
    "en-pl": "en-zlw",
    "pl-en": "pl-en",
    "en-tr": "tc-big-en-tr",
    "tr-en": "tr-en",
    "ja-en": "ja-en",
    "ko-en": "ko-en",
    "en-lt": "tc-big-en-lt",
    "en-lv": "tc-big-en-lv",
    "en-nb": "en-gmq",
    "en-hr": "en-zls",
    "en-sl": "en-zls",
    "he-en": "tc-big-he-en",
    "el-en": "tc-big-el-en",
    "ro-en": "ROMANCE-en",
}
_OPUS = _OTHER_NAMES | {
    pair: pair for x in _BOTH_WAYS_WITH_ENGLISH.split() for pair in (f"en-{x}", f"{x}-en")
}

# How Marian models with several target languages name them, where that is not the tag itself.
_TOKENS = {
    "ar": "ara",
    "bg": "bul",
    "hr": "hrv",
    "id": "ind",
    "nb": "nob",
    "pl": "pol",
    "pt": "por",
    "pt-BR": "pob",
    "sl": "slv",
    "tr": "tur",
    "vi": "vie",
    "zh": "cmn_Hans",
    "zh-HK": "cmn_Hant",
    "zh-Hant": "cmn_Hant",
    "zh-TW": "cmn_Hant",
}


def candidates(source: str, target: str) -> list[Entry]:
    pair = languages.primary(source), languages.primary(target)
    entries = []
    if name := _OPUS.get("-".join(pair)):
        entries.append(Entry(f"Helsinki-NLP/opus-mt-{name}", "cc-by-4.0", 470 if "big" in name else 305))
    if pair == ("en", "ja"):  # OPUS-MT's "en-jap" is another language
        entries.append(Entry("staka/fugumt-en-ja", "cc-by-sa-4.0", 125))
    if pair[0] == "en" and pair[1] in T5_LANGUAGES:
        entries.append(Entry("google-t5/t5-small", "apache-2.0", 243))
    if not entries:
        raise NotFound(f"no model is known for {source} to {target}; name one with --model")
    return entries


def pairs_of(name: str) -> list[str]:
    """The pairs, such as `en-fr`, for which an OPUS-MT model is listed."""
    return [pair for pair, suffix in _OPUS.items() if name == f"Helsinki-NLP/opus-mt-{suffix}"]


def language_token_names(target: str) -> list[str]:
    """What a Marian model might call a target language, the most exact first."""
    tags = [target, "-".join(target.split("-")[:2]), languages.primary(target)]
    return [name for tag in tags for name in (_TOKENS.get(tag), tag.replace("-", "_")) if name]
