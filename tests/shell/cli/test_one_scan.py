"""A command's reader gives what the plain one does, from fewer reads."""

from random import Random

import pytest

from bridge.alarms import codec
from bridge.alarms.failure import KnownFailure
from bridge.alarms.focus import Focus
from bridge.alarms.model import Kind
from bridge.alarms.reading.filters import Filters
from bridge.features.actions.act import act
from bridge.features.actions.request import MaskRequest
from bridge.features.demo.samples import alerts
from bridge.shell.cli.one_scan import OneScanReader
from bridge.shell.context import context_for, reader_for
from bridge.shell.features import parts
from bridge.store.table import Change
from bridge.store.tables import OPEN_TREES
from tests.support.stores import NOW, TONIGHT, feed, rows, set_clock
from tests.support.workloads import night, storm


def reader(bridge, wants_all=False):
    return OneScanReader(bridge.db, parts("annotators"), wants_all=wants_all)


@pytest.mark.parametrize("seed", range(2))
async def test_the_worst_are_those_that_the_plain_reader_puts_first(either, seed):
    rng = Random(seed)
    broken = [alerts.baseline_event("BROKEN_LINE", f"baseline_{n}", f"key_{n}", TONIGHT) for n in range(12)]
    finishes = [alerts.batch(NOW - 60, "FINISH", f"key_{n}", TONIGHT) for n in rng.sample(range(12), 9)]
    await feed(either, [*night(200, NOW, seed), alerts.baseline(NOW - 120, *broken), *finishes])
    roots = [tree.root for tree in await reader_for(either.db).trees()]
    for period in (None, "1m", "1h"):
        await act(context_for(either.db, "li"), Kind.MASK, MaskRequest(roots=rng.sample(roots, 6), period=period))
    set_clock(either, either.db.now() + 120)

    plain = await reader_for(either.db).trees()

    assert any(tree.hint for tree in plain)
    assert 6 <= sum(tree.masked for tree in plain) < len(roots)
    assert await reader(either, wants_all=True).trees() == plain
    for count in range(1, len(plain) + 2):
        assert await reader(either).worst(count, Filters()) == (plain[:count], len(plain))
    for filters in (
        Filters(owner=["none"]),
        Filters(element=["*baseline_*"]),
        Filters(masked=True),
        Filters(search=["baseline"]),
    ):
        taken = filters.select(plain)
        assert taken
        for count in (1, 4, len(taken) + 1):
            assert await reader(either, wants_all=True).worst(count, filters) == (taken[:count], len(taken))


async def test_only_the_summaries_of_the_worst_are_decoded(bridge, monkeypatch):
    await feed(bridge, storm(50, NOW))
    decoded = []
    decode = codec.decode_summary
    monkeypatch.setattr(codec, "decode_summary", lambda text: decoded.append(text) or decode(text))

    trees, total = await reader(bridge).worst(5, Filters())

    assert (len(trees), total, len(decoded)) == (5, 50, 5)


@pytest.mark.parametrize("given", [{"failure": ["resources"]}, {"search": ["resources"]}, {"unexpected": False}])
async def test_a_filter_sees_what_is_added_to_an_alarm(bridge, given):
    class Usual:
        def __init__(self, _):
            pass

        async def annotate(self, trees, _):
            added = {"failure": KnownFailure("resources", "", NOW), "focus": Focus(14, True, False, False)}
            return [tree.annotated(**added) for tree in trees]

    await feed(bridge, storm(3, NOW))

    trees, total = await OneScanReader(bridge.db, [Usual], wants_all=True).worst(2, Filters(**given))

    assert (len(trees), total) == (2, 3)


async def test_a_row_with_no_rank_is_not_lost(bridge):
    await feed(bridge, storm(10, NOW))
    (first,), _ = await reader(bridge).worst(1, Filters())
    (row,) = (row for row in await rows(bridge, OPEN_TREES) if row["root"] == first.root)
    await bridge.db.store.write([Change(OPEN_TREES.row(**row | {"rank": None}), stamp=2**62)])

    assert await reader(bridge).worst(1, Filters()) == ([first], 10)
