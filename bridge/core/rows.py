"""The rows that the fold's outcome gives, and the difference between two outcomes."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

import orjson

from bridge.core import tables
from bridge.core.durations import DAY
from bridge.core.fold import Outcome
from bridge.core.ids import shard_of, time_uuid
from bridge.core.model import Trait, rca_level
from bridge.core.summary import summarise
from bridge.core.tables import Row, Table, Values
from bridge.core.tree import MAX_AGE, Record, Tree

MASKED = "Masked"
EVERYTHING = "-1_-1_-1_-1"
# A tree that ended within retention began at most MAX_AGE before, and must still be whole.
GRACE = MAX_AGE + DAY

_EXTERNAL = 30
_ALARM_PROPERTY, _READ_ONLY = 49, 47
REAL_TIME = 0
_in_declared_order = itemgetter(*tables.RECORD)

Rows = dict[tuple[Table, Values], Row]


class Change(NamedTuple):
    """A row to write or delete. Of two changes to one row, the higher stamp (microseconds) wins."""

    row: Row
    stamp: int
    delete: bool = False


def entity_trace(agent: int, entity: int) -> str:
    """The `timetrace` key of an element or a service."""
    return f"{agent}_{entity}_-1_-1"


def split_alarm(alarm: str) -> tuple[int, int, int, str]:
    agent, element, parameter, index = alarm.split("_", 3)
    return int(agent), int(element), int(parameter), index


def expiry(time: int, retention: int) -> int:
    return time + retention + GRACE


def rows_of(alarm: str, outcome: Outcome, retention: int) -> Rows:
    rows = chain(history_rows(alarm, outcome, retention), standing_rows(alarm, outcome, retention))
    return {(row.table, row.key): row for row in rows}


def difference(before: Rows, after: Rows, *, stamp: int) -> list[Change]:
    return [Change(row, stamp) for key, row in after.items() if before.get(key) != row] + [
        Change(row, stamp, delete=True) for key, row in before.items() if key not in after
    ]


def history_rows(alarm: str, outcome: Outcome, retention: int) -> Iterator[Row]:
    """Rows that no later observation changes."""
    for record in outcome.records:
        yield from _record_rows(alarm, record, expiry(record.time, retention))
    for event in outcome.events:
        yield from _event_rows(alarm, event, expiry(event.time, retention))
    for tree in outcome.closed:
        yield from _closed_rows(alarm, tree, retention)
    for point in outcome.points:
        yield tables.DATA.row(
            *split_alarm(alarm),
            REAL_TIME,
            point.time,
            time_uuid(point.time, _point_number(point.id)),
            int(point.severity),
            REAL_TIME,
            point.reading.number,
            point.reading.display,
            expires=expiry(point.time, retention),
        )


def _point_number(observation_id: str) -> int:
    content, _, position = observation_id.partition(".")
    return int(content[:15], 16) + int(position or 0)


def standing_rows(alarm: str, outcome: Outcome, retention: int) -> Iterator[Row]:
    """Rows that say how the alarm stands now."""
    state = outcome.state
    if (tree := state.tree) and tree.newest:
        summary = summarise(tree, state.masked_until)
        yield tables.ACTIVE_ALARMS.row(record=_columns(tree.newest))
        standing, text = MASKED if summary.masked else summary.severity.label, orjson.dumps(summary).decode()
        yield tables.OPEN_TREES.row(shard_of(alarm), summary.root, alarm, state.due(), standing, text)
        yield from _onset_rows(alarm, summary.root, tree, retention)
    # These expire at the end of a day, so that a repeat does not have to write them again.
    if state.value:
        time, value = state.value
        plain = value if value.isascii() else ""
        yield tables.ELEMENT_DATA.row(*split_alarm(alarm), plain, value, expires=expiry(_day_end(time), retention))
    if state.last_point:
        agent, element, parameter, index = split_alarm(alarm)
        expires = expiry(_day_end(state.last_point), retention)
        yield tables.DATA_POINTS.row(agent, element, parameter, REAL_TIME, index, expires=expires)


def _day_end(time: int) -> int:
    return (time // DAY + 1) * DAY


def _record_rows(alarm: str, record: Record, expires: int) -> Iterator[Row]:
    columns, address = _columns(record), record.about.address
    element, number = address.element, record.root.id + record.number
    yield tables.ALARM.row(record=columns, expires=expires)
    trace = (
        record.time,
        time_uuid(record.root.time, number),
        (element.agent, number),
        element.agent,
        element.id,
        record.number == 0,
        address.parameter,
        int(record.severity),
        int(record.status),
        address.index,
    )
    for key in (alarm, *(entity_trace(entity.agent, entity.id) for entity in (element, *record.services)), EVERYTHING):
        yield tables.TIMETRACE.row(key, *trace, record=columns, expires=expires)


def _event_rows(alarm: str, event: Record, expires: int) -> Iterator[Row]:
    columns, element = _columns(event), event.about.address.element
    yield tables.INFO.row(record=columns, expires=expires)
    for key in (alarm, entity_trace(element.agent, element.id), EVERYTHING):
        yield tables.INFOTRACE.row(key, record=columns, expires=expires)


def _closed_rows(alarm: str, tree: Tree, retention: int) -> Iterator[Row]:
    summary = summarise(tree)
    text, expires = orjson.dumps(summary).decode(), expiry(summary.opened, retention)
    for day in range(summary.opened // DAY, summary.ends // DAY + 1):
        yield tables.CLOSED_TREES.row(day, shard_of(alarm), summary.root, alarm, text, expires=expires)
    yield from _onset_rows(alarm, summary.root, tree, retention)


def _onset_rows(alarm: str, root: str, tree: Tree, retention: int) -> Iterator[Row]:
    """Bursts count failures that have since cleared; these rows spare correlation from reading closed trees."""
    for trait in (Trait.FAILURE.value, Trait.STRONG_RULE.value):
        for time in tree.traits.get(trait, ()):
            expires = expiry(time, retention)
            yield tables.ONSETS.row(time // DAY, time, root, trait, alarm, tree.latest.subject, expires=expires)


def _columns(record: Record) -> Values:
    """The record in the order of `tables.RECORD`."""
    about, root, reading = record.about, record.root, record.reading
    address, element = about.address, about.address.element
    number = root.id + record.number
    columns = {
        "a": f"{element.agent}_{number}",
        "ai": number,
        "ap": [(name, value, _ALARM_PROPERTY, "", _READ_ONLY) for name, value in about.properties],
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
        "r": f"{element.agent}_{root.id}",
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
