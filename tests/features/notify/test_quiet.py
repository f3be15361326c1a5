"""The decisions that the notifier leaves out would have found nothing to do."""

import math
from datetime import datetime
from random import Random

import pytest

from bridge.alarms.silences.facts import Silence
from bridge.common.durations import HOUR
from bridge.common.weekdays import clock_of, spell_clock
from bridge.features.notify import quiet
from bridge.features.oncall.covers import Cover, CoverLog
from bridge.features.silences.changing import SilenceRequest
from bridge.shell.context import reader_for
from tests.features.notify.test_nothing_is_hidden import Story
from tests.features.notify.test_ringing import DIRECT, ESCALATING, Night
from tests.support.acting import add_silence
from tests.support.notifying import Pager, minute, routes_from, run
from tests.support.quick import examples
from tests.support.stores import ZONE, feed, set_clock
from tests.support.voice import VoiceService


def hours(first, last):
    return "-".join(spell_clock(clock_of(minute(each), ZONE) // 60 * 60) for each in (first, last))


async def silence(bridge, element, period):
    request = SilenceRequest.model_validate({"filter": {"element": element}, "period": period, "text": "Upgrade"})
    await add_silence(bridge, request, "li")


def owed_in(quiet):
    return {(name, each.thread.id, each.news, each.via) for name, due in quiet.owed.items() for each in due}


async def leaves_out_a_decision(pager):
    """Makes one pass. If that did not decide, the decision is made after all, and must find nothing to do."""
    notifier = pager.notifier
    earlier = notifier._quiet
    await pager.look()
    if earlier is None or notifier._quiet is not earlier:
        return False
    # The pass itself may have told of a trouble, which no decision is needed for.
    versions = {log: log.version for log in notifier._logs().values()}
    notifier._quiet = None
    assert await pager.look() == []
    assert notifier._quiet and notifier._quiet.grounds.threads == versions
    assert owed_in(notifier._quiet) == owed_in(earlier)
    notifier._quiet = earlier
    return True


async def settle(pager):
    for _ in range(5):
        if await leaves_out_a_decision(pager):
            return
    pytest.fail("It goes on deciding, though nothing changes")


@pytest.mark.parametrize("seed", range(examples(6)))
async def test_a_decision_that_is_left_out_would_have_found_nothing(bridge, hooks, seed):
    story = Story(seed)
    rng = story.rng
    left_out = 0
    with VoiceService(lambda: bridge.db.now()) as voice:
        by_night = DIRECT | {"hours": hours(20, 50), "match": {"element": "*task_1*"}}
        night = Night(bridge, hooks, voice, by_night, ESCALATING | {"wait": "1m", "repeat": "25m"})
        for number in range(0, 90, 2):
            set_clock(bridge, minute(number))
            match rng.randrange(12):
                case 0 | 1 | 2:
                    await night.at(number, *story.alerts_at(number))
                case 3 if story.open:
                    await night.act("ack", rng.choice(list(story.open.values())).element)
                case 4:
                    await silence(bridge, f"*task_{rng.randrange(3)}*", "7m")
                case 5:
                    times = minute(number + 3), minute(number + 9)
                    await CoverLog(bridge.db).append(
                        Cover(f"c{number}", "data", "oncall2", *times, "li", minute(number))
                    )
                case 6 | 7:
                    night.notifier.senders["team"]._rests_until = rng.choice([0, math.inf])
            for _ in range(3):
                left_out += await leaves_out_a_decision(night)

    assert left_out > 20


async def test_it_does_not_decide_for_a_receiver_that_rests_and_wakes_when_that_ends(bridge, hooks):
    pager = Pager(bridge, hooks, [{"to": "team", "wait": "0s"}])
    sender = pager.notifier.senders["team"]
    sender._rests_until = math.inf
    assert await pager.at(0, run(0, "ERROR")) == []
    await settle(pager)

    sender._rests_until = 0

    assert await pager.look() == ["team new"]


async def test_a_call_that_cannot_be_made_stays_a_trouble_without_new_decisions(bridge, hooks):
    with VoiceService(lambda: bridge.db.now()) as voice:
        night = Night(bridge, hooks, voice, DIRECT, phones={"oncall2": "13600000002", "lead": "13600000009"})
        await night.at(0, run(0, "ERROR"))
        await settle(night)

        assert await leaves_out_a_decision(night)
        await night.look()
        assert await night.call_troubles() == {"oncall1": "no phone"}


async def test_it_wakes_when_a_routes_hours_begin(bridge, hooks):
    pager = Pager(bridge, hooks, [{"to": "team", "wait": "0s", "hours": hours(10, 20)}])
    await pager.at(0, run(0, "ERROR"))
    await settle(pager)

    set_clock(bridge, minute(11))

    assert await pager.look() == ["team new"]


async def test_it_wakes_when_a_cover_is_made_and_when_it_begins(bridge, hooks):
    with VoiceService(lambda: bridge.db.now()) as voice:
        night = Night(bridge, hooks, voice, DIRECT)
        assert await night.rung(0, run(0, "ERROR")) == ["oncall1"]
        await settle(night)
        await CoverLog(bridge.db).append(Cover("c", "data", "oncall2", minute(10), minute(30), "li", minute(0)))
        await settle(night)

        assert await night.rung(10) == ["oncall2"]


async def test_it_wakes_when_a_silence_that_no_sweep_has_attached_ends(bridge, hooks):
    pager = Pager(bridge, hooks, [{"to": "team", "wait": "0s"}])
    set_clock(bridge, minute(0))
    await feed(bridge, [run(0, "ERROR")])
    await bridge.writer.silences.append(
        Silence("s", {"project": ["ods"]}, minute(0), minute(5), None, "", "li", minute(0))
    )
    await settle(pager)
    assert hooks.received == []

    set_clock(bridge, minute(5))

    assert await pager.look() == ["team new"]


async def test_a_change_that_it_does_not_see_is_only_told_late(bridge, hooks, monkeypatch):
    pager = Pager(bridge, hooks, [{"to": "team", "wait": "0s"}])
    await pager.at(0)
    monkeypatch.setattr(quiet.Grounds, "are_still", lambda *_: True)
    assert await pager.at(1, run(1, "ERROR")) == []

    monkeypatch.setattr(quiet, "_LONGEST", 0)

    assert await pager.look() == ["team new"]


@pytest.mark.parametrize("seed", range(examples(4)))
async def test_the_routes_are_found_as_if_each_were_tried(bridge, seed):
    rng = Random(seed)
    story = Story(seed)
    set_clock(bridge, minute(30))
    await feed(bridge, [alert for number in range(30) for alert in story.alerts_at(number)])
    matches = [{}, {"element": "*_1*"}, {"element": "ODS.task_2"}, {"team": "none"}, {"search": "!task"}]
    matches += [{"type": "task", "severity": "major,critical"}, {"owner": "li"}, {"historic": False}]
    written = [
        {"to": "team", "match": rng.choice(matches), "days": rng.choice(["mon", "sat,sun", "workdays", "day"])}
        | {"hours": rng.choice(["22:00-06:00", "09:00-18:00", "00:00-24:00", "18:00-00:00"])}
        for _ in range(12)
    ]
    routes = routes_from({"receivers": {"team": {"webhook": {"url": "http://127.0.0.1:9"}}}, "routes": written})

    for tree in await reader_for(bridge.db).trees():
        assert list(routes.matching(tree)) == [route for route in routes.routes if route.match.takes(tree)]
    for time in (minute(0) // HOUR * HOUR + HOUR * rng.randrange(200) - rng.randrange(2) for _ in range(200)):
        day = datetime.fromtimestamp(time, ZONE).date()
        covering = {route.number for route in routes.routes if route.covers(day, clock_of(time, ZONE), routes.calendar)}
        assert routes.in_force(time, ZONE) == covering
