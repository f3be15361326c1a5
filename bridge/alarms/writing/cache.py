"""The alarms written most recently, up to a size and an age. One that has fallen behind only costs a lost draft."""

import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bridge.alarms.journal.arrivals import Arrivals
from bridge.alarms.journal.heads import Head
from bridge.alarms.tree import State
from bridge.store.base import Store

_CACHE_BYTES = 6_000_000


@dataclass
class Alarm:
    """An alarm as a writer holds it: its head, that head's state, and what its journal is known to hold."""

    head: Head
    state: State
    arrivals: Arrivals


class _Entry(NamedTuple):
    alarm: Alarm
    size: int
    kept: float


class AlarmCache:
    def __init__(self, store: Store, max_age: float) -> None:
        self._store = store
        self._reopenings = store.reopenings
        self._max_age = max_age
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._size = 0

    def take(self, keys: Iterable[str]) -> dict[str, Alarm]:
        """The alarms leave the cache, so that a failure leaves none behind that is half advanced."""
        if self._reopenings != self._store.reopenings:
            self._reopenings = self._store.reopenings
            self._entries.clear()
            self._size = 0
        alarms = {}
        oldest = time.time() - self._max_age
        for key in keys:
            if entry := self._entries.pop(key, None):
                self._size -= entry.size
                if entry.kept > oldest:
                    alarms[key] = entry.alarm
        return alarms

    def keep(self, alarms: Iterable[Alarm]) -> None:
        for alarm in alarms:
            size = 200 + len(alarm.head.state) + 60 * len(alarm.arrivals)
            self._entries[alarm.head.alarm] = _Entry(alarm, size, time.time())
            self._size += size
        while self._size > _CACHE_BYTES and len(self._entries) > 1:
            _, entry = self._entries.popitem(last=False)
            self._size -= entry.size
