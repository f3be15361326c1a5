"""Small facts about a store, in the `notes` table. None of them is part of the promise."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum

from bridge.core.durations import HOUR
from bridge.core.tables import NOTES, Change
from bridge.store.base import Store


class NoteKind(StrEnum):
    STORE = "store"
    """Its fixed settings, how far it has been swept, its newest alert, and which long-running writers have used it."""
    ADDRESSING = "addressing"
    SHARD = "shard"
    """A value that changes whenever the rows of a shard's alarms do."""
    WRITER = "writer"
    LAST_ERROR = "last error"
    LAST_FINISH = "last finish"
    UNKNOWN_REASON = "unknown reason"
    LOST = "lost"
    OFFSET = "offset"
    LANDMARK = "landmark"
    SYNC = "sync"
    SEEN = "seen"
    """Each type, owner, team and label, so that a filter can tell a misspelt one."""
    PROJECT_ID = "project id"
    RULES = "rules"
    """A digest of the mappings and the policy that each running writer holds."""
    CHANGED_DAY = "changed day"
    """The days that have runs or ended trees which the analysis has yet to read."""
    ANALYSIS = "analysis"
    CATCHING_UP = "catching up"
    NOTIFIER = "notifier"
    FEED = "feed"
    SIGNED_OUT = "signed out"
    FAILED_JOB = "failed job"


def note(kind: NoteKind, name: str, value: object, time: float, keep: int | None = None) -> Change:
    """Of two notes with one name, the one with the later `time` stands."""
    row = NOTES.row(
        topic=kind.value, name=name, value=str(value), kept_until=None if keep is None else int(time) + keep
    )
    return Change(row, int(time * 1_000_000))


def seen_name(kind: str, name: str) -> str:
    return f"{kind} {name.casefold()}"


async def read_notes(store: Store, kind: NoteKind) -> dict[str, str]:
    return {row["name"]: row["value"] for row in await store.read(NOTES, (kind.value,))}


async def note_once(store: Store, kind: NoteKind, values: dict[str, str]) -> dict[str, str]:
    """Stores those of `values` that nobody has stored before, and returns what stands."""
    while True:
        standing = await read_notes(store, kind)
        missing = [
            NOTES.row(topic=kind.value, name=name, value=value)
            for name, value in values.items()
            if name not in standing
        ]
        if not missing:
            return standing
        await store.insert_new(missing)


def shard_markers(shards: Iterable[int]) -> list[Change]:
    """Tells readers that hold these shards in memory to read them again.

    Each hour has its own, or one written under a clock that is days fast would outrank all that follow.
    """
    now = time.time()
    hour = int(now // HOUR)
    return [note(NoteKind.SHARD, f"{shard} {hour}", secrets.token_hex(8), now, keep=2 * HOUR) for shard in shards]


async def read_shard_markers(store: Store) -> dict[int, str]:
    markers: dict[int, str] = defaultdict(str)
    for name, marker in (await read_notes(store, NoteKind.SHARD)).items():
        markers[int(name.split()[0])] += marker
    return markers
