"""Tells an incident that has recovered from one that has only gone quiet."""

from bridge.core.errors import NotFound
from bridge.core.fold.alerts import STRAGGLER_WINDOW
from bridge.core.tables import TIMETRACE
from bridge.journal.heads import Head, read_heads
from bridge.journal.replay import state_at
from bridge.notify.decide import News
from bridge.notify.threads import Thread
from bridge.query.roots import find_root
from bridge.store.database import Database


def decisive_alarms(thread: Thread) -> list[str]:
    """What failed, if anything did. A rule or a data source that caused it never says that it has recovered."""
    failed = [alarm for alarm, member in thread.members.items() if member.has_failed]
    return failed or thread.causes or list(thread.members)


async def ending_of(db: Database, thread: Thread) -> News | None:
    """None if its cause is open after all: the open alarms were read while late data was moving its root."""
    decisive = decisive_alarms(thread)
    heads = await read_heads(db.store, {*decisive, *thread.causes})
    for cause in thread.causes:
        if (await state_at(db, heads[cause])).tree:
            return None if cause in thread.members else News.UNCONFIRMED  # It was masked all along.
    for alarm in decisive:
        member = thread.members.get(alarm)
        if not await _has_recovered(db, heads[alarm], member.raised if member else thread.began):
            return News.UNCONFIRMED
    return News.RECOVERED


async def _has_recovered(db: Database, head: Head, raised: int) -> bool:
    state = await state_at(db, head)
    if state.tree:
        return False
    for row in await db.store.read(TIMETRACE, (head.alarm,), descending=True, limit=1, columns=["ttr"]):
        try:
            tree = (await find_root(db, row["ttr"])).tree
        except NotFound:
            return False
        if tree and tree.ending and tree.ends >= raised:
            return tree.ending.confirmed
    # Late data has shown that the run was over before the alarm opened.
    return state.recovered_until > raised or (state.finished or 0) + STRAGGLER_WINDOW >= raised
