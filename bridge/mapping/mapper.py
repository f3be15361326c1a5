"""From a message to its observations: identity, event time, and one observation for each event."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

from bridge.core.durations import DAY, MINUTE, spell_duration
from bridge.core.ids import digest
from bridge.core.model import Observation
from bridge.core.text import MESSAGE_LENGTH, shorten
from bridge.mapping.dataphin_times import read_seconds
from bridge.mapping.envelope import MAX_BYTES, Alert, Fields, Unreadable, open_envelope, renamed, respelled
from bridge.mapping.loader import Mappings
from bridge.mapping.readings import as_text
from bridge.mapping.rules import Event, map_event

MAX_EVENTS = 1_000
MAX_SKEW = 5 * MINUTE


@dataclass
class TimedAlert:
    """An alert and its two times. `gap` is how far its own `notify_time` was ahead of arrival, if both are known."""

    alert: Alert
    time: int
    arrived: int
    gap: int | None
    skewed: bool


@dataclass
class Mapper:
    mappings: Mappings
    zone: tzinfo

    def read(self, content: bytes, timestamp: int | None = None, last_resort: int | None = None) -> TimedAlert:
        """Arrival is `received_at`, else `timestamp`, else the alert's own time, else `last_resort`."""
        alert, received = open_envelope(content, self.mappings.envelope, self.zone)
        arrived = timestamp if received is None else received
        written = self._aliased(alert.message_type, alert.message_metadata).get("notify_time")
        notified = read_seconds(written, self.zone)
        if arrived is None and notified is not None:
            return TimedAlert(alert, notified, notified, None, skewed=False)
        arrived = last_resort if arrived is None else arrived
        if arrived is None:
            raise Unreadable("the alert has no readable notify_time or received_at: give --received-at TIME")
        if notified is None:
            return TimedAlert(alert, arrived, arrived, None, skewed=written is not None)
        skewed = notified - arrived > MAX_SKEW
        return TimedAlert(alert, arrived if skewed else notified, arrived, notified - arrived, skewed)

    def observe(self, timed: TimedAlert) -> list[Observation]:
        """One observation for each event of the alert."""
        sent = timed.alert
        alert = Alert(sent.message_type, sent.receiver_message, respelled(sent.message_metadata, self.zone))
        whole = alert.json()
        identity = digest(whole)
        parts = self._split(alert)
        return [
            self.observe_event(
                part,
                f"{identity}.{position:03}" if position else identity,
                timed.time,
                timed.arrived,
                whole if part is alert else part.json(),
            )
            for position, part in enumerate(parts)
        ]

    def observe_event(self, alert: Alert, identity: str, time: int, arrived: int, source: bytes) -> Observation:
        """Maps an alert that holds a single event. `source` is its JSON."""
        metadata = alert.message_metadata
        if listed := self._events(alert):
            name, (event, *_) = listed
            metadata = {key: value for key, value in metadata.items() if key != name} | event
        fields = {name: as_text(value) for name, value in self._aliased(alert.message_type, metadata).items()}
        if "reason" in fields:
            fields["reason"] = fields["reason"].upper()
        kind, mapped = map_event(
            Event(alert.message_type, alert.receiver_message, fields, source.decode()),
            self.mappings.types.get(alert.message_type),
        )
        return Observation(kind, time, arrived, identity, mapped)

    def _aliased(self, message_type: str, metadata: Fields) -> Fields:
        mapping = self.mappings.types.get(message_type)
        return renamed(metadata, mapping.aliases) if mapping else metadata

    def _events(self, alert: Alert) -> tuple[str, list[Fields]] | None:
        """The field that lists an alert's events, and the events."""
        mapping = self.mappings.types.get(alert.message_type)
        if mapping is None or mapping.each is None:
            return None
        for name in (mapping.each, *mapping.aliases.get(mapping.each, ())):
            if listed := alert.message_metadata.get(name):
                items = listed if isinstance(listed, list) else [listed]
                return name, [item if isinstance(item, dict) else {name: item} for item in items]
        return None

    def _split(self, alert: Alert) -> list[Alert]:
        """An alert for each event, so that the journal does not hold n copies of n events."""
        name, events = self._events(alert) or ("", [])
        if len(events) <= 1:
            return [alert]
        text = shorten(alert.receiver_message, MESSAGE_LENGTH)
        shared = Alert(alert.message_type, text, alert.message_metadata | {name: []})
        if len(events) > MAX_EVENTS:
            raise Unreadable(f"the message holds over {MAX_EVENTS} events")
        if len(events) * len(shared.json()) > 16 * MAX_BYTES:
            raise Unreadable("the message is over 16 MiB once each event has its copy of the shared fields")
        return [Alert(alert.message_type, text, shared.message_metadata | {name: [event]}) for event in events]


def check_range(timed: TimedAlert, now: int, retention: int) -> None:
    if timed.time < now - retention:
        raise Unreadable(f"its time, {_day(timed.time)}, is older than the retention of {spell_duration(retention)}")
    if (latest := max(timed.time, timed.arrived)) > now + DAY:
        raise Unreadable(f"its time, {_day(latest)}, is over a day ahead")


def _day(time: int) -> str:
    try:
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError, OSError):
        return str(time)
