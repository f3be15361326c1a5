"""Compares the store, the feed and the messages with the ledger. Each check covers all seeds so far."""

import json
from collections import Counter
from dataclasses import dataclass

from bridge.alarms.model import Trait
from bridge.alarms.reading.roots import find_root
from bridge.alarms.writing.sweep import sweep
from bridge.features.incidents.correlation.evidence import BURST
from bridge.features.incidents.correlator import incidents_of
from bridge.features.upkeep.backup.export import export_lines
from bridge.features.upkeep.backup.restore import Restore
from bridge.runtime.progress import no_progress
from bridge.shell.context import reader_for
from bridge.sources.intake.load import start_load
from bridge.sources.messages.files import Message
from tests.cluster.cluster import FEED_TOPIC
from tests.support.feed_reader import disagreements, read_changes
from tests.support.stores import differences, intake_of, observe, scratch_bridge, snapshot


@dataclass
class Comparison:
    rows: int
    wrong: int
    problems: list


def _listed(what, items):
    return [f"{len(items)} {what}, such as {sorted(items)[:3]}"] if items else []


async def compare_store(bridge, ledger, clocks):
    until = clocks.latest()
    found = await snapshot(bridge)
    damaged = []
    export = [json.loads(line) async for line in export_lines(bridge.db, no_progress, damaged.append)]
    expected = await _clean_run(ledger.alerts, export, until)
    problems = [
        *_listed("damaged journals", damaged),
        *_check_alerts(ledger, _lines(export, "alert")),
        *_check_actions(ledger, _lines(export, "action")),
        *_check_silences(ledger, [line["fact"] for line in _lines(export, "silence")]),
        *(f"rows {side}: {rows}" for side, rows in differences(expected, found).items()),
    ]
    # A row that differs is both missing and unexpected, and counts once.
    return Comparison(expected.total(), max((expected - found).total(), (found - expected).total()), problems)


def _lines(export, *kinds):
    return [line for line in export if line["bridge_export"] in kinds]


async def _clean_run(alerts, export, until):
    """One pass on SQLite, with the alerts as they were sent.

    Only the store knows when an action or a silence took effect, and which raise an action saw. So those come from its
    export, and are compared with the ledger apart.
    """
    lines = _lines(export, "start", "silence", "action", "entity")
    lines.append({"bridge_export": "end", "lines": len(lines) + 1})
    async with scratch_bridge() as clean:
        with start_load(intake_of(clean)) as load:
            restoring = Restore(load, ())
            for line in lines:
                await restoring.add(Message(json.dumps(line).encode(), "export"))
            for alert in alerts:
                await load.add(Message(json.dumps(alert).encode(), "ledger"))
            await load.finish()
        await sweep(clean, until)
        return await snapshot(clean)


def _check_alerts(ledger, lines):
    answered = {each.id for alert in ledger.alerts for each in observe(alert)}
    return _listed("alerts answered 200 are not stored", answered - {line["id"] for line in lines})


def _check_actions(ledger, lines):
    """An action whose answer was lost may be stored without having been called done, but never twice."""
    lines = [line for line in lines if not line["action"].get("rerun")]  # A rerun's own notes have no text.
    stored = Counter(line["action"]["text"] for line in lines)
    on_each_alarm = Counter((line["action"]["text"], str(line["address"])) for line in lines)
    return [
        *_listed("actions answered done are not stored", list(ledger.done - stored)),
        *_listed("actions are stored twice", [text for (text, _), count in on_each_alarm.items() if count > 1]),
        *_listed("actions were never asked for", stored.keys() - ledger.asked),
    ]


def _check_silences(ledger, facts):
    made = Counter((fact["id"], fact["text"]) for fact in facts if "match" in fact)
    answered = Counter(ledger.silences.items())
    ended = {fact["id"] for fact in facts if "match" not in fact}
    return [
        *_listed("silences differ from those answered", list((made - answered) + (answered - made))),
        *_listed("silences answered as ended go on", ledger.ended_silences - ended),
    ]


async def check_feed(bridge, kafka):
    changes = await read_changes(kafka, FEED_TOPIC)
    return _listed("alarms differ between the feed and the store", await disagreements(bridge, changes))


async def incidents_to_tell(bridge):
    """One that has ended may rightly have gone untold: within `wait`, or while no notifier ran."""
    return [each for each in await incidents_of(reader_for(bridge.db)) if not all(tree.masked for tree in each.counted)]


async def check_notified(bridge, inbox):
    """The last message about each incident must be true. It goes by what the receivers got, and not by the store."""
    last = {}
    for receiver in ("team", "followed", "night", "lead"):
        for heard in inbox.of(receiver):
            for absorbed in heard.merged:
                last.pop((receiver, absorbed), None)
            if heard.type not in ("missed", "hand_off"):
                last[receiver, heard.incident] = heard
    titles = {heard.root: heard.title for heard in last.values() if not heard.is_end}
    told_open = {root: _names_of_alarm((await find_root(bridge.db, root)).tree) for root in titles}
    told_names = set().union(*told_open.values())
    untold = [
        f"{incident.id} ({incident.worst.element})"
        for incident in await incidents_to_tell(bridge)
        if _names_of(incident).isdisjoint(told_names)
    ]
    still_open = {name for incident in await incidents_of(reader_for(bridge.db)) for name in _names_of(incident)}
    unended = [f"{root} ({titles[root]})" for root, names in told_open.items() if names.isdisjoint(still_open)]
    return [
        *_listed("open incidents were not told, or were last told as ended", untold),
        *_listed("incidents have ended, and their ends were not told", unended),
    ]


def _names_of(incident):
    names = {incident.id, *(tree.root for tree in incident.alarms)}
    return names | {_burst_of(incident.worst)} if incident.id.startswith(BURST) else names


def _names_of_alarm(tree):
    """A message about a burst gives the root of one failed run, which may finish while the burst goes on."""
    if tree is None:
        return set()
    return {tree.root, _burst_of(tree)} if Trait.FAILURE in tree.traits else {tree.root}


def _burst_of(tree):
    return BURST, tree.scope, tree.is_historic


def check_processes(processes):
    """Run when no fault is under way, so that one which is not running has left by itself."""
    return [
        f"{each.name} exited by itself with {each.process.returncode}: {each.log_file.read_text()[-600:]}"
        for each in processes
        if each.process.poll() is not None
    ]
