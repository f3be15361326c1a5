"""Carries alerts from the agent to the store, so that the next ones are read while the last ones are written."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from bridge.runtime.breaks import Breaks
from bridge.sources.intake.intake import Batch, Intake
from bridge.sources.messages.files import Message

OnWritten = Callable[[], Awaitable[None]]


class Conveyor:
    """One batch is written at a time. The next is all that is read meanwhile, so an alert waits for only one."""

    def __init__(self, intake: Intake, write: Callable[[Batch], Awaitable[None]]) -> None:
        self._intake = intake
        self._write = write
        self._next = Batch()
        self._on_written: list[OnWritten] = []
        self._is_ready = asyncio.Event()
        self._has_room = asyncio.Event()

    async def put(self, messages: Iterable[Message], on_written: OnWritten) -> None:
        """Returns once the messages are read. `on_written` is called once they, and all before them, are durable."""
        async for message in Breaks().between(messages):
            if self._next.is_full:
                self._is_ready.set()
                self._has_room.clear()
                await self._has_room.wait()
            self._next.add(self._intake.take(message))
        self._on_written.append(on_written)
        self._is_ready.set()

    async def run(self) -> None:
        """Writes what is put, until a write fails."""
        while True:
            await self._is_ready.wait()
            await self._write_next()

    async def _write_next(self) -> None:
        batch, self._next = self._next, Batch()
        on_written, self._on_written = self._on_written, []
        self._is_ready.clear()
        self._has_room.set()
        await self._write(batch)
        for each in on_written:
            await each()
