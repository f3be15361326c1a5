"""Rows that many alarms share. Each carries its event time as its stamp, so the latest wins in any order."""

from collections.abc import Iterable
from zlib import crc32

from bridge.core.durations import DAY
from bridge.core.ids import shard_of
from bridge.core.model import PROJECT, Entity, Kind, Observation, Report, Trait
from bridge.core.rows import Change, expiry
from bridge.core.tables import NAMES
from bridge.store.notes import Topic, note

_NOTES_KEPT = 30 * DAY


def sightings(observations: Iterable[Observation], retention: int) -> list[Change]:
    names: dict[tuple[int, str], tuple[int, Entity, bool]] = {}
    notes: dict[tuple[Topic, str], int] = {}
    for observation in observations:
        if (report := observation.report) is None:
            continue
        time, element = observation.time, report.about.address.element
        for entity in (element, *report.services):
            if time >= names.get((entity.id, entity.name), (0,))[0]:
                names[entity.id, entity.name] = time, entity, entity is not element
        for key in _notes(observation.kind, report):
            notes[key] = max(time, notes.get(key, 0))
    return [_name(*each, retention) for each in names.values()] + [
        note(topic, name, time, time, None if topic is Topic.STORE else _NOTES_KEPT)
        for (topic, name), time in notes.items()
    ]


def _name(time: int, entity: Entity, service: bool, retention: int) -> Change:
    folded = entity.name.casefold()
    values = (shard_of(folded), folded, entity.id, entity.name, entity.type, service, time)
    # Names that differ only in case share a row. Within one second, their hashes settle which stands.
    return Change(
        NAMES.row(*values, expires=expiry(time, retention)), time * 1_000_000 + crc32(entity.name.encode()) % 1_000_000
    )


def _notes(kind: Kind, report: Report) -> Iterable[tuple[Topic, str]]:
    yield Topic.STORE, "newest alert"
    if not report.known:
        yield Topic.UNKNOWN_REASON, f"{report.about.message_type} {report.about.reason}".strip()
    topic = Topic.LAST_FINISH if kind is Kind.FINISH else Topic.LAST_ERROR if Trait.FAILURE in report.traits else None
    for service in report.services:
        if topic and service.type == PROJECT:
            yield topic, service.name
