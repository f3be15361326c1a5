"""Reading goes on while a batch is written, and nothing is acknowledged before it is durable."""

import asyncio
import json

import pytest

from bridge.features.demo.samples import alerts
from bridge.sources.intake import intake
from bridge.sources.kafka.conveyor import Conveyor
from bridge.sources.messages.files import Message
from tests.support.stores import NOW, intake_of, scratch_bridge


class Line:
    """A conveyor whose writes end only when the test says so."""

    def __init__(self, bridge):
        self.intake = intake_of(bridge)
        self.conveyor = Conveyor(self.intake, self.write)
        self.running = asyncio.create_task(self.conveyor.run())
        self.begun = asyncio.Queue()
        self.outcomes = asyncio.Queue()
        self.acknowledged = []

    async def write(self, batch):
        self.begun.put_nowait(
            [each.alert.about.address.element.name.removeprefix("ods.") for each in batch.observations]
        )
        if failure := await self.outcomes.get():
            raise failure

    async def put(self, *tasks):
        async def acknowledge():
            self.acknowledged += tasks

        messages = [Message(json.dumps(alerts.batch(NOW, "ERROR", task)).encode(), "test") for task in tasks]
        await self.conveyor.put(messages, acknowledge)

    async def next_batch(self):
        self.outcomes.put_nowait(None)
        return await self.begun.get()


@pytest.fixture
async def line():
    async with scratch_bridge() as bridge:
        line = Line(bridge)
        yield line
        line.running.cancel()


async def test_all_that_is_read_during_a_write_is_the_next_batch(line):
    await line.put("orders")
    assert await line.begun.get() == ["orders"]
    await line.put("clicks")
    await line.put("refunds")
    assert line.acknowledged == []

    assert await line.next_batch() == ["clicks", "refunds"]
    assert line.acknowledged == ["orders"]


async def test_reading_waits_for_room_and_is_acknowledged_only_with_its_last_batch(line, monkeypatch):
    monkeypatch.setattr(intake, "_BATCH_BYTES", 1)
    putting = asyncio.create_task(line.put("orders", "clicks", "refunds"))
    assert await line.begun.get() == ["orders"]
    assert line.intake.tally.read <= 2

    assert await line.next_batch() == ["clicks"]
    assert await line.next_batch() == ["refunds"]
    await putting
    assert line.acknowledged == []

    await line.put("stock")
    assert await line.next_batch() == ["stock"]
    assert line.acknowledged == ["orders", "clicks", "refunds"]


async def test_nothing_is_acknowledged_from_a_failed_write_on(line):
    await line.put("orders")
    await line.begun.get()
    await line.put("clicks")
    line.outcomes.put_nowait(RuntimeError("a bug in writing"))
    with pytest.raises(RuntimeError, match="a bug in writing"):
        await line.running
    assert line.acknowledged == []
