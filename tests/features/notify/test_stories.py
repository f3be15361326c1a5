"""What is sent, and when. Each test is a timeline in minutes."""

from datetime import datetime, timedelta

import pytest

from bridge.alarms.silences.facts import Silence
from bridge.common.errors import Unavailable
from bridge.features.browse.alarm import AlarmRequest, ask_alarm
from bridge.features.demo.samples import alerts
from bridge.features.notify.sending import sender as outbox
from bridge.features.notify.storing.thread_log import ThreadLog
from bridge.features.notify.watch import Watch
from bridge.features.silences.changing import SilenceRequest
from bridge.features.upkeep.status import ask_status
from bridge.shell.context import context_for
from bridge.store.catching_up import CatchingUp
from bridge.store.freshness import announce
from tests.support.acting import add_silence
from tests.support.notifying import Pager, baseline, depends, minute, run
from tests.support.stand_in import Reply, StandIn
from tests.support.stores import ZONE, scratch_bridge, set_clock
from tests.support.upkeep import restore

ESCALATING = [{"to": "team", "escalate": [{"after": "15m", "to": "lead"}]}]


async def test_an_incident_from_its_start_to_its_end(either, hooks):
    pager = Pager(either, hooks)
    await depends(either, orders=["daily", "weekly"])

    assert await pager.at(0, run(0, "ERROR")) == []
    assert await pager.at(0.5, run(0.4, "UNDONE", "daily")) == ["team new"]
    assert pager.last["title"] == "ods.orders failed: holds up 1 run"
    assert "Mend the cause and rerun it" in pager.last["text"] and pager.last["links"]["Dataphin"].endswith("/log")
    assert await pager.at(10, run(10, "ERROR"), run(10, "UNDONE", "weekly")) == []
    assert await pager.at(20, baseline(20)) == ["team worse"]
    assert pager.last["baselines"] == ["finance"]
    await pager.act("ack", "ods.orders")
    assert await pager.at(21) == []
    assert await pager.at(25) == ["team taken"]
    await pager.act("clear", "finance")
    assert await pager.at(40, run(40, "FINISH"), run(40, "FINISH", "daily")) == []
    assert await pager.at(50, run(50, "FINISH", "weekly")) == ["team recovered"]
    assert await pager.at(600) == []

    detail = await ask_alarm(context_for(either.db), AlarmRequest(root=pager.last["root"]))
    assert [each.news for each in detail.told] == ["new", "worse", "taken", "recovered"]


async def test_what_ends_within_the_wait_is_never_sent_and_a_quiet_end_is_no_recovery(bridge, hooks):
    pager = Pager(bridge, hooks, [{"to": "team", "repeat": "never"}])
    await pager.at(0, run(0, "ERROR"), alerts.stream(minute(0), "BIZ_DELAY", "clicks"))

    assert await pager.at(0.3, run(0.3, "FINISH")) == []
    assert await pager.at(1) == ["team new"]
    assert await pager.at(48 * 60) == ["team ended_unconfirmed"]


async def test_reminders_and_escalation_stop_when_the_cause_is_taken(bridge, hooks):
    pager = Pager(bridge, hooks, ESCALATING)
    await pager.at(0, run(0, "ERROR"), run(0, "ERROR", "stock"))
    await pager.at(5)
    await pager.act("ack", "ods.stock")

    assert await pager.at(19) == ["team taken"]
    assert await pager.at(20) == ["lead escalated"]
    assert await pager.at(245) == ["team reminder"]
    await pager.act("ack", "ods.orders")
    assert await pager.at(250) == ["lead taken", "team taken"]
    assert await pager.at(900) == []
    assert await pager.at(901, run(901, "FINISH")) == ["lead recovered", "team recovered"]


async def test_an_incident_goes_to_each_route_of_its_alarms_and_once_to_each_receiver(bridge, hooks):
    routes = [{"match": {"type": "baseline"}, "to": ["lead", "team"]}, {"to": "team"}]
    pager = Pager(bridge, hooks, routes)
    await pager.at(0, run(0, "ERROR"), baseline(0))

    assert await pager.at(1) == ["lead new", "team new"]


async def test_incidents_that_merge_under_a_cause_send_no_second_new(bridge, hooks):
    pager = Pager(bridge, hooks)
    await depends(bridge, orders=["daily", "weekly"])
    await pager.at(0, run(0, "UNDONE", "daily"), run(0, "UNDONE", "weekly"))
    assert await pager.at(1) == ["team new", "team new"]

    assert await pager.at(10, run(10, "ERROR")) == ["team cause_found"]
    assert await pager.at(20, *(run(20, "FINISH", task) for task in ("orders", "daily", "weekly"))) == [
        "team recovered"
    ]
    assert len(pager.last["merged"]) == 1


