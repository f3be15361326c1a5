"""Each revision's number gets one content, whoever races, dies or has fallen behind."""

import asyncio
import math

import pytest

from bridge.alarms.journal import claims
from bridge.alarms.journal.claims import add_to_journals
from bridge.alarms.journal.revisions import Revision
from bridge.common.durations import DAY
from bridge.common.errors import Unavailable
from bridge.store.tables import CLAIMS, JOURNAL
from tests.support.stores import NOW, opened, rows

ALARMS = [f"1_{number}_1_夜" for number in range(60)]


def offers(writer, alarms=ALARMS):
    """Revisions that say who wrote them. The last writer in the alphabet has the stamps that would win."""
    stamp = NOW * 1_000_000 + ord(writer)
    return [Revision(alarm, 1, stamp, NOW + DAY, 0, False, writer, []).row([]) for alarm in alarms]


async def winners(store, writer, alarms=ALARMS):
    journalled = await add_to_journals(store, offers(writer, alarms), math.inf)
    await store.write(journalled.releases)
    return {alarm for alarm, _ in journalled.won}


async def writers_in(bridge):
    return {row["alarm"]: row["base"] for row in await rows(bridge, JOURNAL)}


class DyingAfterItsClaims:
    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        return getattr(self.store, name)

    async def write(self, *_):
        raise Unavailable("died")


async def test_racing_writers_each_learn_what_they_won(cassandra_url):
    async with opened(cassandra_url) as bridge:
        wanted = {"a": ALARMS[:40], "b": ALARMS[20:], "c": ALARMS[::2]}
        won = await asyncio.gather(*(winners(bridge.db.store, writer, alarms) for writer, alarms in wanted.items()))
        assert sorted(alarm for alarms in won for alarm in alarms) == sorted(ALARMS)
        assert await writers_in(bridge) == {
            alarm: writer for writer, alarms in zip(wanted, won, strict=True) for alarm in alarms
        }
        assert await rows(bridge, CLAIMS) == []


async def test_a_writer_that_has_fallen_behind_loses_to_the_journal(either):
    assert await winners(either.db.store, "a", ALARMS[:30]) == set(ALARMS[:30])
    assert await winners(either.db.store, "b") == set(ALARMS[30:])
    assert await writers_in(either) == dict.fromkeys(ALARMS[:30], "a") | dict.fromkeys(ALARMS[30:], "b")


@pytest.mark.parametrize("bytes_at_once", [1_000_000, 300])
async def test_the_loser_copies_the_revision_of_a_winner_that_died(cassandra_url, monkeypatch, bytes_at_once):
    monkeypatch.setattr(claims, "_BYTES_AT_ONCE", bytes_at_once)
    async with opened(cassandra_url) as bridge:
        with pytest.raises(Unavailable, match="died"):
            await winners(DyingAfterItsClaims(bridge.db.store), "a", ALARMS[:30])
        assert await writers_in(bridge) == {}

        assert await winners(bridge.db.store, "b") == set(ALARMS[30:])
        assert await writers_in(bridge) == dict.fromkeys(ALARMS[:30], "a") | dict.fromkeys(ALARMS[30:], "b")
        assert await rows(bridge, CLAIMS) == []


async def test_a_row_that_landed_in_part_is_made_whole_from_its_claim(cassandra_url):
    alarm = ALARMS[0]
    async with opened(cassandra_url) as bridge:
        store = bridge.db.store
        with pytest.raises(Unavailable, match="died"):
            await winners(DyingAfterItsClaims(store), "a", [alarm])
        in_part = f"INSERT INTO {store._name(JOURNAL)} (alarm, revision) VALUES (%s, 1) USING TIMESTAMP 1"
        await store._session.execute(in_part, parameters=[alarm])

        assert await winners(store, "b", [alarm]) == set()
        assert await writers_in(bridge) == {alarm: "a"}
