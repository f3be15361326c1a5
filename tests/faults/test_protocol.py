"""A seeded simulation on real Cassandra: any step of a write may fail, half land, land unheard or land late."""

import asyncio
import random
from collections import Counter

import pytest

from bridge.alarms.writing.sweep import sweep
from bridge.common.errors import Unavailable
from bridge.features.demo.samples import alerts
from bridge.shell.context import engine_for
from bridge.store import tables
from bridge.store.database import Database
from bridge.store.table import Change
from tests.support.deployment import shuffled_twice, steady_night
from tests.support.soak import SEED, sized
from tests.support.stores import NOW, clean_run, differences, feed, opened, rows, snapshot
from tests.support.upkeep import faults


class Flaky:
    """A store that breaks. `late` holds writes that a stalled writer will yet send."""

    def __init__(self, store, rng):
        self.store = store
        self.rng = rng
        self.late = []
        self.broken = Counter()

    def __getattr__(self, name):
        return getattr(self.store, name)

    def fail(self, step):
        self.broken[step] += 1
        raise Unavailable(step)

    async def pick(self, *arguments):
        if self.rng.random() < 0.005:
            self.fail("read")
        return await self.store.pick(*arguments)

    async def find(self, *arguments):
        if self.rng.random() < 0.03:
            self.fail("read journal")
        return await self.store.find(*arguments)

    async def insert_new(self, rows):
        luck = self.rng.random()
        if luck < 0.01:
            self.fail(f"insert {rows[0].table.name}")
        applied = await self.store.insert_new(rows)
        if luck < 0.03:
            self.fail(f"unheard insert {rows[0].table.name}")
        return applied

    async def write(self, changes, deadline=None):
        if changes and self.rng.random() < 0.12:
            await self.store.write([change for change in changes if self.rng.random() < 0.5])
            self.late.append(changes)
            names = {change.row.table.name for change in changes}
            self.fail("write " + next((name for name in ("heads", "open_trees", "journal") if name in names), "rows"))
        await self.store.write(changes)


async def test_faults_at_every_step_leave_the_clean_tables(cassandra_url):
    rng = random.Random(SEED)
    sent = steady_night(sized(700, 6_000), SEED)
    arriving = shuffled_twice(sent, SEED)
    batches = [arriving[first : first + 8] for first in range(0, len(arriving), 8)]
    async with opened(cassandra_url) as real:
        flaky = Flaky(real.db.store, rng)

        async def write():
            writer = engine_for(Database(flaky, real.db.fixed))
            while batches:
                batch = batches.pop()
                try:
                    await feed(writer, batch)
                    if rng.random() < 0.05:
                        await sweep(writer, NOW - rng.randrange(48 * 3600))
                except Unavailable:
                    batches.insert(rng.randint(0, len(batches)), batch)
                    writer = rng.choice([writer, engine_for(Database(flaky, real.db.fixed))])

        await asyncio.gather(write(), write(), write())
        await sweep(real, NOW)
        for changes in flaky.late:
            await real.db.store.write(changes)

        assert flaky.broken.keys() >= {
            "read",
            "insert claims",
            "unheard insert claims",
            "read journal",
            "write journal",
            "write rows",
            "write open_trees",
            "write heads",
        }
        assert not differences(await clean_run(sent, NOW), await snapshot(real))


@pytest.mark.parametrize("writes_that_land", [0, 1, 2, 3])
async def test_the_next_sweep_finishes_a_half_done_timed_end(cassandra_url, writes_that_land):
    sent = [alerts.stream(NOW - 2 * 86_400, "BIZ_DELAY", "clicks")]

    class Dying(Flaky):
        landed = 0

        async def write(self, changes, deadline=None):
            if self.landed == writes_that_land:
                self.fail("write")
            self.landed += 1
            await self.store.write(changes)

    async with opened(cassandra_url) as real:
        await feed(real, sent)
        with pytest.raises(Unavailable):
            await sweep(engine_for(Database(Dying(real.db.store, random.Random(2)), real.db.fixed)), NOW)
        await sweep(real, NOW)
        assert not differences(await clean_run(sent, NOW), await snapshot(real))
        await faults(real, repair=True)
        assert await faults(real) == []


async def test_a_writer_that_stalled_past_its_deadline_sends_nothing(cassandra_url):
    async with opened(cassandra_url) as bridge:
        with pytest.raises(Unavailable, match="stalled"):
            await bridge.db.store.write([Change(tables.REGISTRY.row(shard=0, id=16, key="key"), 1)], deadline=NOW - 1)
        assert await rows(bridge, tables.REGISTRY) == []
