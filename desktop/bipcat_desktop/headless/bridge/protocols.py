"""The requests of OPUS-CAT, LibreTranslate and Apertium, as their clients send them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from bipcat import Content, InvalidInput
from bipcat_desktop.headless.bridge import markers
from bipcat_desktop.headless.bridge.engine import Engine, Route, language


class Call(NamedTuple):
    engine: Engine
    fields: Mapping[str, Any]
    """From the query and from a form or a JSON object, by their names in lower case."""

    def text(self, name: str, default: str | None = None) -> str:
        value = self.fields.get(name.lower())
        return _text(default if value is None else value, name)


class Bare(str):
    """An answer that is sent as it is, not as JSON."""


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"the request needs {name}, as text")
    return value


def _opus_route(call: Call) -> Route:
    tag = call.text("modelTag", "")
    return call.engine.route("" if tag == '""' else tag, call.text("srcLangCode"), call.text("trgLangCode"))


def _opus_text(call: Call) -> Bare:
    return Bare(
        markers.translate_trados(call.text("input"), partial(call.engine.translate, _opus_route(call)))
    )


def _opus_translation(call: Call) -> dict[str, object]:
    translation = _opus_text(call)
    source, target = (
        ["▁" + word for word in text.split(" ") if word] for text in (call.text("input"), translation)
    )
    # memoQ rebuilds the target from these, and wants an alignment. Ours only follows word order.
    links = [(index, index * len(target) // len(source)) for index in range(len(source) if target else 0)]
    backwards: dict[int, list[int]] = {}
    for ours, theirs in links:
        backwards.setdefault(theirs, []).append(ours)
    return {
        "translation": translation,
        "Translation": translation,
        "RawTranslation": " ".join(target),
        "AutoEditedTranslation": None,
        "Segmentation": 1,
        "SegmentedSourceSentence": source,
        "SegmentedTranslation": target,
        "SegmentedAlignmentSourceToTarget": {ours: [theirs] for ours, theirs in links},
        "SegmentedAlignmentTargetToSource": backwards,
        "AlignmentString": " ".join(f"{ours}-{theirs}" for ours, theirs in links),
    }


def _opus_tags(call: Call) -> list[str]:
    wanted = language(call.text("srcLangCode")), language(call.text("trgLangCode"))
    profiles = call.engine.profiles()
    return [p.name for p in profiles if (language(p.source_language), language(p.target_language)) == wanted]


def _opus_status(call: Call) -> str:
    return f"BipCAT is ready, with {call.engine.model_name(_opus_route(call))}."


def _opus_look_ahead(call: Call) -> Bare:
    """Only gets the model ready: a translation made now would miss the corrections before its turn."""
    if not call.fields.get("items"):
        raise InvalidInput("the request needs a list of sources")
    call.engine.model_name(_opus_route(call))
    return Bare()


def _opus_customize(call: Call) -> Bare:
    pairs = []
    for name in ("Input", "Validation"):
        items = call.fields.get(name.lower()) or []
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise InvalidInput(f"{name} must be a list of objects with a Source and a Target")
        for item in items:
            pair = Call(call.engine, {key.lower(): value for key, value in item.items()})
            pairs.append((markers.read_trados(pair.text("Source")), markers.read_trados(pair.text("Target"))))
    call.engine.learn(_opus_route(call), [pair for pair in pairs if all(side.text.strip() for side in pair)])
    return Bare()


def _libre_route(call: Call) -> Route:
    source, target = call.text("source"), call.text("target")
    if source == "auto":
        sources = [ours for ours, theirs in call.engine.language_pairs() if theirs == language(target)]
        if len(sources) != 1:
            raise InvalidInput("BipCAT does not detect languages: give the source language")
        source = sources[0]
    return call.engine.route(call.text("api_key", ""), source, target)


def _libre_languages(call: Call) -> list[dict[str, object]]:
    pairs = call.engine.language_pairs()
    codes = sorted({code for pair in pairs for code in pair})
    return [{"code": code, "name": code, "targets": [to for of, to in pairs if of == code]} for code in codes]


def _libre_translate(call: Call) -> dict[str, object]:
    asked, route = call.fields.get("q"), _libre_route(call)
    formats = {"text": markers.translate_text, "html": markers.translate_html}
    if not asked or (form := call.text("format", "text")) not in formats:
        raise InvalidInput("the request needs q, and a format of text or html")
    texts = [_text(text, "q") for text in (asked if isinstance(asked, list) else [asked])]
    translations = [formats[form](text, partial(call.engine.translate, route)) for text in texts]
    answers: dict[str, list[Any]] = {"translatedText": translations}
    if call.text("source") == "auto":
        answers["detectedLanguage"] = [{"language": route.source, "confidence": 0}] * len(texts)
    return {name: values if isinstance(asked, list) else values[0] for name, values in answers.items()}


def _libre_suggest(call: Call) -> dict[str, object]:
    if not (call.text("q").strip() and call.text("s").strip()):
        raise InvalidInput("the request needs q and s")
    call.engine.learn(_libre_route(call), [(Content(call.text("q")), Content(call.text("s")))])
    return {"success": True}


def _apertium_translate(call: Call) -> dict[str, object]:
    source, _, target = call.text("langpair").partition("|")
    route = call.engine.route("", source, target)
    translation = markers.translate_text(call.text("q"), partial(call.engine.translate, route))
    return {"responseData": {"translatedText": translation}, "responseDetails": None, "responseStatus": 200}


HANDLERS: dict[tuple[str, str], Callable[[Call], object]] = {
    ("GET", "mtrestservice/translatejson"): _opus_translation,
    ("POST", "mtrestservice/translatepost"): _opus_translation,
    ("GET", "mtrestservice/translate"): _opus_text,
    ("GET", "mtrestservice/listsupportedlanguagepairs"): lambda call: list(
        map("-".join, call.engine.language_pairs())
    ),
    ("GET", "mtrestservice/getlanguagepairmodeltags"): _opus_tags,
    ("GET", "mtrestservice/checkmodelstatus"): _opus_status,
    ("POST", "mtrestservice/preorderbatch"): _opus_look_ahead,
    ("POST", "mtrestservice/customize"): _opus_customize,
    ("GET", "languages"): _libre_languages,
    ("POST", "translate"): _libre_translate,
    ("POST", "suggest"): _libre_suggest,
    ("GET", "translate"): _apertium_translate,
}
"""By method and path in lower case: the plug-ins do not agree on capitals."""
