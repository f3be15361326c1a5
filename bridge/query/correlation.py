"""Reads what correlation needs, now or at a past moment."""

from collections.abc import Iterator

from bridge.core.correlation.incidents import Incident, correlate
from bridge.core.correlation.links import LOOKS_AHEAD, LOOKS_BACK, Onset
from bridge.core.durations import DAY
from bridge.core.model import Trait
from bridge.core.summary import Summary
from bridge.core.tables import ONSETS
from bridge.store.concurrency import together
from bridge.store.database import Database


async def incidents_among(db: Database, trees: list[Summary], at: int | None = None) -> list[Incident]:
    failures = sorted(time for tree in trees for time in tree.traits.get(Trait.FAILURE, ()))
    reads = await together(
        db.store.read(ONSETS, (day,), start=(start,), stop=(stop,), columns=Onset._fields)
        for start, stop in _spans_around(failures)
        for day in range(start // DAY, stop // DAY + 1)
    )
    return correlate(trees, [Onset(**row) for rows in reads for row in rows if at is None or row["time"] <= at])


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
