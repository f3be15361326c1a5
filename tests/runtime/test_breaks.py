"""Long work lets requests in."""

import asyncio
from itertools import groupby
from types import SimpleNamespace

from bridge.runtime import breaks
from bridge.runtime.breaks import Breaks


async def test_many_tasks_do_not_all_work_in_one_round_of_the_loop(monkeypatch):
    steps = []
    monkeypatch.setattr(breaks, "time", SimpleNamespace(monotonic=lambda: steps.count("work")))
    shared = Breaks()

    async def work():
        await shared.take_if_due()
        steps.append("work")

    working = asyncio.gather(*(work() for _ in range(20)))
    while not working.done():
        await asyncio.sleep(0)
        steps.append("request")

    assert [len(list(run)) for step, run in groupby(steps) if step == "work"] == [1] * 20
