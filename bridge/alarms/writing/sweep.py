"""Moves the clock, so that alarms end and masks run out without an alert to prompt them."""

from bridge.alarms import codec
from bridge.alarms.journal.heads import read_head
from bridge.alarms.journal.replay import replay
from bridge.alarms.journal.revisions import journal_end
from bridge.alarms.model import Observation, tick
from bridge.alarms.tree import State
from bridge.alarms.writing.census import Census
from bridge.alarms.writing.copy_silences import attach_silences
from bridge.alarms.writing.engine import Engine
from bridge.alarms.writing.writer import Repair
from bridge.common.durations import DAY, MAX_SKEW
from bridge.common.ids import SHARDS
from bridge.common.logs import log
from bridge.store.freshness import Freshness, read_freshness, record_rewind, record_sweep, record_ticking
from bridge.store.tables import CLOSED_TREES, OPEN_TREES

SWEEP_EVERY = 10


async def sweep(engine: Engine, until: int, census: Census | None = None) -> None:
    """A process that sweeps again and again brings its `census`."""
    store = engine.db.store
    fresh = await _end_what_is_due(engine, until, census)
    await store.purge()
    await record_sweep(store, fresh, until)


async def sweep_unless_worker(engine: Engine, census: Census | None = None) -> bool:
    """A worker may have a backlog that keeps alarms alive, so only it knows how far the clock may go."""
    if (await read_freshness(engine.db.store)).has_worker:
        return False
    await sweep(engine, engine.db.now(), census)
    return True


async def catch_up(engine: Engine, census: Census | None = None) -> None:
    """Makes a store that no worker keeps true as of now.

    It writes nothing if nothing is due, and does not make a store whose server has stopped look fresh.
    """
    if not (await read_freshness(engine.db.store)).has_worker:
        await _end_what_is_due(engine, engine.db.now(), census)


async def _end_what_is_due(engine: Engine, until: int, census: Census | None = None) -> Freshness:
    store = engine.db.store
    fresh = await read_freshness(store)
    if fresh.is_ahead(engine.db.now()):
        await _rewind(engine, engine.db.now())
        await record_rewind(store, fresh, until)
        fresh = await read_freshness(store)

    await attach_silences(engine)

    def tick_if_due(key: str, state: State) -> Observation | None:
        due = state.due()
        return tick(due) if due is not None and due <= until else None

    keys = await (census or Census(store)).due(until)
    if keys:
        await record_ticking(store, fresh, until)
    # A mask that starts or runs out can be followed by more that is due.
    while keys:
        states = await engine.writer.apply_chosen(keys, tick_if_due)
        keys = {key for key, state in states.items() if _has_mask_due(state, until)}
    return fresh


def _has_mask_due(state: State, until: int) -> bool:
    due = state.due()
    return bool(state.masked_until or state.silences) and due is not None and due <= until


async def _rewind(engine: Engine, now: int) -> None:
    """Takes back the ends and unmaskings that a sweep has dated in the future."""
    store = engine.db.store
    keys = set()
    for shard in range(SHARDS):
        # A tree that ends after now has a row for today, or for tomorrow if an alert from just ahead opened it.
        rows = await store.read(OPEN_TREES, (shard,), columns=["summary"])
        for day in {now // DAY, (now + MAX_SKEW) // DAY}:
            rows += await store.read(CLOSED_TREES, (day, shard), columns=["summary"])
        trees = (codec.decode_summary(row["summary"]) for row in rows)
        keys |= {tree.alarm for tree in trees if tree.changed > now}
    log.warning("the store was swept by a clock that is ahead of this one; going back", alarms=len(keys))
    for key in keys:
        await _rewind_alarm(engine, key, now)


async def _rewind_alarm(engine: Engine, key: str, now: int) -> None:
    store = engine.db.store
    while True:
        await engine.writer.finish([key])
        head = await journal_end(store, await read_head(store, key))
        # A refold of a journal with a gap would lose more than the rewind brings back.
        if (await replay(engine.db, head)).gaps or all(await engine.writer.repair([Repair(head, clock=now)])):
            return
