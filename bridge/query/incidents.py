"""Reads what correlation needs, now or at a past moment."""

from collections.abc import Iterator

from bridge.core.correlation.incidents import LOOKS_AHEAD, LOOKS_BACK, Incident, Onset, correlate
from bridge.core.durations import DAY
from bridge.core.model import Trait
from bridge.core.summary import Summary
from bridge.core.tables import ONSETS
from bridge.engine.engine import Bridge
from bridge.query.filters import Filters
from bridge.query.summaries import trees_at
from bridge.store.concurrency import together


async def incidents_among(bridge: Bridge, trees: list[Summary], at: int | None = None) -> list[Incident]:
    failures = sorted(time for tree in trees for time in tree.traits.get(Trait.FAILURE, ()))
    reads = await together(
        bridge.store.read(ONSETS, (day,), start=(start,), stop=(stop,), columns=Onset._fields)
        for start, stop in _spans_around(failures)
        for day in range(start // DAY, stop // DAY + 1)
    )
    return correlate(trees, [Onset(**row) for rows in reads for row in rows if at is None or row["time"] <= at])


async def incidents_at(bridge: Bridge, at: int | None) -> list[Incident]:
    return await incidents_among(bridge, await trees_at(bridge, at), at)


def touching(filters: Filters, incidents: list[Incident]) -> list[Incident]:
    """An incident is kept whole if any of its alarms matches, since its cause may well lie in another project."""
    return [each for each in incidents if any(map(filters.takes, each.alarms))] if filters.any_given else incidents


def holding(root: str, incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if any(tree.root == root for tree in incident.alarms)]


def _spans_around(times: list[int]) -> Iterator[tuple[int, int]]:
    if not times:
        return
    first = last = times[0]
    for time in times:
        if time - last > LOOKS_BACK + LOOKS_AHEAD:
            yield first - LOOKS_BACK, last + LOOKS_AHEAD
            first = time
        last = time
    yield first - LOOKS_BACK, last + LOOKS_AHEAD
