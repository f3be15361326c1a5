"""A little of what is known of each element, in a few partitions, so that a list of thousands is a few reads."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import orjson

from bridge.alarms.focus import Opening
from bridge.common.ids import SHARDS
from bridge.features.insights.tables import LEARNED
from bridge.store.base import Store
from bridge.store.concurrency import together
from bridge.store.table import Row

Arrow = Literal["rising", "falling", "steady"]
Openings = dict[int, list[Opening]]
"""When an element's alarms opened lately, by parameter."""

TASK_KIND = "task"
OPENINGS_KIND = "openings"
# To pick a row by its key costs several times as much as to read it in its turn.
_MOST_PICKED = 2_000


@dataclass
class TaskTrend:
    """`arrow` says where the task's run time is heading or, if it has none, its finish time."""

    name: str
    scope: str
    last_run: int
    arrow: Arrow | None


def learned_row(kind: str, element: int, value: object, kept_until: int | None = None) -> Row:
    text = orjson.dumps(value, default=list, option=orjson.OPT_NON_STR_KEYS).decode()
    return LEARNED.row(kind=kind, shard=element % SHARDS, element=element, value=text, kept_until=kept_until)


async def read_task_trends(store: Store) -> dict[int, TaskTrend]:
    return {element: TaskTrend(**orjson.loads(text)) for element, text in (await _read(store, TASK_KIND, None)).items()}


async def read_openings(store: Store) -> dict[int, Openings]:
    return {
        element: {int(name): [Opening(*each) for each in listed] for name, listed in orjson.loads(text).items()}
        for element, text in (await read_stored_openings(store)).items()
    }


async def read_stored_openings(store: Store, elements: Collection[int] | None = None) -> dict[int, str]:
    """Each element's openings as text, for `openings_in`. It is a fraction of their size as objects."""
    return await _read(store, OPENINGS_KIND, elements)


def openings_in(stored: str, parameter: int) -> list[tuple[int, int]]:
    """The time and the severity of each `Opening` of one parameter."""
    pairs: list[tuple[int, int]] = orjson.loads(stored).get(str(parameter), [])
    return pairs


async def _read(store: Store, kind: str, elements: Collection[int] | None) -> dict[int, str]:
    if elements is None or len(elements) > _MOST_PICKED:
        reads = await together(
            store.read(LEARNED, (kind, shard), columns=["element", "value"]) for shard in range(SHARDS)
        )
    else:
        shards = defaultdict(list)
        for element in elements:
            shards[element % SHARDS].append(element)
        reads = await together(store.pick(LEARNED, (kind, shard), keys) for shard, keys in shards.items())
    return {
        row["element"]: row["value"] for rows in reads for row in rows if elements is None or row["element"] in elements
    }
