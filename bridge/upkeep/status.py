"""Whether the bridge can be trusted right now, and what its admin should mend."""

from collections import Counter
from collections.abc import Awaitable, Callable

import orjson

from bridge.core.errors import BridgeError
from bridge.engine.engine import Bridge
from bridge.engine.sweep import read_freshness
from bridge.ingest.rejects import list_rejects
from bridge.query.summaries import count_open
from bridge.query.views import View, Views
from bridge.store.notes import Topic, read_notes

Partitions = Callable[[], Awaitable[list[View]]]
"""Asks Kafka for each partition's lag."""

_ENOUGH_GAPS = 5


async def read_status(bridge: Bridge, partitions: Partitions | None) -> View:
    store, now = bridge.store, bridge.now()
    freshness = await read_freshness(store)
    finishing = await read_notes(store, Topic.LAST_FINISH)
    return {
        "store": store.label,
        **Views(bridge.profile.zone).freshness(freshness, now),
        "sweep_age": freshness.swept_to and now - freshness.swept_to,
        "newest_alert_age": freshness.newest_alert and now - freshness.newest_alert,
        "open_alarms": await count_open(store),
        "rejects": len(await list_rejects(store)),
        "clock": _clock([orjson.loads(text) for text in (await read_notes(store, Topic.WRITER)).values()]),
        "unknown_reasons": list(await read_notes(store, Topic.UNKNOWN_REASON)),
        "projects_without_finish": [
            name for name in await read_notes(store, Topic.LAST_ERROR) if name not in finishing
        ],
        "lost": list(await read_notes(store, Topic.LOST)),
        **await _lag(partitions),
    }


def _clock(writers: list[View]) -> View:
    """`wrong_zone_hours` is how far `notify_time` runs ahead of arrival, if nearly always by the same whole hours."""
    gaps: Counter[str] = sum((Counter(writer["gaps"]) for writer in writers), Counter())
    hours, count = gaps.most_common(1)[0] if gaps else ("0", 0)
    steady = hours not in ("0", "other") and count >= max(_ENOUGH_GAPS, 0.8 * gaps.total())
    return {"skewed": sum(writer["skewed"] for writer in writers), "wrong_zone_hours": int(hours) if steady else None}


async def _lag(partitions: Partitions | None) -> View:
    try:
        return {"partitions": await partitions() if partitions else None, "kafka_error": None}
    except BridgeError as error:
        return {"partitions": None, "kafka_error": str(error)}
