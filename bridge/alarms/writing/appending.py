"""Drafts the next revision of one alarm, and works out the rows that it changes."""

import time
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.alarms import codec
from bridge.alarms.fold.fold import fold
from bridge.alarms.fold.outcome import Outcome
from bridge.alarms.journal.heads import Head
from bridge.alarms.journal.replay import Gap, Replay, replay, without_ticks_after
from bridge.alarms.journal.revisions import Revision, pick_revisions
from bridge.alarms.model import Observation, in_order
from bridge.alarms.rows import difference, expiry, replaced_root_rows, rows_of
from bridge.alarms.silences.known import KnownSilences
from bridge.alarms.tree import State
from bridge.alarms.writing.cache import Alarm
from bridge.common.durations import DAY
from bridge.store.database import Database
from bridge.store.table import Change, Row
from bridge.store.tables import SUMMARIES

_REVISION_BYTES = 1_000_000


@dataclass
class PendingWrite:
    """A revision that is in the journal, and what is still to be written for it."""

    revision: Revision
    changes: list[Change]
    head: Head
    outcome: Outcome

    @property
    def state(self) -> State:
        return self.outcome.state


class Draft(NamedTuple):
    """A revision to offer to the journal. Its rows are worked out, by `step`, only if it is taken."""

    row: Row
    step: Callable[[], PendingWrite]


class _Refold(NamedTuple):
    """The state just before some observations, and the fold from there without them and with them."""

    base: State
    before: Outcome
    after: Outcome
    has_gaps: bool = False
    """If the journal has gaps, the stored rows may not be those of `before`."""


async def draft(db: Database, alarm: Alarm, observations: list[Observation], silences: KnownSilences) -> Draft:
    """As many of `observations` as fit in one revision, with the silences that they call for."""
    head = alarm.head
    encoded = list(_fitting(observations))
    taken = observations[: len(encoded)]
    refold = await _refold(db, alarm, taken)
    if copies := await alarm.arrivals.unseen(db.store, silences.copies_for(refold.base, refold.after)):
        taken = in_order([*copies, *taken])
        encoded = [codec.encode_observation(each) for each in taken]
        refold = await _refold(db, alarm, taken)
    late = refold.base is not alarm.state
    revision = Revision(
        alarm=head.alarm,
        number=head.revision + 1,
        stamp=_next_stamp(head),
        expires=max(head.expires, expiry(taken[-1].time, db.fixed.retention)),
        follows=alarm.state.position.time,
        late=late,
        base=codec.encode_state(refold.base) if late else head.state,
        observations=taken,
    )
    return Draft(revision.row(encoded), lambda: _step(revision, _changes(db, revision, refold), refold.after))


async def draft_repair(db: Database, head: Head, clock: int | None = None) -> Draft:
    """A revision that starts the alarm afresh from its whole journal. It takes back the ticks after `clock`."""
    journal = await replay(db, head)
    outcome = fold(journal.state, without_ticks_after(clock, journal.observations))
    revision = Revision(
        alarm=head.alarm,
        number=head.revision + 1,
        stamp=_next_stamp(head),
        expires=max(head.expires, int(time.time()) + DAY),
        follows=outcome.state.position.time,
        late=False,
        base=codec.encode_state(outcome.state),
        observations=[],
    )
    return Draft(revision.row([]), lambda: _repair_step(db, revision, journal))


def gap_fillers(repair: Revision, gaps: list[Gap]) -> list[Change]:
    """An empty revision for each missing one. It copies the next revision, so that the two expire together."""
    fillers = (
        replace(gap.following or repair, number=number, observations=[]) for gap in gaps for number in gap.missing
    )
    return [Change(filler.row([]), repair.stamp) for filler in fillers]


async def unfinished_step(db: Database, alarm: Alarm) -> PendingWrite | None:
    """What another writer had to write for the revision after the alarm's head."""
    head = alarm.head
    for revision in await pick_revisions(db.store, head.alarm, [head.revision + 1]):
        # One that cannot be read must not hold up later alerts. It stays a gap, and the summaries are written afresh.
        if revision.is_repair or revision.is_unreadable:
            return _repair_step(db, revision, await replay(db, head))
        refold = await _refold(db, alarm, revision.observations)
        return _step(revision, _changes(db, revision, refold), refold.after)
    return None


def _next_stamp(head: Head) -> int:
    return max(head.stamp + 2, int(time.time() * 1_000_000))


def _fitting(observations: list[Observation]) -> Iterator[bytes]:
    size = 0
    for observation in observations:
        encoded = codec.encode_observation(observation)
        yield encoded
        size += len(encoded)
        if size > _REVISION_BYTES:
            return


async def _refold(db: Database, alarm: Alarm, added: list[Observation]) -> _Refold:
    first = added[0].position
    if first > alarm.state.position:
        return _Refold(alarm.state, before=Outcome(alarm.state), after=fold(alarm.state, added))
    stored = await replay(db, alarm.head, since=first)
    split = bisect_left(stored.observations, first, key=lambda each: each.position)
    base = fold(stored.state, stored.observations[:split]).state
    later = stored.observations[split:]
    combined = [each for each in in_order([*later, *added]) if each.position > base.position]
    after = fold(base, combined)
    if stored.gaps and _is_milder(after.state, alarm.state):
        # That may only be for want of what the journal has lost. The late part waits for a backfill.
        in_time = [each for each in added if each.position > alarm.state.position]
        return _Refold(base, before=Outcome(alarm.state), after=fold(alarm.state, in_time))
    return _Refold(base, before=fold(base, later), after=after, has_gaps=bool(stored.gaps))


def _is_milder(state: State, than: State) -> bool:
    if than.tree is None:
        return False
    return state.tree is None or state.tree.leading.severity > than.tree.leading.severity


def _changes(db: Database, revision: Revision, refold: _Refold) -> list[Change]:
    before = rows_of(revision.alarm, refold.before, db.fixed.retention)
    after = rows_of(revision.alarm, refold.after, db.fixed.retention)
    if refold.has_gaps:
        before = {key: row for key, row in before.items() if key not in after}
    pointers = replaced_root_rows(revision.alarm, refold.before, refold.after, db.fixed.retention)
    return difference(before, after, stamp=revision.stamp) + [Change(row, revision.stamp) for row in pointers]


def _repair_step(db: Database, revision: Revision, journal: Replay) -> PendingWrite:
    """Writes every summary again, as this version of the fold gives it. Records change only with ticks taken back."""
    kept = without_ticks_after(revision.follows, journal.observations)
    outcome = fold(journal.state, kept)
    after = rows_of(revision.alarm, outcome, db.fixed.retention)
    before = after if kept == journal.observations else rows_of(revision.alarm, journal.outcome(), db.fixed.retention)
    unchanged = {key: row for key, row in before.items() if key not in after or row.table not in SUMMARIES}
    return _step(revision, difference(unchanged, after, stamp=revision.stamp), outcome)


def _step(revision: Revision, changes: list[Change], outcome: Outcome) -> PendingWrite:
    head = Head(
        alarm=revision.alarm,
        revision=revision.number,
        stamp=revision.stamp,
        expires=revision.expires,
        state=codec.encode_state(outcome.state),
    )
    return PendingWrite(revision, changes, head, outcome)
