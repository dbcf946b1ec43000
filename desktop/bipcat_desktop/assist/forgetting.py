"""Forgetting, with all that the desktop could teach again: its outbox, and the files in a watched folder."""

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from bipcat import Content, Feedback, InvalidInput, Pair, Profile
from bipcat.files import replacing
from bipcat.home import data_folder
from bipcat_desktop.assist.outbox import Letter, Outbox
from bipcat_desktop.assist.stored import FORMAT, check_format, digest, profile_key

_SCRATCH_MARK = "~"


def forget(
    profile: Profile,
    held: list[Feedback],
    *,
    document_id: str = "",
    segment_id: str = "",
    source: str = "",
    event: int = 0,
) -> int:
    """As `Profile.forget`, given the profile's feedback. The count includes what was still on its way."""
    named = next((_place(item) for item in held if item.event == event), None)

    def selects(item: Feedback | Letter) -> bool:
        return (
            document_id in ("", item.document_id)
            and segment_id in ("", item.segment_id)
            and (not source or source.split() == item.source.text.split())
            and (not event or named == _place(item))
        )

    # The outbox first, or an open editor could deliver a letter just after the server has forgotten.
    letters = Outbox(profile.name).erase(selects)
    bar(profile.name, [*letters, *filter(selects, held)])
    return len(letters) + profile.forget(
        document_id=document_id, segment_id=segment_id, source=source, event=event
    )


def _place(item: Feedback | Letter) -> tuple[str, str | Content]:
    return item.document_id, item.segment_id or item.source


def drop_letters(profile: str) -> None:
    """Erases all that waits for a profile, which no server need have heard of."""
    bar(profile, Outbox(profile).erase(lambda _: True))


def roll_back(profile: Profile, to: int | datetime) -> int:
    """As `Profile.rollback`. A rollback can also go forward, so only the server knows what goes."""
    before = profile.feedback()
    if undone := profile.rollback(to):
        after = {item.event for item in profile.feedback()}
        bar(profile.name, (item for item in before if item.event not in after))
    return undone


def bar(profile: str, gone: Iterable[Feedback | Letter]) -> None:
    """Keeps these translations from being learned unasked. Only their digests are stored."""
    digests = {_digest(item.source, item.target) for item in gone if item.reward is None}
    if digests and not profile.startswith(_SCRATCH_MARK):
        path = _path(profile)
        with FileLock(path.with_name("writing.lock")), replacing(path, private=True) as file:
            file.write(json.dumps({"format": FORMAT, "digests": sorted(_barred(path) | digests)}).encode())


def not_barred(profile: str, pairs: list[Pair]) -> list[Pair]:
    barred = _barred(_path(profile))
    return [pair for pair in pairs if not barred or _digest(pair.source, pair.target) not in barred]


def _digest(*sides: str | Content) -> str:
    return digest(*(Content(side).text.split() for side in sides))[:16]


def _path(profile: str) -> Path:
    return data_folder("forgotten") / f"{profile_key(profile)}.json"


def _barred(path: Path) -> set[str]:
    try:
        fields = json.loads(path.read_bytes())
        check_format(fields["format"], path)
        return set(fields["digests"])
    except FileNotFoundError:
        return set()
    except (ValueError, KeyError, TypeError):
        raise InvalidInput(f"{path}, the list of what was forgotten, is damaged; move it away") from None
