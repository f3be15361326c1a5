"""The rows that a journal says must be there."""

import time
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import NamedTuple

import orjson

from bridge.alarms import codec
from bridge.alarms.fold.fold import fold
from bridge.alarms.journal.refold import Refolded
from bridge.alarms.journal.replay import Gap, Replay
from bridge.alarms.model import Observation, in_order, tick
from bridge.alarms.rows import Rows, rows_of
from bridge.alarms.silences.known import KnownSilences
from bridge.common.durations import DAY
from bridge.common.ids import digest
from bridge.store.base import Stored
from bridge.store.table import Row, Table, Values

_GUESSES = 256

RowKey = tuple[Table, Values]


class Expected(NamedTuple):
    """`optional` rows are past retention, and may have expired."""

    required: Rows
    optional: set[RowKey]


def expected_rows(refolded: Refolded, horizon: int, retention: int) -> Expected:
    outcome = refolded.outcome
    old = {tree.root.id for tree in outcome.closed if (tree.ended or 0) < horizon}
    retained = replace(
        outcome,
        records=[record for record in outcome.records if record.root.id not in old],
        closed=[tree for tree in outcome.closed if tree.root.id not in old],
        events=[event for event in outcome.events if event.time >= horizon],
        onsets=[onset for onset in outcome.onsets if onset.root.id not in old],
        earlier_phases=[phase for phase in outcome.earlier_phases if phase.root.id not in old],
        finishes=[finish for finish in outcome.finishes if finish.time >= horizon],
        deadlines=[deadline for deadline in outcome.deadlines if deadline.time >= horizon],
        ignored={day: count for day, count in outcome.ignored.items() if day * DAY >= horizon},
        points=[point for point in outcome.points if point.time >= horizon],
    )
    rows = rows_of(refolded.alarm, retained, retention)
    everything = rows if retained == outcome else rows_of(refolded.alarm, outcome, retention)
    # A store lets rows expire by the wall clock, whatever the horizon.
    soon = max(horizon + retention, time.time()) + DAY
    required = {key: row for key, row in rows.items() if row.expires is None or row.expires > soon}
    return Expected(required, optional=everything.keys() - required.keys())


def head_is_right(refolded: Refolded) -> bool:
    is_finished = refolded.stored.revision == refolded.end.revision
    return is_finished and codec.decode_state(refolded.stored.state) == refolded.outcome.state


def gaps_are_filled(journal: Replay) -> bool | None:
    """Whether what the missing revisions held has come back. None if no state saved just after them can tell."""
    if journal.unreadable:
        return False  # Such a revision still says which alerts it holds, so no writer journals them again.
    verdicts = [_is_filled(journal, gap) for gap in journal.gaps]
    return False if False in verdicts else None if None in verdicts else True


def _is_filled(journal: Replay, gap: Gap) -> bool | None:
    following = gap.following
    saved = following and not following.late and not following.is_repair and codec.decode_state(following.base)
    if not following or not saved or saved.position < journal.state.position:
        return None
    earlier = (revision for revision in journal.revisions if revision.number < following.number)
    known_then = {each.position for revision in earlier for each in revision.observations}
    before = [each for each in journal.observations if each.position <= saved.position]
    since = [each.position for each in before if each.position not in known_then]
    # Of what has been journalled since, some is what was lost, and some may be late data that the state never knew of.
    late = chain.from_iterable(combinations(since, count) for count in range(len(since) + 1))
    for left_out in islice(late, _GUESSES):
        # A tick is no fact, and never comes back; the next observation does what it did.
        observations = [*(each for each in before if each.position not in left_out), tick(saved.position.time)]
        if replace(fold(journal.state, observations).state, position=saved.position) == saved:
            return True
    return False


def fingerprint(row: Row | Stored) -> str:
    return digest(orjson.dumps(row.own + row.record if isinstance(row, Row) else list(row.values())))


def key_of(table: Table, row: Stored) -> Values:
    return tuple(row[name] for name in table.key)


def missing_silences(refolded: Refolded, known: KnownSilences) -> list[Observation]:
    """The copies that the journal lacks, if they would change what it gives."""
    journal = refolded.journal
    held = {each.position for each in journal.observations}
    wanted = known.copies_for(journal.state, refolded.outcome)
    copies = [each for each in wanted if each.position not in held and each.position > journal.state.position]
    if not copies:
        return []
    mended = fold(journal.state, in_order([*journal.observations, *copies]))
    is_same = (mended.records, mended.state.due()) == (refolded.outcome.records, refolded.outcome.state.due())
    return [] if is_same else copies
