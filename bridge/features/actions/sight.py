"""What someone who takes alarms could see. It is stored with the action, and says what the take covers."""

import math
from collections.abc import Iterable

from bridge.alarms.condition import Condition
from bridge.alarms.model import Sight
from bridge.alarms.reading.reader import Reader
from bridge.alarms.summary import TreeSummary
from bridge.features.incidents.correlation.ownership import ownership_of
from bridge.features.incidents.correlator import Correlator
from bridge.store.freshness import read_freshness

# A worker that keeps up sweeps every ten seconds.
_IS_BEHIND_AFTER = 30


async def sights_of(
    reader: Reader, trees: list[TreeSummary], seen: Iterable[Condition], looked: int | None
) -> dict[str, Sight]:
    """Gives the sight of each tree, by its alarm's address. `looked` is when the user chose them, if not now."""
    limit = math.inf if looked is None else max([looked, *(condition.setback for condition in seen)])
    trees = [tree.without_future_times(reader.db.now()) for tree in trees]
    until = max([await _written_until(reader), *(tree.setback.known for tree in trees)])
    until = int(min(until, limit))
    # Only an alarm that has an owner already needs to know what else has happened in its incidents.
    covered = [tree.covered for tree in trees if tree.owner]
    unseen = await _unseen_setbacks(reader, min(covered), limit) if covered else {}
    sights = {}
    for tree in trees:
        newest = max(unseen.get(tree.root, 0), tree.setback.known if tree.masked else 0)
        if tree.take and newest > tree.covered:
            sights[tree.alarm] = Sight(max(until, newest), tree.setback.known, tree.severity, tree.take.time)
        else:
            sights[tree.alarm] = Sight(until, tree.setback.known, tree.severity)
    return sights


async def _written_until(reader: Reader) -> int:
    """Alerts that still wait in Kafka, or that come later in this second, cannot have been seen."""
    now = reader.db.now()
    fresh = await read_freshness(reader.db.store, now)
    if fresh.has_worker and fresh.swept_to and now - fresh.swept_to > _IS_BEHIND_AFTER:
        return fresh.swept_to - 1
    return now if (fresh.newest_alert or 0) >= now else now - 1


async def _unseen_setbacks(reader: Reader, covered: int, limit: float) -> dict[str, int]:
    """For each root, when the newest setback that nobody has taken in its incidents was known, up to `limit`.

    Finding the incidents is costly, so nothing is given if no alarm at all has had a setback since `covered`.
    """
    trees = await reader.open_now()
    if not any(covered < tree.setback.known <= limit for tree in trees):
        return {}
    unseen: dict[str, int] = {}
    for incident in await reader.part(Correlator).incidents(await reader.annotated(trees)):
        setbacks = [tree.setback.known for tree in ownership_of(incident).uncovered]
        if newest := max((known for known in setbacks if known <= limit), default=0):
            unseen |= {tree.root: max(newest, unseen.get(tree.root, 0)) for tree in incident.counted if tree.owner}
    return unseen
