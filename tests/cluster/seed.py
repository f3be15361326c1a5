"""One seed: its faults under the stream, and then the checks."""

import asyncio
import random
import time
from collections import Counter
from dataclasses import dataclass
from functools import partial

from bridge.common.errors import Unavailable
from tests.cluster import checks
from tests.cluster.faults import CLOCKS, STORM, faults_of
from tests.cluster.traffic import storm, stream_until

# A lease passes on in 30 s, perhaps to a clock that is a minute behind. This only ends a seed that has failed.
_SETTLES_WITHIN = 150
_SHORTEST_STREAM = 10


@dataclass
class Result:
    """`named` has the kinds with the nodes that they fell on."""

    kinds: list
    named: list
    rows: int
    rows_wrong: int
    longest_delay: float
    problems: list
    is_store_wrong: bool


class Seeds:
    def __init__(self, cluster, bridge, client, watch, stage):
        self._cluster = cluster
        self._bridge = bridge
        self._client = client
        self._watch = watch
        self._stage = stage

    async def run(self, seed, kinds, *, is_last):
        cluster = self._cluster
        rng = random.Random(seed)
        faults = faults_of(kinds, rng, cluster)
        if CLOCKS in kinds:
            cluster.clocks.differ(rng)
        else:
            cluster.clocks.put_right()
        self._watch.start_afresh()
        self._stage.play()
        stop = asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(stream_until(stop, self._client, seed))
            if STORM in kinds:
                tasks.create_task(storm(self._client, seed, after=max((each.after for each in faults), default=0)))
            await asyncio.gather(asyncio.sleep(_SHORTEST_STREAM), *(fault.happen(cluster) for fault in faults))
            await asyncio.sleep(1)
            stop.set()
            if is_last:
                self._stage.end()
            else:
                self._stage.rest()
        await cluster.wait_until_whole()

        problems = await self._check_processes() + await self._check_messages()
        problems += await _settled(partial(checks.check_feed, self._bridge, cluster.kafka))
        compare = partial(checks.compare_store, self._bridge, self._client.ledger, cluster.clocks)
        store = await _settled(compare, lambda store: not store.problems)
        # These go first: a request that was given up may be stored all the same, and then explains rows that differ.
        counts = Counter(self._client.ledger.bad_answers)
        bad_answers = [f"{answer} ({count} times)" for answer, count in counts.items()]
        self._client.ledger.bad_answers = []
        problems = bad_answers + problems + store.problems
        named = [*map(str, faults), *(kind for kind in kinds if kind in (STORM, CLOCKS))]
        return Result(kinds, named, store.rows, store.wrong, self._watch.longest, problems, bool(store.problems))

    async def _check_processes(self):
        problems = checks.check_processes(self._cluster.processes)
        for each in self._cluster.processes:
            if each.process.poll() is not None:
                await asyncio.to_thread(each.start)
        return problems

    async def _check_messages(self):
        """These are cheap and go first, so that the store has settled by the time it is read whole."""

        async def check_all_seen():
            return [f"{self._watch.waiting} alerts have no rows"] if self._watch.waiting else []

        problems = await _settled(self._stage.check_all_heard)
        self._stage.give_up_waiting()
        problems += await _settled(check_all_seen)
        problems += await _settled(partial(checks.check_notified, self._bridge, self._cluster.inbox))
        return problems + self._stage.new_problems()


async def _settled(check, is_good=lambda problems: not problems):
    """The check's first good result, or its last."""
    give_up = time.monotonic() + _SETTLES_WITHIN
    while True:
        is_last = time.monotonic() > give_up
        try:
            if is_good(result := await check()) or is_last:
                return result
        except Unavailable:
            if is_last:
                raise
        await asyncio.sleep(1)
