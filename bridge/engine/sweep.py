"""Moves the clock, so that alarms end and masks run out without an alert to prompt them."""

from bridge.core.ids import SHARDS
from bridge.core.model import Observation, tick
from bridge.core.tables import OPEN_TREES
from bridge.core.tree import State
from bridge.engine.engine import Engine
from bridge.store.base import Store
from bridge.store.freshness import read_freshness, record_sweep

SWEEP_EVERY = 10


async def sweep(engine: Engine, until: int) -> None:
    store = engine.db.store

    def tick_if_due(key: str, state: State) -> Observation | None:
        due = state.due()
        return tick(due) if due is not None and due <= until else None

    keys = await _due(store, until)
    # A mask that runs out can uncover an end that is due too.
    while keys:
        states = await engine.writer.apply_chosen(keys, tick_if_due)
        keys = {key for key, state in states.items() if state.masked_until and tick_if_due(key, state)}
    await store.purge()
    await record_sweep(store, until)


async def _due(store: Store, until: int) -> set[str]:
    due = set()
    for shard in range(SHARDS):
        rows = await store.read(OPEN_TREES, (shard,), columns=["alarm", "due"])
        due |= {row["alarm"] for row in rows if row["due"] <= until}
    return due


async def sweep_unless_worker(engine: Engine) -> bool:
    """A worker may have a backlog that keeps alarms alive, so only it knows how far the clock may go."""
    if (await read_freshness(engine.db.store)).has_worker:
        return False
    await sweep(engine, engine.db.now())
    return True
