"""The rows that the fold's outcome gives, and the difference between two outcomes."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any

from bridge.alarms import codec
from bridge.alarms.fold.outcome import EarlierPhase, Outcome, Point, RunFinish, TraitOnset
from bridge.alarms.keys import EVERYTHING, entity_key, record_key, split_alarm_key
from bridge.alarms.model import rca_level, split_id
from bridge.alarms.runs import ReportedFinish, names_when_finished, run_of
from bridge.alarms.summary import summarise
from bridge.alarms.tree import MAX_AGE, Record, Root, Tree
from bridge.common.durations import DAY
from bridge.common.ids import shard_of, time_uuid
from bridge.store import tables
from bridge.store.table import RECORD, Change, Row, Table, Values

MASKED = "Masked"
OURS = "Bridge"
"""The owner of the properties that are not from an alert's metadata."""
# A tree that ended within retention began at most MAX_AGE before, and must still be whole.
GRACE = MAX_AGE + DAY
FINISHES_ARE_RECENT = 2 * DAY
"""A finish can be found by its run's names for at least this long."""
# The store lets rows go by its own clock, which may be ahead of a reader's.
_NAMES_KEPT_FOR = 2 * FINISHES_ARE_RECENT

_EXTERNAL = 30
_ALARM_PROPERTY = 49
_READ_ONLY = 47
REAL_TIME = 0
_in_declared_order = itemgetter(*RECORD)

Rows = dict[tuple[Table, Values], Row]
_RecordColumns = dict[int, Values]
"""The columns of each of an outcome's records, by the record's `id`."""


def expiry(time: int, retention: int) -> int:
    return time + retention + GRACE


def rows_of(alarm: str, outcome: Outcome, retention: int) -> Rows:
    # An open tree's newest record is in its history too. Given the same tuple for both, a store encodes it once.
    columns = {id(record): _columns(record) for record in outcome.records}
    rows = chain(_history_rows(alarm, outcome, columns, retention), _standing_rows(alarm, outcome, columns, retention))
    return {(row.table, row.key): row for row in rows}


def difference(before: Rows, after: Rows, *, stamp: int) -> list[Change]:
    written = [Change(row, stamp) for key, row in after.items() if before.get(key) != row]
    deleted = [Change(row, stamp, delete=True) for key, row in before.items() if key not in after]
    return written + deleted


def _history_rows(alarm: str, outcome: Outcome, columns: _RecordColumns, retention: int) -> Iterator[Row]:
    """Rows that no later observation changes."""
    for record in outcome.records:
        yield from _record_rows(alarm, record, columns[id(record)], expiry(record.time, retention))
    for event in outcome.events:
        yield from _event_rows(alarm, event, expiry(event.time, retention))
    for tree in outcome.closed:
        yield from _closed_rows(alarm, tree, retention)
    for point in outcome.points:
        yield _point_row(alarm, point, retention)
    for onset in outcome.onsets:
        yield _onset_row(alarm, onset, retention)
    for finish in outcome.finishes:
        yield from _finish_rows(alarm, finish, retention)
    for time, expected in outcome.deadlines:
        yield tables.DEADLINES.row(
            day=time // DAY, time=time, alarm=alarm, expected=expected, kept_until=expiry(time, retention)
        )
    for earlier in outcome.earlier_phases:
        yield _phase_row(alarm, earlier, retention)
    for day, count in outcome.ignored.items():
        yield tables.IGNORED.row(day=day, alarm=alarm, alerts=count, kept_until=expiry(day * DAY, retention))


def _point_row(alarm: str, point: Point, retention: int) -> Row:
    parts = split_alarm_key(alarm)
    identity = split_id(point.id)
    return tables.DATA.row(
        d=parts.agent,
        ei=parts.element,
        p=parts.parameter,
        i=parts.index,
        w=REAL_TIME,
        t=point.time,
        u=time_uuid(point.time, int(identity.message[:15], 16) + identity.event),
        e=int(point.severity),
        s=REAL_TIME,
        v=point.reading.number,
        vd=point.reading.display,
        kept_until=expiry(point.time, retention),
    )


