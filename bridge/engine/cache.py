"""The heads used most recently, up to a size and an age. One that has fallen behind only costs a failed insert."""

import time
from collections import OrderedDict
from collections.abc import Iterable

from bridge.journal.journal import Head

_CACHE_BYTES = 6_000_000


class HeadCache:
    def __init__(self, max_age: float) -> None:
        self._max_age = max_age
        self._entries: OrderedDict[str, tuple[Head, int, float]] = OrderedDict()
        self._size = 0

    def take(self, alarms: Iterable[str]) -> dict[str, Head]:
        heads, oldest = {}, time.time() - self._max_age
        for alarm in alarms:
            if entry := self._entries.pop(alarm, None):
                head, size, kept = entry
                self._size -= size
                if kept > oldest:
                    heads[alarm] = head
        return heads

    def keep(self, heads: Iterable[Head]) -> None:
        for head in heads:
            size = 200 + len(head.state_text) + 60 * len(head.arrivals)
            self._entries[head.alarm] = head, size, time.time()
            self._size += size
        while self._size > _CACHE_BYTES and len(self._entries) > 1:
            self._size -= self._entries.popitem(last=False)[1][1]
