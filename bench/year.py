"""An embedded store with a year of daily tasks. It is slow to build, so it is kept under `.bench/` for a day.

Every failure, every other kind of alert, and all the finishes of the last two days are taken in as alerts. The earlier
runs that only finished are written straight into `finishes`, from which the analysis makes the year's series. They have
no journal and no head, which a question reads only by key. So `verify` and `export` cannot be timed on this store.
"""

import asyncio
import shutil
import time
from pathlib import Path
from random import Random

from bridge.alarms import codec
from bridge.common.durations import DAY, HOUR, MINUTE
from bridge.common.ids import digest
from bridge.features.demo.samples import alerts
from bridge.features.demo.samples.weeks import finished, run_date
from bridge.shell.features import all_tables
from bridge.store.table import Change
from bridge.store.tables import FINISHES
from tests.support.program import Program, lines
from tests.support.stores import NOW, opened, rows
from tests.support.workloads import night

_DAYS = 365
_DAYS_TAKEN_IN = 2
_TASKS_FOR_EACH_FAILURE = 100
_OTHER_ALERTS_A_DAY = 20
_FIRST_START = NOW - 8 * HOUR
_NOISE = Random(1)


def kept_year(tasks):
    """Returns the store's file. One that has other tables than today's is not used again."""
    schema = digest(repr([(table.name, table.columns) for table in all_tables()]).encode())
    folder = Path(".bench", f"year-{len(tasks)}").absolute()
    file = folder / f"{schema}.db"
    if not file.exists() or time.time() - file.stat().st_mtime > DAY:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        _build(Program(folder, BRIDGE_STORE=f"sqlite:///{folder}/unfinished.db"), tasks)
        (folder / "unfinished.db").rename(file)
    return file


def _build(run, tasks):
    recent = (_finish(number, task, ago) for ago in range(_DAYS_TAKEN_IN, 0, -1) for number, task in enumerate(tasks))
    run("ingest", "-", input=lines(recent))
    asyncio.run(_add_earlier_finishes(run.env["BRIDGE_STORE"]))
    run("ingest", "-", input=lines(alert for ago in range(_DAYS - 1, 0, -1) for alert in _troubles(tasks, ago)))
    run("analyse")


def _finish(number, task, ago):
    return finished(task.name, _FIRST_START - ago * DAY + number, _seconds(number, ago), task.project)


def _seconds(number, ago):
    """One task in ten has become half as slow again."""
    has_slowed = number % 10 == 0 and ago < number % 300
    return round((600 + number) * (1.5 if has_slowed else 1) * _NOISE.gauss(1, 0.1))


def _troubles(tasks, ago):
    """The failures of one night, which a rerun mends, and a few alerts of every other kind."""
    failed = _FIRST_START - ago * DAY - HOUR
    for number, task in enumerate(Random(ago).sample(tasks, len(tasks) // _TASKS_FOR_EACH_FAILURE)):
        time = failed + number * 3 * MINUTE
        yield alerts.batch(time, "ERROR", task.name, run_date(time), task.project, instance_id=f"again_{time}")
        yield alerts.batch(time + HOUR, "FINISH", task.name, run_date(time), task.project, instance_id=f"again_{time}")
    yield from night(_OTHER_ALERTS_A_DAY, NOW - ago * DAY, seed=ago)


async def _add_earlier_finishes(url):
    async with opened(url) as bridge:
        one_of_each = {codec.decode_run(row["run"]).node: row for row in await rows(bridge, FINISHES)}
        for ago in range(_DAYS - 1, _DAYS_TAKEN_IN, -1):
            changes = [Change(_earlier(row, number, ago), 1) for number, row in enumerate(one_of_each.values())]
            await bridge.db.store.write(changes + bridge.writer.changed_days.marks_for(changes))


def _earlier(row, number, ago):
    started = _FIRST_START - ago * DAY + number
    ended = started + _seconds(number, ago)
    run = codec.decode_run(row["run"])
    instance = f"{run.instance}_{ago}"
    return FINISHES.row(
        day=ended // DAY,
        time=ended,
        alarm=row["alarm"].replace(run.instance, instance),
        run=codec.encode(run._replace(instance=instance, date="", due="")),
        scope=row["scope"],
        reported=codec.encode(codec.decode_reported(row["reported"])._replace(started=alerts.local(started))),
    )