def _standing_rows(alarm: str, outcome: Outcome, columns: _RecordColumns, retention: int) -> Iterator[Row]:
    """Rows that say how the alarm stands now."""
    state = outcome.state
    if (tree := state.tree) and tree.newest:
        summary = summarise(tree, state.masked_until)
        yield tables.ACTIVE_ALARMS.row(record=columns.get(id(tree.newest)) or _columns(tree.newest))
        yield tables.OPEN_TREES.row(
            shard=shard_of(alarm),
            root=summary.root,
            alarm=alarm,
            due=state.due(),
            standing=MASKED if summary.masked else summary.severity.label,
            team=summary.team,
            rank=codec.encode(summary.rank),
            summary=codec.encode(summary),
        )
    elif mask := state.timed_mask:
        text = codec.encode(mask)
        yield tables.TIMED_MASKS.row(
            shard=shard_of(alarm), alarm=alarm, until=mask.until, mask=text, kept_until=mask.until
        )
    parts = split_alarm_key(alarm)
    parameter: dict[str, Any] = {"d": parts.agent, "e": parts.element, "p": parts.parameter, "i": parts.index}
    # These expire at the end of a day, so that a repeat does not have to write them again.
    if latest := state.value:
        plain = latest.value if latest.value.isascii() else ""
        expires = expiry(_day_end(latest.time), retention)
        yield tables.ELEMENT_DATA.row(**parameter, v=plain, vu=latest.value, kept_until=expires)
    if state.last_point:
        expires = expiry(_day_end(state.last_point), retention)
        yield tables.DATA_POINTS.row(**parameter, w=REAL_TIME, kept_until=expires)


