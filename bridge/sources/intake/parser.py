"""Turns a message into observations. About half of all messages are another recipient's copy of a recent one."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from bridge.alarms.model import Observation
from bridge.sources.mapping.mapper import Mapper, TimedAlert
from bridge.sources.messages.envelope import Unreadable
from bridge.sources.messages.files import Message

_RECENT_ALERTS = 1_000
_RECENT_BYTES = 4_000
# Without these fields, which reading drops anyway, the copies of an alert are the same byte for byte.
_RECIPIENT = re.compile(
    rb'"receiver_(?<![^{,\s]"receiver_)(?:name|userid|sourceuserid|phone|email)"\s*:\s*"(?:[^"\\]++|\\u[0-9a-fA-F]{4})*+"'
)
_NOBODY = b'"receiver_name":""'


class Parsed(NamedTuple):
    timed: TimedAlert
    observations: list[Observation]


class Parser:
    """`last_resort` is when alerts arrived that carry no time."""

    def __init__(self, mapper: Mapper, last_resort: int | None = None) -> None:
        self.mapper = mapper
        self._last_resort = last_resort
        self._parse_recent = lru_cache(_RECENT_ALERTS)(self._parse)
        self._recently_mapped: dict[str, list[Observation]] = {}

    def remember(self, alerts: int) -> None:
        """Remembers this many recent alerts, for input in which an alert's copies lie further apart than usual."""
        self._parse_recent = lru_cache(alerts)(self._parse)

    def parse(self, message: Message) -> Parsed:
        """Raises `Unreadable` if it is no alert."""
        if len(message.content) < _RECENT_BYTES:
            # A cause names a place in the message, so it must come from the message as it was sent.
            with suppress(Unreadable):
                return self._parse_recent(_RECIPIENT.sub(_NOBODY, message.content), message.timestamp)
        return self._parse(message.content, message.timestamp)

    def _parse(self, content: bytes, timestamp: int | None) -> Parsed:
        timed = self.mapper.read(content, timestamp, self._last_resort)
        return Parsed(timed, self._observe(timed))

    def _observe(self, timed: TimedAlert) -> list[Observation]:
        content = timed.alert.json().decode()  # As bytes, each would keep orjson's whole buffer of 8 KB.
        if mapped := self._recently_mapped.get(content):
            return [Observation(each.kind, timed.time, timed.arrived, each.id, each.alert) for each in mapped]
        observations = self.mapper.observe(timed)
        if len(self._recently_mapped) == _RECENT_ALERTS:
            self._recently_mapped.clear()
        if len(content) < _RECENT_BYTES:
            self._recently_mapped[content] = observations
        return observations
