"""Finds elements and services by name."""

from typing import Literal, NamedTuple

from bridge.core.ids import shard_of
from bridge.core.model import PROJECT
from bridge.core.tables import NAMES, NOTES
from bridge.query.filters import Filters
from bridge.store.base import Store, Stored
from bridge.store.notes import NoteKind, seen_name

NameKind = Literal["element", "service", "project"]


async def ids_named(store: Store, names: list[str], kind: NameKind) -> set[int]:
    """Several can share a name: a task and the table that it writes, for one."""
    ids = set()
    for name in names:
        rows = await store.pick(NAMES, (shard_of(name.casefold()),), [name.casefold()])
        ids |= {row["id"] for row in rows if _is_of_kind(row, kind)}
    return ids


def _is_of_kind(row: Stored, kind: NameKind) -> bool:
    if kind == "element":
        return not row["service"]
    return bool(row["service"]) and (kind == "service" or row["type"] == PROJECT)


class UnknownName(NamedTuple):
    kind: str
    name: str


async def unknown_names(store: Store, filters: Filters) -> list[UnknownName]:
    """A misspelt name matches nothing, which would pass for an all-clear."""
    kinds: tuple[NameKind, ...] = ("project", "service", "element")
    unknown = [
        UnknownName(kind, name)
        for kind in kinds
        for name in getattr(filters, kind)
        if not await ids_named(store, [name], kind)
    ]
    for kind in ("type", "owner"):
        for name in getattr(filters, kind):
            if name.casefold() != "none" and not await store.pick(
                NOTES, (NoteKind.SEEN.value,), [seen_name(kind, name)]
            ):
                unknown.append(UnknownName(kind, name))
    return unknown
