"""The steady stream, of short stories that each have a project of their own, and the storm."""

import asyncio
import itertools
import random
import time

from bridge.features.demo.samples import alerts
from tests.support.stores import TONIGHT

_STORY_EVERY = 1.5
# On a busy machine, stories that pile up and send their requests again would keep the servers from ever catching up.
_MOST_AT_ONCE = 12
_STORM_RUNS = 300
_STORM_LEAVES_OPEN = 20
_STORM_REQUESTS = 12
_STORM_SENDERS = 2


class Story:
    def __init__(self, client, name, rng):
        self.client = client
        self.name = name
        self.rng = rng

    async def alert(self, build, reason, **fields):
        await self.client.alert(build(int(time.time()), reason, self.name, project=self.name, **fields))
        await self._wait()

    async def operators(self):
        """Two at once, and so through both servers, to make conditional writes contend."""
        choices = [
            ("ack", {}),
            ("assign", {"to": "regular"}),
            ("release", {}),
            ("comment", {}),
            ("mask", {"period": "5s"}),
            ("unmask", {}),
        ]
        await asyncio.gather(*(self.client.act(kind, self.name, **more) for kind, more in self.rng.sample(choices, 2)))

    async def _wait(self):
        await asyncio.sleep(self.rng.uniform(0.5, 1.5))


async def failed_run(story):
    await story.alert(alerts.batch, "TIME_OUT")
    await asyncio.gather(story.alert(alerts.batch, "ERROR"), story.operators())
    event = alerts.baseline_event("BROKEN_LINE", f"{story.name}_daily", story.name, project=story.name)
    await story.client.alert(alerts.baseline(int(time.time()), event))
    if story.rng.random() < 0.5:
        await story.alert(alerts.batch, "FINISH")


async def lagging_job(story):
    await story.alert(alerts.stream, "BIZ_DELAY", value="400")
    await asyncio.gather(story.alert(alerts.stream, "BIZ_DELAY", value="500"), story.operators())
    await story.client.act("clear", story.name)
    if story.rng.random() < 0.5:
        await story.alert(alerts.stream, "BIZ_DELAY", value="600")


async def planned_work(story):
    """The silence races the first alert, so that a writer may learn of it late."""
    period = story.rng.choice(["5s", "1d", "1d"])
    silence, _ = await asyncio.gather(story.client.silence(story.name, period), story.alert(alerts.batch, "TIME_OUT"))
    await story.alert(alerts.batch, "ERROR")
    if silence and story.rng.random() < 0.6:
        await story.client.end_silence(silence)


async def stream_until(stop, client, seed):
    """A story has its own random numbers, so that it is the same however the others are held up."""
    room = asyncio.Semaphore(_MOST_AT_ONCE)
    async with asyncio.TaskGroup() as stories:
        for number in itertools.count():
            await room.acquire()
            if stop.is_set():
                break
            name = f"seed{seed}_{number}"
            rng = random.Random(name)
            tell = rng.choice([failed_run, failed_run, lagging_job, lagging_job, planned_work])
            stories.create_task(tell(Story(client, name, rng))).add_done_callback(lambda _: room.release())
            await asyncio.sleep(_STORY_EVERY)


async def storm(client, seed, after):
    """Hundreds of runs fail within seconds, and most then finish. Its own tenant keeps other incidents apart.

    Each sender waits for its answer, as a relay would. Otherwise requests that are sent again would pile up.
    """

    async def send(reason, runs, parts):
        for part in parts:
            tasks = [f"storm{seed}_{number}" for number in range(part, runs, _STORM_REQUESTS)]
            batch = [alerts.batch(int(time.time()), reason, task, TONIGHT, "storm") for task in tasks]
            await asyncio.gather(
                client.alerts([alert | {"tenant": f"storm{seed}"} for alert in batch]), asyncio.sleep(0.4)
            )

    await asyncio.sleep(after)
    for reason, runs in [("ERROR", _STORM_RUNS), ("FINISH", _STORM_RUNS - _STORM_LEAVES_OPEN)]:
        parts = iter(range(_STORM_REQUESTS))
        await asyncio.gather(*(send(reason, runs, parts) for _ in range(_STORM_SENDERS)))
