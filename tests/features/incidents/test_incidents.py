"""Each kind of link, and its near misses."""

import pytest

from bridge.alarms.model import Kind
from bridge.features.actions.request import MaskRequest
from bridge.features.demo.samples import alerts
from bridge.features.incidents.correlator import Lookups, _OnsetsOfScope, incidents_of
from bridge.shell.context import reader_for
from tests.support.acting import act
from tests.support.stores import NOW, feed


def at(minutes):
    return NOW - 20 * 3600 + round(60 * minutes)


def fails(minutes, task, **options):
    return alerts.batch(at(minutes), "ERROR", task, **options)


def rule(minutes, table, level="strong", reason="COLUMN"):
    return alerts.quality(at(minutes), reason, table, level)


def baseline(minutes, reason, name, task, **options):
    return alerts.baseline(at(minutes), alerts.baseline_event(reason, name, task, **options))


def many(count, start=0, every=0.5, name="t"):
    return [fails(start + n * every, f"{name}{n}") for n in range(count)]


async def drawn(bridge, sent, moment=None):
    """Each incident as its cause, then each link as `kind effect`."""
    await feed(bridge, sent)
    return [
        [each.cause and each.cause.element, *(f"{edge.evidence.kind} {edge.effect.element}" for edge in each.edges)]
        for each in await incidents_of(reader_for(bridge.db), moment)
    ]


async def test_a_rule_fails_a_task_and_two_baselines_break(bridge):
    sent = [rule(0, "orders"), fails(1, "orders"), baseline(2, "TASK_ERROR", "sales", "orders"), fails(0, "alone")]
    sent += [baseline(9, "BROKEN_LINE", "finance", "orders"), baseline(8, "EARLY_WARNING", "sales", "other")]
    assert await drawn(bridge, sent) == [
        ["ods.orders", "probable ods.orders", "named finance", "named sales"],
        ["ods.alone"],
    ]


async def test_a_weak_rule_a_distant_rule_and_another_projects_rule_cause_nothing(bridge):
    sent = [
        rule(0, "a", "weak"),
        fails(1, "a"),
        rule(0, "b"),
        fails(61, "b"),
        rule(0, "c"),
        fails(1, "c", project="dw"),
    ]
    assert [len(incident) for incident in await drawn(bridge, sent)] == [1] * 6


async def test_a_rule_still_open_from_yesterday_that_fires_again_is_a_cause(bridge):
    sent = [rule(-24 * 60, "orders"), rule(0, "orders"), fails(1, "orders")]
    assert await drawn(bridge, sent) == [["ods.orders", "probable ods.orders"]]


async def test_a_shared_baseline_does_not_merge_its_causes(bridge):
    sent = [baseline(n, "TASK_ERROR", "finance", task) for n, task in enumerate("ab")]
    found = await drawn(bridge, [*sent, baseline(5, "BROKEN_LINE", "finance", "b")])
    assert sorted(found) == [["ods.a", "named finance"], ["ods.b", "named finance"]]


async def test_yesterdays_run_did_not_break_todays_baseline(bridge):
    sent = [fails(0, "orders", run="20251231"), baseline(5, "BROKEN_LINE", "finance", "orders")]
    assert await drawn(bridge, sent) == [["finance"], ["ods.orders"]]


async def test_the_earliest_metric_of_an_element_leads(bridge):
    sent = [alerts.stream(at(n), reason, "clicks") for n, reason in enumerate(["BACKPRESSURE", "CHECKPOINT_FAILURE"])]
    sent += [alerts.stream(at(0), "BACKPRESSURE", "views"), fails(2, "a"), fails(3, "a", run="20260102")]
    assert await drawn(bridge, sent) == [
        ["ods.a", "same element ods.a"],
        ["rt.clicks", "same element rt.clicks"],
        ["rt.views"],
    ]
    assert (await incidents_of(reader_for(bridge.db)))[1].cause.parameter == "Backpressure"


