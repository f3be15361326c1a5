"""Sorts messages into observations and rejects, and keeps count. Every way in goes through here."""

import os
import socket
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import orjson

from bridge.core.durations import DAY, HOUR
from bridge.core.model import Observation
from bridge.core.rows import Change
from bridge.engine.engine import Bridge
from bridge.ingest.rejects import new_reject
from bridge.mapping.envelope import MAX_BYTES, Unreadable
from bridge.mapping.files import Message
from bridge.mapping.mapper import MAX_SKEW, Mapper, Timed, check_range
from bridge.mapping.recipients import without_recipient
from bridge.store.notes import Topic, note

_RECENT_ALERTS = 1_000
_RECENT_BYTES = 4_000


@dataclass
class Tally:
    """Counts of messages. A copy of one read earlier in the same run is already stored."""

    read: int = 0
    new: int = 0
    rejected: int = 0

    @property
    def already_stored(self) -> int:
        return self.read - self.new - self.rejected


class Intake:
    def __init__(
        self,
        bridge: Bridge,
        mapper: Mapper,
        writer: str,
        on_reject: Callable[[str, str], None] = lambda origin, cause: None,
        last_resort: int | None = None,
    ) -> None:
        self.bridge, self.mapper, self.tally = bridge, mapper, Tally()
        self.outcomes: Counter[tuple[str, str]] = Counter()
        self._writer = f"{writer} on {socket.gethostname()} ({os.getpid()})"
        self._on_reject, self._last_resort = on_reject, last_resort
        self._rejects: list[Change] = []
        self._reject_bytes = 0
        self._gaps: Counter[str] = Counter()
        self._skewed, self._counting_since = 0, bridge.now()
        # Once the recipient's details are gone, as on our own topic, copies are the same byte for byte.
        self._read_recent = lru_cache(_RECENT_ALERTS // 10)(mapper.read)
        self._recent: dict[bytes, list[Observation]] = {}

    def take(self, message: Message) -> list[Observation]:
        """The message's observations; none if it was set aside. `save_rejects` makes that durable."""
        try:
            return self.accept(message)[1]
        except Unreadable:
            return []

    def accept(self, message: Message) -> tuple[Timed, list[Observation]]:
        """Like `take`, but raises `Unreadable` once the message is set aside."""
        self.tally.read += 1
        try:
            read = self._read_recent if len(message.content) < _RECENT_BYTES else self.mapper.read
            timed = read(message.content, message.timestamp, self._last_resort)
            check_range(timed, self.bridge.now(), self.bridge.profile.retention)
            observations = self._observe(timed)
        except Unreadable as cause:
            self.set_aside(message, str(cause))
            raise
        self._watch_clock(timed)
        known = timed.alert.message_type in self.mapper.mappings.types
        self.outcomes[timed.alert.message_type if known else "other", "accepted"] += 1
        return timed, observations

    def _observe(self, timed: Timed) -> list[Observation]:
        """About half of all messages are another recipient's copy of a recent one, and need not be mapped again."""
        content = timed.alert.json()
        if mapped := self._recent.get(content):
            return [Observation(each.kind, timed.time, timed.arrived, each.id, each.report) for each in mapped]
        observations = self.mapper.observe(timed)
        if len(self._recent) == _RECENT_ALERTS:
            self._recent.clear()
        if len(content) < _RECENT_BYTES:
            self._recent[content] = observations
        return observations

    def set_aside(self, message: Message, cause: str) -> None:
        content = without_recipient(message.content[:MAX_BYTES], self.mapper.mappings.envelope)[:MAX_BYTES]
        reject = new_reject(content, message.origin, cause, self.bridge.now())
        self._rejects.append(reject.change(content, message.timestamp, stamp=time.time_ns() // 1000))
        self._reject_bytes += len(content) + 1_000
        self.tally.rejected += 1
        self.outcomes["other", "rejected"] += 1
        self._on_reject(reject.origin, cause)

    def _watch_clock(self, timed: Timed) -> None:
        """Counts the gaps between `notify_time` and arrival that are whole hours, which is what a wrong zone gives."""
        self._skewed += timed.skewed
        if timed.gap is not None:
            hours = round(timed.gap / HOUR)
            whole = abs(hours) <= 26 and abs(timed.gap - hours * HOUR) <= MAX_SKEW
            self._gaps[str(hours) if whole else "other"] += 1

    @property
    def holds_many_rejects(self) -> bool:
        return self._reject_bytes > 4_000_000

    async def save_rejects(self) -> None:
        """After a failure they are still held. Callers that run side by side use `hand_over_rejects`."""
        await self.bridge.store.write(self._rejects)
        self.hand_over_rejects()

    def hand_over_rejects(self) -> list[Change]:
        """The rejects so far, for the caller to write or drop."""
        rejects, self._rejects, self._reject_bytes = self._rejects, [], 0
        return rejects

    async def store(self, observations: list[Observation]) -> None:
        """Makes the observations, and every reject so far, durable."""
        await self.bridge.apply_alerts(observations)
        await self.save_rejects()

    async def save_status(self) -> None:
        """Each hour has a note of its own that lasts a day, so that good months cannot hide a new fault."""
        now, status = self.bridge.clock(), orjson.dumps({"skewed": self._skewed, "gaps": self._gaps}).decode()
        change = note(Topic.WRITER, f"{self._writer} from {self._counting_since}", status, now, keep=DAY)
        if now - self._counting_since > HOUR:
            self._skewed, self._gaps, self._counting_since = 0, Counter(), int(now)
        await self.bridge.store.write([change])
