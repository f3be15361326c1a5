"""Copies new silences into the journals of alarms that were written before them.

A writer attaches the silences that it knows. It may have read them just before another was made, and then stalled, so
each new fact is looked for again, at longer and longer intervals, for as long as a writer may stall.
"""

from collections import defaultdict
from typing import NamedTuple

from bridge.alarms.journal.heads import read_head
from bridge.alarms.journal.replay import replay
from bridge.alarms.model import Observation, start_of, tick
from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.summaries import trees_between
from bridge.alarms.silences.facts import Silence, SilenceEnd
from bridge.alarms.silences.known import KnownSilences, copy_of
from bridge.alarms.silences.log import LoggedFact
from bridge.alarms.summary import TreeSummary
from bridge.alarms.writing.engine import Engine
from bridge.alarms.writing.writer import STALL_LIMIT
from bridge.common.durations import MAX_SKEW
from bridge.store.records import Record

_FIRST_INTERVAL = 5


class Look(NamedTuple):
    """The newest fact of the log that has been looked for, and when."""

    number: int = 0
    time: int = 0


LAST_LOOK = Record("silences", "last look", Look)


async def attach_silences(engine: Engine, reader: Reader | None = None) -> None:
    """Writes nothing unless a fact is new, or due to be looked for again. A `reader` must read afresh."""
    db = engine.db
    now = db.now()
    log = engine.writer.silences
    known = await log.refresh()
    if not log.entries:
        return
    last_number, last_time = await LAST_LOOK.get(db.store) or Look()
    since = {}
    for entry in log.entries:
        if entry.number > last_number:
            since[entry.number] = _counts_from(entry.fact)
        elif _is_due_again(entry, min(last_time, now), now):
            since[entry.number] = max(_counts_from(entry.fact), entry.stored - STALL_LIMIT)
    if since:
        ids = {entry.fact.id for entry in log.entries if entry.number in since} & known.made.keys()
        newest = log.last_number
        await _attach(engine, known, ids, since=min(now, *since.values()), reader=reader)
        await LAST_LOOK.put(db.store, Look(newest, now))


def _counts_from(fact: Silence | SilenceEnd) -> int:
    return fact.start if isinstance(fact, Silence) else fact.time


def _is_due_again(entry: LoggedFact, last_time: int, now: int) -> bool:
    age_then = last_time - entry.stored
    return age_then < STALL_LIMIT and now - entry.stored >= 4 * max(age_then, 0) + _FIRST_INTERVAL


async def _attach(engine: Engine, known: KnownSilences, ids: set[str], since: int, reader: Reader | None) -> None:
    db = engine.db
    chosen = KnownSilences([*(known.made[each] for each in ids), *filter(None, map(known.ends.get, ids))])
    copies: dict[str, list[Observation]] = defaultdict(list)
    open_now = await reader.open_now() if reader else None
    async for tree in trees_between(db, max(since, db.horizon()), db.now() + MAX_SKEW, open_now=open_now):
        found = _by_summary(chosen, tree, db.now())
        if tree.facts_since > tree.opened and tree.facts_since >= since:
            # The summary no longer says what the tree was like when the silence began.
            journal = await replay(db, await read_head(db.store, tree.alarm), since=start_of(max(since, tree.opened)))
            found += chosen.copies_for(journal.state, journal.outcome())
        if found:
            copies[tree.alarm] += found
    await engine.writer.apply(copies)


def _by_summary(known: KnownSilences, tree: TreeSummary, now: int) -> list[Observation]:
    copies = []
    for silence in known.matching(tree.facts_for_silences()):
        is_too_late = tree.ended is not None and silence.created > tree.ended
        if is_too_late or tree.facts_since > known.over_at(silence) + STALL_LIMIT:
            continue
        copies.append(copy_of(silence, matches_since=tree.facts_since, after=max(tree.changed, tree.last_seen)))
        copies += known.copies_of_ends([silence.id])
        if tree.facts_since < silence.start <= now < tree.ends:
            copies.append(tick(silence.start))  # So that it is masked at once, and not at the next sweep.
    return copies
