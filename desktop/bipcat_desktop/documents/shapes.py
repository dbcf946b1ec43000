"""A short cut for reading large jobs, which hold few distinct arrangements of codes."""

from collections.abc import Callable, Hashable

from bipcat import Code, Content
from bipcat_desktop.documents.document import EMPTY
from bipcat_desktop.documents.inline import Inline, merged
from bipcat_desktop.documents.markup import Element

_SHAPES = 10_000


class Shapes:
    """Reads segments as `Inline` does, and remembers the codes of each arrangement that has no nesting."""

    def __init__(self, namespace: str) -> None:
        self._encloses: dict[object, bool] = {
            namespace + name: name in ("g", "pc") for name in ("g", "pc", "x", "ph", "bpt", "ept", "sc", "ec")
        }
        self._known: dict[Hashable, tuple[tuple[Code, ...], tuple[Code, ...]]] = {}

    def read(
        self, source: Element, target: Element | None, inline: Callable[[], Inline]
    ) -> tuple[Content, Content]:
        """`inline` must give the same codes whenever it is given the same elements."""
        if not len(source) and (target is None or not len(target)):
            text, other = source.text, target is not None and target.text
            return merged((text,)) if text else EMPTY, merged((other,)) if other else EMPTY
        shape: list[object] = []
        texts, others = self._flatten(source, shape), self._flatten(target, shape)
        key = tuple(shape) if texts and others else None
        if codes := self._known.get(key):
            return _woven(texts, codes[0]), _woven(others, codes[1])
        sides = inline().read_both(source, target)
        if key and len(self._known) < _SHAPES:
            self._known[key] = sides[0].codes, sides[1].codes
        return sides

    def _flatten(self, element: Element | None, shape: list[object]) -> list[str | None]:
        """The text before, between and after the codes; nothing if they nest, or are of a rarer kind."""
        if element is None:
            return [None]
        texts = [element.text]
        for child in element:
            encloses = self._encloses.get(tag := child.tag)
            if encloses is None or len(child):
                return []
            (texts if encloses else shape).append(child.text)
            texts.append(child.tail)
            shape.append((tag, *child.items()))
        shape.append(len(texts))
        return texts


def _woven(texts: list[str | None], codes: tuple[Code, ...]) -> Content:
    runs: list[str | Code | None] = [None] * (2 * len(texts) - 1)
    runs[::2], runs[1::2] = texts, codes
    return merged(tuple(filter(None, runs)))
