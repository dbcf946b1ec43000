"""memoQ's MQXLIFF: one segment a unit, with its state and lock as attributes."""

from bipcat_desktop.documents.document import State
from bipcat_desktop.documents.markup import Element, assign, text_of
from bipcat_desktop.documents.xliff import Change, Slot
from bipcat_desktop.documents.xliff1 import Status, Xliff1

NAMESPACE = "MQXliff"
_MQ = f"{{{NAMESPACE}}}"
_READ = {
    "NotStarted": State.OPEN,
    "Confirmed": State.CONFIRMED,
    "ManuallyConfirmed": State.CONFIRMED,
    "Reviewer1Confirmed": State.APPROVED,
    "Proofread": State.APPROVED,
}
_WRITTEN = ("NotStarted", "PartiallyEdited", "ManuallyConfirmed", "Reviewer1Confirmed")
_MACHINE = "MachineTranslated"


class MqXliff(Xliff1):
    def _status(self, unit: Element, target: Element | None, source: Element) -> Status:
        locked = unit.get(_MQ + "locked") in ("locked", "true")
        if (status := unit.get(_MQ + "status")) is None:
            state, _, machine = super()._status(unit, target, source)
            return state, locked, machine
        return _READ.get(status, State.DRAFT), locked, status == _MACHINE

    def _notes(self, unit: Element, slot: Slot) -> tuple[str, ...]:
        comments = unit.iterfind(f"{_MQ}comments/{_MQ}comment")
        notes = [text_of(comment).strip() for comment in comments if comment.get("deleted") != "true"]
        if (limit := unit.get(_MQ + "maxlengthchars", "-1")) != "-1":
            notes.append(f"At most {limit} characters")
        return tuple(filter(None, notes))

    def _mark(self, unit: Element, sources: list[Element], changes: list[Change]) -> bool:
        if len(sources) > 1 and unit.get(_MQ + "status") is None:
            return False
        least = min((change.new for change in changes), key=lambda segment: segment.state)
        unit.set(_MQ + "status", _MACHINE if least.machine else _WRITTEN[least.state])
        if any(change.old.target != change.new.target for change in changes):
            assign(unit, _MQ + "percent", None)
        return True
