"""One timeline for an incident: what its alarms did, what people did to them, and who was told."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from bridge.alarms.model import Severity
from bridge.alarms.reading.records import StoredRecord, fill_in_wordings, stored_record
from bridge.alarms.setbacks import Mishap
from bridge.alarms.summary import TreeSummary
from bridge.alarms.tree import RecordType
from bridge.common.language.words import Words, phrase
from bridge.features.incidents.correlation.delays import is_cause
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlation.timeline import turning_points
from bridge.features.incidents.told import told_of
from bridge.store import tables
from bridge.store.concurrency import together
from bridge.store.database import Database

_RECORDS_READ = 100
_TOUCHED_READ = 30
_ACTION_SPREADS_OVER = 3
_REPEATED_FAILURES = {
    Mishap.RERUN_FAILED: phrase("A rerun failed"),
    Mishap.RERUN_OVERRAN: phrase("A rerun ran too long"),
    Mishap.NEW_EVENT: phrase("May have failed again"),
}


@dataclass(frozen=True)
class Event:
    """`who` acted, was told or was to be rung. `text` is a comment, and `wording` its form if it is ours."""

    time: int
    kind: Literal["alarm", "action", "told", "call"]
    what: str
    who: str = ""
    text: str = ""
    wording: Words | None = None
    root: str | None = None
    element: str | None = None
    severity: Severity | None = None
    assignee: str | None = None


async def story_of(db: Database, incident: Incident, principal: list[TreeSummary]) -> list[Event]:
    """Oldest first. The `principal` alarms are told in full, and of the rest only the turning points."""
    # One alarm is read for each owner and each comment, so that what was done to a lesser alarm is not left out.
    touched = {(tree.owner, tree.comment): tree for tree in incident.alarms if tree.owner or tree.comment}
    in_full = {tree.root: tree for tree in [*principal, *list(touched.values())[:_TOUCHED_READ]]}
    chains = await together(_records_of(db, tree) for tree in in_full.values())
    records = [record for chain in chains for record in chain]
    await fill_in_wordings(db.store, records)
    last_to_end = max(incident.alarms, key=lambda tree: tree.ends)
    told = await told_of(db, [*in_full.values(), last_to_end], [incident])
    events = [
        *map(_opening, in_full.values()),
        *_turns_of_the_rest(incident, set(in_full)),
        *_repeated_failures(incident),
        *_events_of(records),
        *(
            Event(each.time, "call" if each.is_call else "told", each.news.capitalize(), who=each.receiver)
            for each in told
        ),
    ]
    return sorted(events, key=lambda event: event.time)


async def _records_of(db: Database, tree: TreeSummary) -> list[StoredRecord]:
    """A new value is worth a line only for a run that failed or overran. A metric has one at every alert."""
    left_out = {RecordType.NEW_ALARM, RecordType.SERVICE_IMPACT_CHANGED}
    if not is_cause(tree):
        left_out.add(RecordType.VALUE_CHANGED)
    rows = await db.store.read(tables.ALARM, (tree.root,), descending=True, limit=_RECORDS_READ)
    return [record for record in map(stored_record, reversed(rows)) if record.type not in left_out]


def _opening(tree: TreeSummary) -> Event:
    # A summary keeps only the latest of very many phases.
    severity = None if tree.earlier_phases else tree.phases[0].severity
    return Event(
        tree.opened, "alarm", RecordType.NEW_ALARM.label, root=tree.root, element=tree.element, severity=severity
    )


def _repeated_failures(incident: Incident) -> Iterator[Event]:
    """A rerun that fails leaves no record, so only each alarm's latest is known, from its summary."""
    for tree in incident.alarms:
        if tree.failed_again:
            what = _REPEATED_FAILURES[tree.setback.mishap]
            yield Event(tree.failed_again, "alarm", what, root=tree.root, element=tree.element, severity=tree.severity)


def _turns_of_the_rest(incident: Incident, in_full: set[str]) -> Iterator[Event]:
    for turn in turning_points(incident):
        tree = turn.tree
        if tree.root in in_full:
            continue
        if turn.what == "opened":
            yield _opening(tree)
        elif tree.ending and turn.what == tree.ending.value:
            yield Event(turn.time, "alarm", RecordType.CLEARED.label, root=tree.root, element=tree.element)


def _events_of(records: list[StoredRecord]) -> Iterator[Event]:
    """An action on a whole incident leaves a record on each alarm. It is one event, which names no alarm."""
    actions: list[list[StoredRecord]] = []
    for record in sorted(records, key=lambda record: record.time):
        if not record.actor:
            yield _event(record, is_of_one_alarm=True)
        elif action := next((each for each in actions if _is_part_of(each, record)), None):
            action.append(record)
        else:
            actions.append([record])
    for first, *others in actions:
        yield _event(first, is_of_one_alarm=not others)


def _is_part_of(action: list[StoredRecord], record: StoredRecord) -> bool:
    """An action is written alarm by alarm, so its records may be a few seconds apart."""
    last = action[-1]
    return (
        record.time - last.time <= _ACTION_SPREADS_OVER
        and (record.type, record.actor, record.comment) == (last.type, last.actor, last.comment)
        and (record.type is not RecordType.ACKNOWLEDGED or record.user == last.user)
        and all(record.root != each.root for each in action)
    )


def _event(record: StoredRecord, *, is_of_one_alarm: bool) -> Event:
    is_assignment = record.type is RecordType.ACKNOWLEDGED and record.wording is not None
    return Event(
        time=record.time,
        kind="action" if record.actor else "alarm",
        what=record.type.label,
        who=record.actor or "",
        text=record.comment,
        wording=record.wording,
        root=record.root if is_of_one_alarm else None,
        element=record.element if is_of_one_alarm else None,
        severity=None if record.actor else record.severity,
        assignee=record.user if is_assignment else None,
    )
