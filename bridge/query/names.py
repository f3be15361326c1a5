"""Finds elements and services by name."""

from bridge.core.errors import NotFound
from bridge.core.ids import shard_of
from bridge.core.tables import NAMES
from bridge.store.base import Store


async def ids_named(store: Store, names: list[str], *, service: bool) -> set[int]:
    """Several can share a name: a task and the table that it writes, for one."""
    ids = set()
    for name in names:
        rows = await store.pick(NAMES, (shard_of(name.casefold()),), [name.casefold()])
        found = {row["id"] for row in rows if row["service"] == service}
        if not found:
            raise NotFound(f"No {'project or service' if service else 'element'} has the whole name {name}")
        ids |= found
    return ids
