"""What the alarms cost: the sleep of those who were rung, and the time by which baselines were late."""

from collections.abc import Iterator
from datetime import tzinfo

from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY, HOUR, MINUTE
from bridge.common.weekdays import clock_of
from bridge.features.incidents.hints import read_finishes
from bridge.store.database import Database

_NIGHT_BEGINS = 22 * HOUR
_NIGHT_ENDS = 8 * HOUR
_AWAKE_FOR = 30 * MINUTE


async def calls_by_person(db: Database, since: int, until: int) -> dict[str, tuple[int, int]]:
    """How many calls each person had in the span, and how many of those woke them. Both of its ends are included."""
    # Only a report by person should wait for the notifier's code to load.
    from bridge.features.notify.deciding.calls import Outcome
    from bridge.features.notify.storing.calls import calls_between

    rows = await calls_between(db, since - _AWAKE_FOR, min(until, db.now()) + 1)
    times: dict[str, set[int]] = {}
    for row in rows:
        if row.outcome is Outcome.RUNG:
            times.setdefault(row.person, set()).add(row.time)
    return {
        person: (calls, sum(time >= since for time in _wake_ups(sorted(own), db.zone)))
        for person, own in times.items()
        if (calls := sum(time >= since for time in own))
    }


def _wake_ups(calls: list[int], zone: tzinfo) -> Iterator[int]:
    """Someone who was rung a short while ago is still awake."""
    for before, time in zip([0, *calls], calls, strict=False):
        is_night = not _NIGHT_ENDS <= clock_of(time, zone) < _NIGHT_BEGINS
        if is_night and time - before > _AWAKE_FOR:
            yield time


async def key_task_finishes(db: Database, baselines: list[TreeSummary]) -> dict[str, int]:
    """By each baseline's root: when its key task first finished, in the day after the baseline's last alert."""
    waiting: dict[tuple[str, str], list[TreeSummary]] = {}
    for tree in baselines:
        if tree.run and tree.run.instance:
            waiting.setdefault((tree.scope, tree.run.instance), []).append(tree)
    days = {tree.last_seen // DAY + later for tree in baselines for later in (0, 1)}
    found: dict[str, int] = {}
    for day in sorted(days):
        for finish in await read_finishes(db.store, day * DAY - 1, (day + 1) * DAY - 1):
            for tree in waiting.get((finish.scope, finish.run.instance), ()):
                if tree.last_seen < finish.time <= tree.last_seen + DAY:
                    found.setdefault(tree.root, finish.time)
    return found
