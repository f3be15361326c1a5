"""A running process's view of the bridge's health: what the store says, and what only this process knows."""

import socket
from collections.abc import Sequence
from dataclasses import replace

from bridge.common.clocks import is_within
from bridge.common.durations import DAY, MINUTE
from bridge.common.errors import BridgeError
from bridge.common.language.words import Words, words
from bridge.runtime.health.troubles import USUAL_SILENCE, Pulse, ReadSigns, Trouble, Vitals, troubles_in
from bridge.runtime.jobs import Job, read_failing_jobs
from bridge.runtime.timeouts import within
from bridge.store.database import Database
from bridge.store.freshness import Freshness, read_days_with_alerts, read_freshness
from bridge.store.records import Record, Records

LOOK_EVERY = 5
_ANSWER_WITHIN = 15
# Long enough for whoever sends the message to see it.
_REFUSAL_SHOWS_FOR = 3 * LOOK_EVERY

_WRITE_CHECKS = Records("write check", int)
PULSE = Record("health", "pulse", Pulse)
"""What the routes expect, for processes that have no routes file. It outlasts the notifier that stored it."""


class HealthMonitor:
    """`expect_alerts_every` is set if this process has routes that say so."""

    def __init__(self, db: Database, readers: Sequence[ReadSigns]) -> None:
        self._db = db
        self._readers = readers
        self.vitals = Vitals()
        self.expect_alerts_every: int | None = None
        self._read_at: int | None = None
        self._read_error: Words | None = None
        self._write_error: Words | None = None
        self._refusal: tuple[int, Words] | None = None
        self._sweep_moved_at = 0
        self._first_seen: dict[str, int] = {}

    def jobs(self) -> list[Job]:
        return [Job("health", self.refresh, LOOK_EVERY), Job("write check", self.check_writing, LOOK_EVERY)]

    @property
    def write_error(self) -> Words | None:
        """Why the store cannot be written to right now."""
        return self._db.store.obstacle() or self._write_error

    def note_refusal(self, cause: Words) -> None:
        """The intake has answered 503."""
        self._write_error = cause
        self._refusal = (self._db.now(), cause)

    async def refresh(self, max_age: int = 0) -> None:
        """A store that does not answer is a trouble, so this never waits for it or fails with it."""
        now = self._db.now()
        if is_within(max_age, self._read_at, now):
            return
        try:
            vitals = await within(self._read_vitals(), _ANSWER_WITHIN)
        except (BridgeError, TimeoutError) as error:
            self._read_error = _cause_of(error)
            return
        if self._read_at is None or vitals.freshness.swept_to != self.vitals.freshness.swept_to:
            self._sweep_moved_at = now
        self.vitals = vitals
        self._read_at = now
        self._read_error = None

    async def _read_vitals(self) -> Vitals:
        db = self._db
        freshness = await read_freshness(db.store, db.now())
        newest = freshness.newest_alert or db.now()
        is_silent = db.now() - newest > USUAL_SILENCE
        return Vitals(
            freshness=freshness,
            signs=[signs for read in self._readers for signs in await read(db)],
            failing_jobs=await read_failing_jobs(db),
            days_with_alerts=await read_days_with_alerts(db.store, newest - 8 * DAY) if is_silent else frozenset(),
            pulse=await PULSE.get(db.store),
        )

    async def save_pulse(self) -> None:
        """Stores what this process's routes expect, if that has changed."""
        stored = await PULSE.get(self._db.store)
        if self.expect_alerts_every == (stored and stored.every):
            return
        if self.expect_alerts_every is None:
            await PULSE.remove(self._db.store)
        else:
            await PULSE.put(self._db.store, Pulse(self.expect_alerts_every, self._db.now()))

    async def check_writing(self) -> None:
        """On a quiet night a full disk would otherwise show only as a lease that cannot be renewed."""
        written = _WRITE_CHECKS.put(self._db.store, socket.gethostname(), self._db.now(), keep=MINUTE)
        try:
            await within(written, _ANSWER_WITHIN)
        except (BridgeError, TimeoutError) as error:
            self._write_error = self._db.store.obstacle() or _cause_of(error)
        else:
            self._write_error = None

    def troubles(self, freshness: Freshness | None = None) -> list[Trouble]:
        """It reads nothing, so any thread may ask. `freshness` is given by a caller that has just read it."""
        now = self._db.now()
        refused_at, refusal = self._refusal or (0, None)
        has_refused = is_within(_REFUSAL_SHOWS_FOR, refused_at, now)
        stored = self.vitals
        pulse = stored.pulse
        if self.expect_alerts_every is not None:
            pulse = Pulse(self.expect_alerts_every, pulse.since if pulse else None)
        vitals = replace(
            stored,
            freshness=freshness or stored.freshness,
            pulse=pulse,
            is_working_through_backlog=now - self._sweep_moved_at < MINUTE,
            read_error=None if freshness else self._read_error,
            write_error=self.write_error or (refusal if has_refused else None),
            has_refused_alerts=has_refused,
        )
        return troubles_in(vitals, now)

    def lasting(self, troubles: list[Trouble]) -> list[Trouble]:
        """The troubles that have outlasted their patience. Call it with all of them, at least every few seconds."""
        now = self._db.now()
        self._first_seen = {
            each.name: min(self._first_seen.get(each.name, now), each.since or now, now) for each in troubles
        }
        return [each for each in troubles if now - self._first_seen[each.name] >= each.patience]


def _cause_of(error: BridgeError | TimeoutError) -> Words:
    if isinstance(error, BridgeError):
        return error.words
    return words("no answer within {period}", period=f"{_ANSWER_WITHIN}s")