def _day_end(time: int) -> int:
    return (time // DAY + 1) * DAY


def _record_rows(alarm: str, record: Record, columns: Values, expires: int) -> Iterator[Row]:
    address = record.about.address
    element = address.element
    number = record.root.id + record.number
    yield tables.ALARM.row(record=columns, kept_until=expires)
    if record.wording:
        root = _root_key(alarm, record.root)
        wording = codec.encode(record.wording)
        yield tables.WORDINGS.row(
            root=root, number=number, time=record.time, alarm=alarm, wording=wording, kept_until=expires
        )
    trace = tables.TIMETRACE.row(
        i=alarm,
        t=record.time,
        u=time_uuid(record.root.time, number),
        a=(element.agent, number),
        d=element.agent,
        e=element.id,
        na=record.number == 0,
        p=address.parameter,
        s=int(record.severity),
        st=int(record.status),
        x=address.index,
        record=columns,
        kept_until=expires,
    )
    yield trace
    for entity in (element, *record.services):
        yield _filed_under(entity_key(entity.agent, entity.id), trace)
    yield _filed_under(EVERYTHING, trace)


def _filed_under(key: str, trace: Row) -> Row:
    """The same row of `timetrace` under another key, which is that table's first column."""
    return Row(trace.table, (key, *trace.key[1:]), (key, *trace.own[1:]), trace.record, trace.expires)


def _event_rows(alarm: str, event: Record, expires: int) -> Iterator[Row]:
    columns = _columns(event)
    element = event.about.address.element
    yield tables.INFO.row(record=columns, kept_until=expires)
    for key in (alarm, entity_key(element.agent, element.id), EVERYTHING):
        yield tables.INFOTRACE.row(tti=key, record=columns, kept_until=expires)


def _closed_rows(alarm: str, tree: Tree, retention: int) -> Iterator[Row]:
    summary = summarise(tree)
    text = codec.encode(summary)
    expires = expiry(summary.opened, retention)
    for day in range(summary.opened // DAY, summary.ends // DAY + 1):
        yield tables.CLOSED_TREES.row(
            day=day, shard=shard_of(alarm), root=summary.root, alarm=alarm, summary=text, kept_until=expires
        )


def _onset_row(alarm: str, onset: TraitOnset, retention: int) -> Row:
    """Bursts count failures that have since cleared; these rows spare correlation from reading closed trees."""
    return tables.ONSETS.row(
        day=onset.time // DAY,
        time=onset.time,
        root=_root_key(alarm, onset.root),
        trait=onset.trait.value,
        alarm=alarm,
        subject=onset.about.subject,
        run=codec.encode(run_of(onset.about)),
        scope=onset.about.scope,
        kept_until=expiry(onset.time, retention),
    )


def _finish_rows(alarm: str, finish: RunFinish, retention: int) -> Iterator[Row]:
    about = finish.about
    run = run_of(about)
    started = dict(about.properties).get("execute_start_time", "")
    reported = ReportedFinish(about.address.element.name, started, about.task_owner) if finish.reported else None
    columns: dict[str, Any] = {
        "day": finish.time // DAY,
        "time": finish.time,
        "alarm": alarm,
        "run": codec.encode(run),
        "scope": about.scope,
    }
    yield tables.FINISHES.row(**columns, reported=codec.encode(reported), kept_until=expiry(finish.time, retention))
    names = names_when_finished(run) if run else ()
    for name in filter(None, names):
        yield tables.RECENT_FINISHES.row(**columns, name=name, kept_until=_day_end(finish.time) + _NAMES_KEPT_FOR)


def _phase_row(alarm: str, earlier: EarlierPhase, retention: int) -> Row:
    return tables.PHASES.row(
        root=_root_key(alarm, earlier.root),
        number=earlier.number,
        time=earlier.phase.time,
        alarm=alarm,
        phase=codec.encode(earlier.phase),
        kept_until=expiry(earlier.phase.time, retention),
    )


def replaced_root_rows(alarm: str, before: Outcome, after: Outcome, retention: int) -> Iterator[Row]:
    """People hold roots, in links and notes. One that late data has replaced must still lead to its alarm."""
    roots_after = {record.root.id for record in (*after.records, *after.events)}
    for record in (*before.records, *before.events):
        if record.number == 0 and record.root.id not in roots_after:
            root = _root_key(alarm, record.root)
            expires = expiry(record.time, retention)
            yield tables.REPLACED_ROOTS.row(root=root, alarm=alarm, time=record.time, kept_until=expires)


def _root_key(alarm: str, root: Root) -> str:
    return record_key(split_alarm_key(alarm).agent, root.id)


def _properties(record: Record) -> list[tuple[str, str, int, str, int]]:
    about = record.about
    properties = [(name, value, _ALARM_PROPERTY, "", _READ_ONLY) for name, value in about.properties]
    historic = "true" if about.historic else ""
    labels = {"team": record.team, "tenant": about.tenant, "env": about.env, "historic": historic}
    return properties + [(name, value, _ALARM_PROPERTY, OURS, _READ_ONLY) for name, value in labels.items() if value]


def _columns(record: Record) -> Values:
    """The record in the order of `RECORD`."""
    about = record.about
    root = record.root
    reading = record.reading
    address = about.address
    element = address.element
    number = root.id + record.number
    columns = {
        "a": record_key(element.agent, number),
        "ai": number,
        "ap": _properties(record),
        "at": record.time,
        "c": [(link.address.key, link.role.value) for link in record.links],
        "ca": about.runbook,
        "ce": about.message_type,
        "ci": about.reason,
        "ct": record.arrived,
        "d": about.index_name,
        "de": about.message,
        "di": element.agent,
        "dv": reading.display,
        "ei": element.id,
        "en": element.name,
        "et": element.type,
        "h": about.urls,
        "i": address.index,
        "it": bool(address.index),
        "kp": about.key_point,
        "l": int(reading.range),
        "o": record.user,
        "oi": False,
        "p": number - 1 if record.number else 0,
        "pi": address.parameter,
        "pn": about.parameter_name,
        "r": record_key(element.agent, root.id),
        "rc": root.arrived,
        "ri": root.id,
        "rl": rca_level(link.role for link in record.links),
        "rt": root.time,
        "s": int(record.severity),
        "si": _EXTERNAL,
        "st": int(record.status),
        "sv": [(service.agent, service.id) for service in record.services],
        "t": int(record.type),
        "u": record.note,
        "us": int(record.user_status),
        "v": reading.value,
    }
    values: Values = _in_declared_order(columns)
    return values
