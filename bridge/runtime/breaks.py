"""Lets long work share the event loop with alerts and requests.

A thread would not do: each row that SQLite reads gives up the interpreter's lock, and then waits 5 ms to get it back.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")

_STRETCH = 0.008
# A request takes several rounds of the loop, and `sleep(0)` would give it only one.
_BREAK = 0.001


@dataclass
class _Rhythm:
    next_break: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Breaks:
    """The breaks in one piece of work. `waited` is how long they have taken.

    Tasks that share one, and work that goes on `beside` it, take turns and break together.
    """

    def __init__(self, beside: "Breaks | None" = None) -> None:
        self.waited = 0.0
        self._rhythm: _Rhythm = beside._rhythm if beside else _Rhythm()
        self._rhythm.next_break = time.monotonic() + _STRETCH

    async def take_if_due(self) -> None:
        """After a long break the work goes on for longer, so that a storm of alerts cannot starve it."""
        rhythm = self._rhythm
        if (asked := time.monotonic()) < rhythm.next_break:
            return
        # Tasks go on one by one, or the work of them all would fall into one round of the loop.
        async with rhythm.turn:
            if (began := time.monotonic()) >= rhythm.next_break:
                await asyncio.sleep(_BREAK)
                ended = time.monotonic()
                rhythm.next_break = ended + max(_STRETCH, (ended - began) / 2)
        self.waited += time.monotonic() - asked

    async def between(self, items: Iterable[Item]) -> AsyncIterator[Item]:
        for item in items:
            await self.take_if_due()
            yield item
