"""Writes the journal and the registry as JSON Lines."""

from collections.abc import AsyncIterator, Callable, Iterator

import orjson

from bridge.core.fold.alerts import STRAGGLER_WINDOW
from bridge.core.model import Kind, start_of
from bridge.core.tables import REGISTRY
from bridge.core.versions import EXPORT_FORMAT
from bridge.runtime.progress import Progress
from bridge.store.database import Database
from bridge.upkeep.backup.lines import write_line
from bridge.upkeep.refold import Refolded, refold_all
from bridge.upkeep.verify.expected import gaps_are_filled, head_is_right


async def export_lines(db: Database, progress: Progress, on_damage: Callable[[str], None]) -> AsyncIterator[bytes]:
    """`on_damage` is told each alarm whose journal has a gap. What is left of it is exported."""
    fixed = db.fixed
    yield write_line(
        "start", format=EXPORT_FORMAT, timezone=fixed.timezone, agent_id=fixed.agent_id, retention=fixed.retention
    )
    count = 1
    horizon = db.horizon()
    async for refolded in refold_all(db, progress):
        if refolded.journal.gaps and not (gaps_are_filled(refolded.journal) and head_is_right(refolded)):
            on_damage(refolded.alarm)
        for line in _journal_lines(refolded, horizon):
            count += 1
            yield line
    # After the journal, so that it holds every entity there even if writers are at work.
    async for row in db.store.scan(REGISTRY, ["id", "key"]):
        count += 1
        yield write_line("entity", **row)
    yield write_line("end", lines=count + 1)


def _journal_lines(refolded: Refolded, horizon: int) -> Iterator[bytes]:
    """From the first tree that ended within retention. Ticks are left out: the next sweep makes them again."""
    outcome = refolded.outcome
    trees = [tree for tree in (*outcome.closed, outcome.state.tree) if tree and (tree.ended or horizon) >= horizon]
    start = min([start_of(horizon), *(tree.root.position for tree in trees)])
    sources = {}
    for each in refolded.journal.observations:
        silences_stragglers = each.kind is Kind.FINISH and each.time >= start.time - STRAGGLER_WINDOW
        if each.alert and (each.position >= start or silences_stragglers):
            source = orjson.Fragment(each.alert.source)
            sources[each.position] = source
            yield write_line("alert", time=each.time, arrived=each.arrived, id=each.id, alert=source)
        elif each.action and (named := sources.get(each.action.saw)):
            yield write_line("action", kind=each.kind, time=each.time, id=each.id, action=each.action, alert=named)
