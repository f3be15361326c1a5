"""Tries the rejects again."""

import time

from bridge.engine.sweep import sweep_unless_worker
from bridge.ingest.intake import Intake
from bridge.ingest.load import start_load
from bridge.ingest.rejects import list_rejects, read_reject
from bridge.runtime.progress import Progress


async def redrive(intake: Intake, progress: Progress) -> None:
    """A reject is removed only once its alert is stored. One that fails again stays as it was."""
    store, readable = intake.bridge.store, []
    rejects = await list_rejects(store)
    with start_load(intake) as load:
        for done, reject in enumerate(rejects):
            progress("Reading", done, len(rejects))
            if (message := await read_reject(store, reject)) and (observations := intake.take(message)):
                readable.append(reject)
                for observation in observations:
                    load.spool.add(observation)
            intake.hand_over_rejects()
        await load.finish(progress)
    await store.write([reject.change(stamp=time.time_ns() // 1000, delete=True) for reject in readable])
    await sweep_unless_worker(intake.bridge)
