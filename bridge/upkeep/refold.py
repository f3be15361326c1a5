"""Walks every alarm's journal, for `verify` and `export`."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from bridge.core.fold import Outcome, fold
from bridge.core.model import Observation
from bridge.core.tables import HEADS, JOURNAL
from bridge.core.tree import State
from bridge.engine.engine import Bridge
from bridge.ingest.spool import scratch_database
from bridge.journal.journal import Head
from bridge.runtime.progress import Progress
from bridge.store.concurrency import together

_AT_ONCE = 32
# A journal is refolded in memory, so longer ones than this are taken one at a time.
_SHORT = 4


@dataclass
class Refolded:
    """`stored` is the store's head; `newest` is ahead of it while a revision is unfinished."""

    stored: Head
    newest: Head
    observations: list[Observation]
    outcome: Outcome


async def refold(bridge: Bridge, stored: Head) -> Refolded:
    newest = await bridge.applier.journal.newest(stored)
    state, observations = await bridge.applier.journal.since(newest, State().position)
    return Refolded(stored, newest, observations, fold(state, observations))


async def refold_all(bridge: Bridge, progress: Progress) -> AsyncIterator[Refolded]:
    with scratch_database("CREATE TABLE alarms (alarm TEXT PRIMARY KEY) WITHOUT ROWID") as db:
        for table in (HEADS, JOURNAL):
            async for row in bridge.store.scan(table, ["alarm"]):
                db.execute("INSERT OR IGNORE INTO alarms VALUES (?)", [row["alarm"]])
        done, (total,) = 0, db.execute("SELECT count(*) FROM alarms").fetchone()
        alarms = db.execute("SELECT alarm FROM alarms")
        while some := [alarm for (alarm,) in alarms.fetchmany(_AT_ONCE)]:
            heads = await bridge.applier.journal.heads(some)
            for refolded in await together(refold(bridge, head) for head in heads.values() if head.revision <= _SHORT):
                yield refolded
            for head in heads.values():
                if head.revision > _SHORT:
                    yield await refold(bridge, head)
            done += len(some)
            progress("Reading the journal", done, total)
