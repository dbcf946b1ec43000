"""Word's run properties: when two are the same, what to call them, and how they change with the language."""

from collections.abc import Hashable

from lxml import etree

from bipcat import languages
from bipcat_desktop.documents.markup import Element, local, namespace

_INVISIBLE = {"lang", "noProof", "webHidden", "rPrChange", "bCs", "iCs", "szCs"}
_NAMES = {"b": "bold", "i": "italic", "u": "underline", "rFonts": "font", "sz": "size", "shd": "shading"}
_OFF = ("0", "false", "off", "none")
_NOT_TO_TRANSLATE = {"donottranslate", "notranslate", "tw4winexternal", "tw4wininternal"}
_RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}
_EAST_ASIAN = {"ja", "ko", "zh"}

# Word refuses properties out of the schema's order. These are the ones that come before ours.
_BEFORE_RTL = """rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof
    snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u effect bdr shd fitText vertAlign"""
_ORDER = {
    "rPr": [*_BEFORE_RTL.split(), "rtl", "cs", "em", "lang"],
    "pPr": """pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr shd
        tabs suppressAutoHyphens kinsoku wordWrap overflowPunct topLinePunct autoSpaceDE autoSpaceDN bidi""".split(),  # noqa: SIM905
}


def _properties(run: Element | None) -> dict[str, tuple[tuple[str, str], ...]]:
    properties = {}
    for child in run[0] if run is not None and len(run) and local(run[0]) == "rPr" else ():
        name = local(child)
        values = [
            (k.rpartition("}")[2], v)
            for e in child.iter("{*}*")
            for k, v in e.items()
            if not k.endswith("}hint")
        ]
        if name and name not in _INVISIBLE and (values or name != "rFonts"):
            properties[name] = tuple(sorted(values))
    return properties


def look(run: Element) -> Hashable:
    """Equal for runs that a reader cannot tell apart."""
    return frozenset(_properties(run).items())


def describe(run: Element | None, base: Element | None) -> list[str]:
    """A word for each way in which a run differs from another."""
    other = _properties(base)
    words = []
    for name, values in _properties(run).items():
        if other.get(name) != values:
            value = dict(values).get("val", "")
            word = value if name in ("vertAlign", "rStyle") else _NAMES.get(name, name)
            words.append(f"not {word}" if value in _OFF else word)
    return words


def protection_of(run: Element) -> str:
    """Why a run is not to be translated, if it is not: it is `hidden`, or a style has it `protected`."""
    properties = {name: dict(values).get("val", "") for name, values in _properties(run).items()}
    if properties.get("vanish", "0") not in _OFF:
        return "hidden"
    return "protected" * (
        "".join(filter(str.isalnum, properties.get("rStyle", "").lower())) in _NOT_TO_TRANSLATE
    )


def _property(owner: Element, name: str) -> Element:
    """A property of a run or a paragraph, added in its proper place if need be."""
    w, kind = namespace(owner), local(owner) + "Pr"
    if (properties := owner.find(w + kind)) is None:
        owner.insert(0, properties := etree.SubElement(owner, w + kind))
    if (found := properties.find(w + name)) is None:
        earlier = {w + other for other in _ORDER[kind][: _ORDER[kind].index(name)]}
        place = max((index + 1 for index, child in enumerate(properties) if child.tag in earlier), default=0)
        properties.insert(place, found := etree.SubElement(properties, w + name))
    return found


def is_right_to_left(language: str | None) -> bool:
    return languages.primary(language or "") in _RIGHT_TO_LEFT


def set_language(run: Element, language: str) -> None:
    """Has Word check, hyphenate and lay out a run as text of a language."""
    w, rightward = namespace(run), not is_right_to_left(language)
    script = "eastAsia" if languages.primary(language) in _EAST_ASIAN else "val" if rightward else "bidi"
    marking = _property(run, "lang")
    marking.set(w + script, language)
    if rightward:
        for flag in list(marking.itersiblings(w + "rtl", w + "cs", preceding=True)):
            run[0].remove(flag)
        return
    _property(run, "rtl").attrib.clear()
    # Right-to-left text takes its weight, slant and size from properties of its own.
    for name in ("b", "i", "sz"):
        if (own := run[0].find(w + name)) is not None:
            _property(run, name + "Cs").attrib.update(dict(own.attrib))


def set_direction(paragraph: Element, right_to_left: bool) -> None:
    _property(paragraph, "bidi").set(namespace(paragraph) + "val", str(int(right_to_left)))
