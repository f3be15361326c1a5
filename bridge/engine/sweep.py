"""Moves the clock, so that alarms end and masks run out without an alert to prompt them."""

from dataclasses import dataclass

from bridge.core.durations import MINUTE
from bridge.core.ids import SHARDS
from bridge.core.model import tick
from bridge.core.tables import OPEN_TREES
from bridge.engine.engine import Bridge
from bridge.store.base import Store
from bridge.store.notes import Topic, note, read_notes

SWEEP_EVERY = 10
STALE_AFTER = 2 * MINUTE


@dataclass
class Freshness:
    swept_to: int | None
    newest_alert: int | None
    has_worker: bool
    has_server: bool

    def stale(self, now: int) -> bool:
        """Only a store that something is meant to keep up to date can be stale."""
        return (self.has_worker or self.has_server) and now - (self.swept_to or 0) > STALE_AFTER


async def read_freshness(store: Store) -> Freshness:
    notes = await read_notes(store, Topic.STORE)
    swept_to, newest = (int(notes[name]) if name in notes else None for name in ("swept to", "newest alert"))
    return Freshness(swept_to, newest, "worker" in notes, "serve" in notes)


async def announce(bridge: Bridge, command: str) -> None:
    """Records that `worker` or `serve` keeps this store up to date."""
    await bridge.store.write([note(Topic.STORE, command, bridge.now(), bridge.now())])


async def sweep(bridge: Bridge, until: int) -> None:
    ticked: set[tuple[str, int]] = set()
    # A mask that runs out can uncover an end that is due too.
    while due := await _due(bridge.store, until) - ticked:
        await bridge.applier.apply({alarm: [tick(time)] for alarm, time in due})
        ticked |= due
    await bridge.store.purge()
    await bridge.store.write([note(Topic.STORE, "swept to", until, until)])


async def _due(store: Store, until: int) -> set[tuple[str, int]]:
    due = set()
    for shard in range(SHARDS):
        rows = await store.read(OPEN_TREES, (shard,), columns=["alarm", "due"])
        due |= {(row["alarm"], row["due"]) for row in rows if row["due"] <= until}
    return due


async def sweep_unless_worker(bridge: Bridge) -> None:
    """A worker may have a backlog that keeps alarms alive, so only it knows how far the clock may go."""
    if not (await read_freshness(bridge.store)).has_worker:
        await sweep(bridge, bridge.now())