async def test_ten_failures_are_a_burst_even_when_most_have_cleared(bridge):
    assert len(await drawn(bridge, many(9))) == 9
    finished = [alerts.batch(at(30), "FINISH", f"t{n}") for n in range(8)]
    assert await drawn(bridge, many(10) + finished) == [[None, "burst ods.t9", "burst ods.t8"]]
    assert len(await drawn(bridge, [], at(4))) == 9


async def test_failures_with_a_probable_cause_are_no_part_of_a_burst(bridge):
    assert len(await drawn(bridge, [*many(10), rule(0, "t3")])) == 10


async def test_a_busy_hour_before_makes_it_no_burst(bridge):
    assert len(await drawn(bridge, many(12, -59, 4, "before") + many(10))) == 22


async def test_a_burst_lasts_while_its_rate_does_and_an_hour_at_most(bridge):
    burst, *rest = await drawn(bridge, many(150))
    assert (len(burst) - 1, len(rest)) == (120, 30)


async def test_a_straggling_failure_is_not_in_the_burst(bridge):
    assert [len(incident) for incident in await drawn(bridge, [*many(10), fails(16, "late")])] == [11, 1]


async def test_a_data_source_alarm_near_its_start_is_a_bursts_suspected_cause(bridge):
    far = await drawn(bridge, [*many(10), rule(-11, "far", reason="DATA_SOURCE")])
    assert [incident[0] for incident in far] == [None, "ods.far"]
    near = await drawn(bridge, [rule(-9, "near", reason="DATA_SOURCE")])
    assert [(incident[0], len(incident)) for incident in near] == [("ods.near", 11), ("ods.far", 1)]


async def test_a_burst_counts_tasks_and_one_tasks_runs_are_one_incident(bridge):
    sent = [fails(n / 10, "roi", run=f"202611{n + 1:02}") for n in range(30)]
    assert [len(incident) for incident in await drawn(bridge, [*sent, fails(5, "other")])] == [30, 1]


async def test_the_schedulers_failures_are_one_incident(bridge):
    assert [len(each) for each in await drawn(bridge, [alerts.generation(at(n), str(n)) for n in range(6)])] == [6]


async def test_a_weak_data_source_rule_is_no_cause(bridge):
    assert [each[0] for each in await drawn(bridge, [*many(10), rule(0, "db", "weak", "DATA_SOURCE")])] == [
        None,
        "ods.db",
    ]


@pytest.mark.parametrize("table", ["LD_ods.orders", "LD_retail.orders"])
async def test_a_logical_tables_rule_finds_its_task(bridge, table):
    sent = [alerts.quality(at(0), "COLUMN", "orders", object_id=table), fails(1, "orders")]
    assert await drawn(bridge, sent) == [[table, "probable ods.orders"]]


async def test_many_rules_and_runs_of_one_table_give_a_link_each(bridge):
    sent = [alerts.quality(at(n / 10), "COLUMN", "orders", rule_name=f"rule {n}") for n in range(40)]
    sent += [fails(n / 10, "orders", run=f"2025{n:04}") for n in range(40)]
    assert [len(incident) for incident in await drawn(bridge, sent)] == [80]


async def test_spans_that_overlap_give_what_the_store_has_and_read_nothing_twice(bridge):
    class Counting(Lookups):
        async def onsets(self, spans, scope):
            found = await super().onsets(spans, scope)
            read.extend(onset.root for onset in found)
            return found

    read = []
    await feed(bridge, many(40, every=1))
    of_scope = _OnsetsOfScope(Counting(bridge.db), "")
    for minutes in [[(10, 15), (20, 25)], [(12, 14)], [(5, 10), (14, 22)], [], [(30, 35)], [(0, 40)]]:
        spans = [(at(start), at(stop)) for start, stop in minutes]
        assert await of_scope.within(spans) == await Lookups(bridge.db).onsets(spans, "")
    assert len(read) == len(set(read)) == 40


async def test_an_incident_knows_whether_any_of_its_alarms_is_masked(bridge):
    await feed(bridge, many(12))
    (before,) = await incidents_of(reader_for(bridge.db))

    await act(bridge, Kind.MASK, MaskRequest(roots=[before.worst.root]), "li")

    (after,) = await incidents_of(reader_for(bridge.db))
    assert (before.has_masked, after.has_masked) == (False, True)