async def test_a_root_that_late_data_changes_sends_nothing(bridge, hooks):
    pager = Pager(bridge, hooks)
    await pager.at(10, run(10, "ERROR"))
    await pager.at(11)

    assert await pager.at(20, run(5, "ERROR")) == []


@pytest.mark.parametrize(
    ("later", "news"),
    [
        ([run(10, "ERROR", "stock")], "team new"),
        ([run(10, "ERROR", "daily")], "team new"),
        ([run(10, "ERROR", days_before=0)], "team more_failures"),
        ([run(9, "FINISH"), run(10, "ERROR", event_id="rerun")], "team open_again"),
    ],
    ids=["shares an effect", "was only late", "the next run", "failed again between two passes"],
)
async def test_no_failure_hides_behind_one_that_was_told_and_taken(bridge, hooks, later, news):
    pager = Pager(bridge, hooks)
    await depends(bridge, orders=["daily"], stock=["daily"])
    await pager.at(0, run(0, "ERROR"), run(0, "UNDONE", "daily"))
    await pager.act("ack", "ods.orders")
    await pager.at(1)

    assert news in await pager.at(10, *later) + await pager.at(11)


async def test_nothing_is_sent_while_masked_but_the_end_is_and_so_is_what_outlasts_a_silence(bridge, hooks):
    pager = Pager(bridge, hooks, ESCALATING)
    await pager.at(0, run(0, "ERROR"), run(0, "ERROR", "stock"))
    await pager.at(1)
    await add_silence(bridge, SilenceRequest(filter={"project": "ods"}, period="1h", text="Work"), "li")

    assert await pager.at(10, run(10, "ERROR", "users")) + await pager.at(20) == []
    assert await pager.at(30, run(30, "FINISH")) == ["team recovered"]
    assert await pager.at(62) == ["lead escalated", "team new", "team no_longer_masked"]


async def test_a_silence_counts_before_the_sweep_has_attached_it(bridge, hooks):
    pager = Pager(bridge, hooks)
    await pager.at(0, run(0, "ERROR"))
    await bridge.writer.silences.append(
        Silence("s", {"project": ["ods"]}, minute(0), minute(9), None, "Work", "li", minute(0))
    )
    set_clock(bridge, minute(1))

    assert await pager.look() == []


async def test_a_route_outside_its_hours_leaves_the_alarm_to_the_next(bridge, hooks):
    now = datetime.fromtimestamp(minute(0), ZONE)
    hours = f"{now + timedelta(hours=1):%H:%M}-{now + timedelta(hours=23):%H:%M}"
    pager = Pager(bridge, hooks, [{"to": "team", "hours": hours}, {"to": "lead"}])
    await pager.at(0, run(0, "ERROR"))

    assert await pager.at(1) == ["lead new"]
    assert await pager.at(61) == ["team new"]


async def test_more_than_five_at_once_become_digests(bridge, hooks):
    pager = Pager(bridge, hooks)
    await pager.at(0, *(alerts.api(minute(0), "OFFLINE", f"api_{n}") for n in range(50)))

    assert await pager.at(1) + await pager.at(2) == ["team digest"] * 2
    assert [len(each.json()["data"]["messages"]) for each in hooks.received] == [30, 20]


async def test_a_restart_and_a_restore_repeat_nothing_and_still_tell_the_end(either, hooks):
    pager = Pager(either, hooks)
    await pager.at(0, run(0, "ERROR"))
    await pager.at(1)
    pager.restart()
    assert await pager.at(2) + await pager.at(3) == []

    async with scratch_bridge() as restored:
        await restore(either, restored)
        pager = Pager(restored, hooks)
        assert await pager.at(4) + await pager.at(5) == []
        assert await pager.at(10, run(10, "FINISH")) == ["team recovered"]


@pytest.mark.parametrize(
    ("first", "meanwhile", "is_news"),
    [
        (run(0, "ERROR"), run(2, "ERROR"), False),
        (run(0, "UNDONE"), run(2, "ERROR"), True),
        (run(0, "ERROR"), run(2, "ERROR", execute_start_time=alerts.local(minute(1))), True),
    ],
    ids=["a repeat", "worse", "failed again"],
)
async def test_a_second_try_that_says_more_has_another_id(bridge, hooks, monkeypatch, first, meanwhile, is_news):
    async def crash(*_):
        raise Unavailable("killed")

    pager = Pager(bridge, hooks)
    await pager.at(0, first)
    with monkeypatch.context() as patched, pytest.raises(Unavailable):
        patched.setattr(ThreadLog, "note_told", crash)
        await pager.at(1)
    pager.restart()
    await pager.at(2, meanwhile)

    ids = [request.headers["webhook-id"] for request in hooks.received]
    assert (len(ids), len(set(ids))) == (2, 2 if is_news else 1)


