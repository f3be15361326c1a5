"""A store remembers each part of the bridge that has kept it, and misses one that stops. This makes it forget one."""

from enum import StrEnum

from bridge.alarms.writing.sweep import sweep_unless_worker
from bridge.common.clocks import is_within
from bridge.common.errors import BridgeError
from bridge.features.dataphin.status import forget_syncs, read_sync_statuses
from bridge.features.notify.status import forget_notifier, read_pass
from bridge.features.upkeep.backup.status import BACKUPS
from bridge.runtime.health.monitor import PULSE
from bridge.shell.context import engine_for
from bridge.sources.intake.downtime import LISTENED
from bridge.sources.intake.rules_in_use import writers_by_rules
from bridge.store.database import Database
from bridge.store.freshness import STALE_AFTER, forget_keeper, read_freshness


class Part(StrEnum):
    WORKER = "worker"
    SERVE = "serve"
    NOTIFIER = "notifier"
    SYNC = "sync"
    PULSE = "pulse"
    BACKUPS = "backups"


async def retire_part(db: Database, part: Part) -> None:
    if part not in await _expected_parts(db):
        raise BridgeError(f"{db.store.label} expects no {part}, so there is none to retire. Is it the right store?")
    match part:
        case Part.WORKER | Part.SERVE:
            await _retire_keeper(db, part)
        case Part.NOTIFIER:
            last = await read_pass(db.store)
            if last and is_within(STALE_AFTER, last.time, db.now()):
                raise BridgeError("The notifier ran in the last two minutes. Stop it, wait, and retire it then.")
            await forget_notifier(db.store)
        case Part.SYNC:
            await forget_syncs(db)
        case Part.PULSE:
            await PULSE.remove(db.store)
        case Part.BACKUPS:
            await BACKUPS.remove(db.store)


async def _expected_parts(db: Database) -> list[Part]:
    freshness = await read_freshness(db.store)
    traces = {
        Part.WORKER: freshness.has_worker,
        Part.SERVE: freshness.has_server,
        Part.NOTIFIER: await read_pass(db.store),
        Part.SYNC: await read_sync_statuses(db),
        Part.PULSE: await PULSE.get(db.store),
        Part.BACKUPS: await BACKUPS.get(db.store),
    }
    return [part for part, trace in traces.items() if trace]


async def _retire_keeper(db: Database, part: Part) -> None:
    """A running worker may have a backlog, past which nothing else may sweep."""
    writers = (writer for own in (await writers_by_rules(db)).values() for writer in own)
    if running := [writer for writer in writers if writer.startswith(f"{part} on ")]:
        raise BridgeError(f"{running[0]} ran in the last 30 seconds. Stop it, wait, and retire it then.")
    await forget_keeper(db, part)
    if part is Part.SERVE:
        await LISTENED.remove(db.store)
    await sweep_unless_worker(engine_for(db))
