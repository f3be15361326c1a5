"""Turns a message into observations. About half of all messages are another recipient's copy of a recent one."""

from functools import lru_cache
from typing import NamedTuple

from bridge.core.model import Observation
from bridge.mapping.files import Message
from bridge.mapping.mapper import Mapper, TimedAlert

_RECENT_ALERTS = 1_000
_RECENT_BYTES = 4_000


class Parsed(NamedTuple):
    timed: TimedAlert
    observations: list[Observation]


class Parser:
    """`last_resort` is when alerts arrived that carry no time."""

    def __init__(self, mapper: Mapper, last_resort: int | None = None) -> None:
        self.mapper = mapper
        self._last_resort = last_resort
        # Once the recipient's details are gone, as on our own topic, copies are the same byte for byte.
        self._read_recent = lru_cache(_RECENT_ALERTS // 10)(mapper.read)
        self._recently_mapped: dict[bytes, list[Observation]] = {}

    def parse(self, message: Message) -> Parsed:
        """Raises `Unreadable` if it is no alert."""
        read = self._read_recent if len(message.content) < _RECENT_BYTES else self.mapper.read
        timed = read(message.content, message.timestamp, self._last_resort)
        return Parsed(timed, self._observe(timed))

    def _observe(self, timed: TimedAlert) -> list[Observation]:
        content = timed.alert.json()
        if mapped := self._recently_mapped.get(content):
            return [Observation(each.kind, timed.time, timed.arrived, each.id, each.alert) for each in mapped]
        observations = self.mapper.observe(timed)
        if len(self._recently_mapped) == _RECENT_ALERTS:
            self._recently_mapped.clear()
        if len(content) < _RECENT_BYTES:
            self._recently_mapped[content] = observations
        return observations
