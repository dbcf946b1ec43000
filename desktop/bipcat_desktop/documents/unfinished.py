"""Unfinished work on plain text and DOCX, in a form that finds its place again when the original changes."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from bipcat import Code, CodeKind, Content
from bipcat_desktop.documents import disk
from bipcat_desktop.documents.document import Segment, State

_SIMILAR = 0.6
"""How alike a reworded sentence must be, for its old translation to come back as a draft."""
_COMPARISONS = 2_000_000


class Work(NamedTuple):
    """One translated segment."""

    paragraph: str
    start: int
    source: Content
    target: Content
    state: State
    machine: bool

    def dump(self) -> list[Any]:
        source, target = (
            [run if isinstance(run, str) else [run.kind, run.id, run.label] for run in side.runs]
            for side in (self.source, self.target)
        )
        return [self.paragraph, self.start, source, target, self.state, self.machine]

    @classmethod
    def load(cls, row: list[Any]) -> "Work":
        source, target = (
            Content(*[run if isinstance(run, str) else Code(CodeKind(run[0]), *run[1:]) for run in side])
            for side in row[2:4]
        )
        return cls(row[0], row[1], source, target, State(row[4]), row[5])

    def into(self, segment: Segment) -> Segment:
        """A confirmation holds only for the very source that it was given for."""
        if self.source == segment.source:
            return segment._replace(target=self.target, state=self.state, machine=self.machine)
        change = (
            "was formatted otherwise"
            if self.source.text == segment.source.text
            else f"read: {self.source.text}"
        )
        notes = (*segment.notes, f"Translated when the source {change}")
        return segment._replace(target=self.target, state=State.DRAFT, machine=self.machine, notes=notes)


def paragraph_names(texts: Iterable[str]) -> list[str]:
    """Names that do not depend on position: a digest of the text, and which of its repetitions it is."""
    seen: Counter[str] = Counter()
    names = []
    for digest in map(disk.digest, texts):
        names.append(f"{digest}.{seen[digest]}")
        seen[digest] += 1
    return names


def restore(
    segments: list[Segment], places: Sequence[tuple[str, int]], work: list[Work], known: set[str]
) -> list[Work]:
    """Puts work back into segments, and returns what has no place.

    Work stays in its paragraph if that is unchanged. Otherwise it goes to the same sentence, or else the most
    similar one, in the paragraphs that were not `known` when it was saved.
    """
    waiting = {(item.paragraph, item.start): item for item in work if item.paragraph}
    homeless = [item for item in work if not item.paragraph]
    vacant: defaultdict[str, deque[int]] = defaultdict(deque)
    for index, place in enumerate(places):
        if item := waiting.pop(place, None):
            segments[index] = item.into(segments[index])
        elif place[0] not in known:
            vacant[segments[index].source.text].append(index)
    reworded = []
    for item in (*waiting.values(), *homeless):
        if indices := vacant.get(item.source.text):
            index = indices.popleft()
            segments[index] = item.into(segments[index])
        else:
            reworded.append(item._replace(paragraph=""))
    sources = {index: text for text, indices in vacant.items() for index in indices}
    if not 0 < len(reworded) * len(sources) <= _COMPARISONS:
        return reworded

    from rapidfuzz import process
    from rapidfuzz.distance import Levenshtein

    homeless = []
    for item in reworded:
        scorer = Levenshtein.normalized_similarity
        if best := process.extractOne(item.source.text, sources, scorer=scorer, score_cutoff=_SIMILAR):
            segments[best[2]] = item.into(segments[best[2]])
            del sources[best[2]]
        else:
            homeless.append(item)
    return homeless
