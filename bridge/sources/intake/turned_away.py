"""Notices alerts that did not get in: those that were turned away, and those that could not be read."""

import re
import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from bridge.common.clocks import is_within
from bridge.common.durations import HOUR, MINUTE, spell_duration
from bridge.common.language.words import Words, phrase, words
from bridge.runtime.health.monitor import LOOK_EVERY
from bridge.runtime.health.troubles import Signs, Trouble, Vitals
from bridge.runtime.jobs import Job
from bridge.store.database import Database
from bridge.store.freshness import STALE_AFTER
from bridge.store.records import Records

CAUSES = {
    307: words("the URL has a slash too many at its end"),
    400: words("the form cannot be read"),
    401: words("the token is wrong"),
    403: words("the token's role, the Host or the Origin is not allowed"),
    404: words("the URL does not end in /api/v1/alerts"),
    405: words("it was not a POST to /api/v1/alerts"),
    413: words("the body is too large"),
}
"""The answers with which the intake does not read a request."""

# A template may rename every key, or leave its placeholders unfilled, but hardly without one of these words.
_LOOKS_LIKE_AN_ALERT = re.compile(rb"(?i)message_?(type|metadata)|receiver|_alarm|_notice|dataphin|" + "告警".encode())
_LOOKED_AT = 64_000
_TROUBLE_AFTER = 2 * MINUTE


@dataclass
class Spell:
    """A run of messages that did not get in. `cause` is that of the last, and their intake was running at `noted`."""

    since: int
    last: int
    noted: int
    count: int
    cause: Words


class _Kind(NamedTuple):
    """An alert that gets in ends a spell, unless the spell's last message came less than `grace` before it."""

    trouble: str
    spells: Records[Spell]
    grace: int
    template: str
    end: Words


_OF_STRANGERS = _Kind(
    trouble="deaf",
    spells=Records("turned away", Spell),
    grace=0,
    template=phrase(
        "The bridge is deaf: for {period}, every alert sent to {intake} has been turned away ({count} so far),"
        " the last because {cause}. Check the URL and the token in Dataphin's message channel."
    ),
    end=words("Alerts get in again"),
)
# What comes with the intake's token, or on the topic, is Dataphin's. A pulse that gets in is no excuse for losing it.
_OF_DATAPHIN = _Kind(
    trouble="rejected",
    spells=Records("unread", Spell),
    grace=HOUR,
    template=phrase(
        "Failures may be missing: {intake} could not read some alerts ({count} so far), the last because"
        " {cause}. Check the template of Dataphin's message channel, and run alarm-bridge rejects list."
    ),
    end=words("No more alerts have been rejected"),
)


class _SpellWatch:
    """One intake's spell of one kind. It outlasts a restart, so that only an alert ends it."""

    def __init__(self, db: Database, intake: str, kind: _Kind) -> None:
        self._db = db
        self._intake = intake
        self._kind = kind
        self._unsaved: Spell | None = None
        self._took_at: int | None = None

    def add(self, cause: Words) -> None:
        now = self._db.now()
        self._unsaved = _joined(self._unsaved, Spell(since=now, last=now, noted=now, count=1, cause=cause))

    def took_one(self) -> None:
        self._took_at = self._db.now()
        self._unsaved = self._unless_ended(self._unsaved, self._took_at)

    def _unless_ended(self, spell: Spell | None, took_at: int | None) -> Spell | None:
        if spell is None or took_at is None or abs(took_at - spell.last) < self._kind.grace:
            return spell
        return None

    async def save(self) -> None:
        store = self._db.store
        stored = await self._kind.spells.get(store, self._intake)
        took_at, self._took_at = self._took_at, None
        unsaved, self._unsaved = self._unsaved, None
        try:
            if spell := _joined(self._unless_ended(stored, took_at), unsaved):
                now = self._db.now()
                await self._kind.spells.put(store, self._intake, replace(spell, since=min(spell.since, now), noted=now))
            elif stored:
                await self._kind.spells.remove(store, self._intake)
        except BaseException:
            self._unsaved = _joined(self._unless_ended(unsaved, self._took_at), self._unsaved)
            self._took_at = self._took_at or took_at
            raise


def _joined(earlier: Spell | None, later: Spell | None) -> Spell | None:
    if earlier is None or later is None:
        return earlier or later
    return replace(later, since=earlier.since, count=earlier.count + later.count)


class TurnedAwayWatch:
    def __init__(self, db: Database, command: str) -> None:
        intake = f"{command} on {socket.gethostname()}"
        self._of_strangers = _SpellWatch(db, intake, _OF_STRANGERS)
        self.unread = _SpellWatch(db, intake, _OF_DATAPHIN)
        # Each starts at 0, or Prometheus would not see the first as an increase.
        self.by_status = dict.fromkeys(CAUSES, 0)

    def job(self) -> Job:
        return Job("intake watch", self.save, LOOK_EVERY, runs_at_stop=True)

    def took_one(self) -> None:
        self._of_strangers.took_one()
        self.unread.took_one()

    def turned_away(self, status: int, content: bytes, *, has_token: bool = False) -> None:
        """A stranger's stray request is only counted."""
        self.by_status[status] += 1
        if has_token:
            self.unread.add(CAUSES[status])
        elif _LOOKS_LIKE_AN_ALERT.search(content, 0, _LOOKED_AT):
            self._of_strangers.add(CAUSES[status])

    async def save(self) -> None:
        await self.unread.save()
        await self._of_strangers.save()


async def forget_unread(db: Database) -> None:
    """Ends the trouble `rejected` at once, for an operator who has dealt with the rejects."""
    for intake in await _OF_DATAPHIN.spells.read(db.store):
        await _OF_DATAPHIN.spells.remove(db.store, intake)


async def read_young_spells(db: Database) -> list[Spell]:
    """Those that are no trouble yet, for someone who has just tested Dataphin's channel."""
    spells = [spell for kind in (_OF_STRANGERS, _OF_DATAPHIN) for spell in (await kind.spells.read(db.store)).values()]
    return [spell for spell in spells if is_within(_TROUBLE_AFTER, spell.since, db.now())]


@dataclass
class _IntakeSigns(Signs):
    kind: _Kind
    spells: dict[str, Spell]

    def troubles(self, vitals: Vitals, now: int) -> Iterator[Trouble]:
        newest_alert = vitals.freshness.newest_alert or 0
        for intake, spell in self.spells.items():
            # An intake that has gone cannot say that alerts get in again, so those that others take in say it.
            is_left_behind = now - spell.noted > STALE_AFTER and newest_alert > spell.noted + self.kind.grace
            if not is_left_behind and not is_within(_TROUBLE_AFTER, spell.since, now):
                period = spell_duration(max(now - spell.since, 0))
                said = words(self.kind.template, intake=intake, period=period, count=spell.count, cause=spell.cause)
                yield Trouble(self.kind.trouble, said, self.kind.end, of=intake)


async def read_intake_signs(db: Database) -> list[Signs]:
    return [_IntakeSigns(kind, await kind.spells.read(db.store)) for kind in (_OF_STRANGERS, _OF_DATAPHIN)]