async def test_a_crash_after_sending_repeats_the_message_with_its_id_and_loses_no_end(bridge, hooks, monkeypatch):
    async def crash(*_):
        raise Unavailable("killed")

    pager = Pager(bridge, hooks)
    await pager.at(0, run(0, "ERROR"))
    with monkeypatch.context() as patched:
        patched.setattr(ThreadLog, "note_told", crash)
        for number in (1, 2):
            with pytest.raises(Unavailable):
                await pager.at(number)
            pager.restart()
    first, again = hooks.received

    assert first.headers["webhook-id"] == again.headers["webhook-id"]
    assert await pager.at(3, run(3, "FINISH")) + await pager.at(9) == ["team recovered"]
    assert pager.last["title"] == "ods.orders failed"


async def test_old_alarms_wait_for_a_load_and_live_ones_do_not(bridge, hooks):
    pager = Pager(bridge, hooks)
    await CatchingUp(bridge.db).mark()
    await pager.at(60, run(0, "ERROR"), run(60, "ERROR", "live"))

    assert await pager.at(65) == ["team new"]
    assert pager.last["title"] == "ods.live failed"


async def test_a_receiver_that_keeps_failing_delays_no_other_and_is_itself_told(bridge, hooks, monkeypatch):
    monkeypatch.setattr(outbox, "_LONGEST_BACK_OFF", 0)
    pager = Pager(bridge, hooks, ESCALATING)
    hooks.mishap = lambda request: Reply("", 500) if request.path == "/team" else None
    await pager.at(0, run(0, "ERROR"))
    await pager.at(1)

    assert await pager.at(3) == ["lead new", "team new"]
    assert (await ask_status(bridge.db, None)).is_failing
    assert "lead escalated" in await pager.at(16)
    hooks.mishap = lambda request: None
    assert await pager.at(17) + await pager.at(18) == ["team new", "lead recovered"]


async def test_a_stale_store_is_told_and_stops_the_heartbeat(bridge, hooks):
    with StandIn() as monitor:
        pager = Pager(bridge, hooks, troubles_to="lead", heartbeat=monitor.url)
        await announce(bridge.db, "worker")
        await pager.at(0)
        await Watch(bridge.db, pager.routes, pager.notifier).beat()
        set_clock(bridge, minute(3))

        assert await pager.look() == ["lead new"]
        await Watch(bridge.db, pager.routes, pager.notifier).beat()
        assert len(monitor.received) == 1
        assert await pager.at(4) == ["lead recovered"]


async def test_tonights_late_run_does_not_hide_behind_last_nights_failure(bridge, hooks):
    pager = Pager(bridge, hooks, ESCALATING)
    await pager.at(0, run(0, "ERROR"), baseline(0))
    await pager.act("ack", "ods.orders")
    await pager.at(1)

    assert await pager.at(1440, run(1440, "UNDONE", days_before=0)) == ["team more_failures"]
    assert await pager.at(1455) == ["lead escalated"]


async def test_a_failure_that_comes_and_goes_between_two_messages_is_still_told(bridge, hooks):
    pager = Pager(bridge, hooks)
    await pager.at(0, run(0, "ERROR"))
    await pager.at(1)
    await pager.at(2, run(2, "ERROR", days_before=0))
    await pager.at(3)
    await pager.at(5, run(5, "FINISH", days_before=0))

    assert await pager.at(6) == ["team more_failures"]
    assert "Also alerted, and has ended: ods.orders" in pager.last["text"]


@pytest.mark.parametrize(
    ("masked", "told", "news"), [("daily", "orders", "recovered"), ("orders", "daily", "ended_unconfirmed")]
)
async def test_an_end_does_not_wait_for_masked_alarms_that_were_never_told(bridge, hooks, masked, told, news):
    pager = Pager(bridge, hooks)
    await depends(bridge, orders=["daily"])
    await pager.at(0, run(0, "ERROR"), run(0, "UNDONE", "daily"))
    await pager.act("mask", f"ods.{masked}")
    await pager.at(1)

    assert await pager.at(10, run(10, "FINISH", told)) + await pager.at(20) == [f"team {news}"]
    assert "The rest is masked, and still open" in pager.last["text"]


async def test_a_restart_during_a_load_goes_on_escalating(bridge, hooks):
    pager = Pager(bridge, hooks, ESCALATING)
    await pager.at(0, run(0, "ERROR"))
    await pager.at(1)
    await CatchingUp(bridge.db).mark()
    pager.restart()

    assert await pager.at(17) == ["lead escalated"]


async def test_one_refusal_of_what_is_no_longer_due_leaves_no_receiver_failing(bridge, hooks, monkeypatch):
    monkeypatch.setattr(outbox, "_LONGEST_BACK_OFF", 0)
    pager = Pager(bridge, hooks)
    hooks.mishap = lambda request: Reply("", 500)
    await pager.at(0, run(0, "ERROR"))
    await pager.at(1)
    await pager.act("mask", "ods.orders")

    assert await pager.at(1.1) + await pager.at(5) == []
    assert not (await ask_status(bridge.db, None)).is_failing
