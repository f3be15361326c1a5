"""The troubles and the advice of `status`, as findings."""

from collections.abc import Iterable, Iterator

from bridge.common.durations import spell_duration
from bridge.features.doctor.findings import Area, Finding, advice, ok, skipped, wrong
from bridge.features.upkeep.status import BridgeStatus
from bridge.features.upkeep.status_answer import advice_on
from bridge.sources.intake.turned_away import Spell

_AREAS = {
    Area.STORE: ("away", "unwritable"),
    Area.CLOCK: ("zone",),
    Area.KAFKA: ("kafka", "feed", "lost"),
    Area.ALERTS: ("deaf", "rejected", "silent", "undelivered", "rejects", "labels", "reasons", "completed", "loading"),
    Area.RECEIVERS: ("receiver", "call", "chat", "removed"),
    Area.DATAPHIN: ("sync",),
    Area.BACKUPS: ("backup",),
}
"""The kinds of trouble, and the subjects of advice, in each area. Any other is the server's."""

_REMEDIES = {
    "away": "Check that the store is there, and that this user may read it.",
    "unwritable": "Check the disk's room, the file's owner, and whether another program holds a lock.",
    "zone": "Make a new store with `init --timezone ZONE`: see docs/backfill.md.",
    "kafka": "Check BRIDGE_KAFKA and the brokers. `init` makes a topic that is missing.",
    "lost": "Check that time in Dataphin's alert centre, and have the topic keep its records for longer.",
    "reasons": "Map them: see docs/mappings.md.",
    "completed": 'Give each task of those projects the "completed" rule, on the bridge\'s channel.',
    "receiver": "Check its address and secret in the routes file, then run `notify test` with its name.",
    "sync": "Run `doctor --ask-dataphin`, which tries the key's rights.",
    "backup": "Check the folder's room and owner, and that the unit's ReadWritePaths has it. Then restart `serve`.",
    "job": "Look for `job failed` in the server's log.",
}
"""For those whose own words do not say what to do."""


def health_findings(status: BridgeStatus) -> Iterator[Finding]:
    for trouble in status.troubles:
        yield wrong(_area_of(trouble.kind), str(trouble.said), _REMEDIES.get(trouble.kind))
    for subject, text in advice_on(status):
        finding = wrong if subject == "zone" else advice  # With the wrong zone, every alarm has the wrong time.
        yield finding(_area_of(subject), text, _REMEDIES.get(subject))
    yield from _server(status)
    yield from _alerts(status)
    yield from _clock(status)
    if status.partitions is not None:
        lag = sum(each.lag for each in status.partitions)
        yield ok(Area.KAFKA, f"Kafka answers. Records that wait for a worker: {lag:,}.")


def refusal_findings(young_spells: Iterable[Spell]) -> Iterator[Finding]:
    """Alerts that do not get in are a trouble only after two minutes, and whoever is setting up cannot wait."""
    for spell in young_spells:
        text = f"Alerts that have just failed to get in: {spell.count:,}, the last because {spell.cause}."
        yield wrong(Area.ALERTS, text, "Check the URL, the token and the body in Dataphin's message channel.")


def _area_of(kind: str) -> Area:
    return next((area for area, kinds in _AREAS.items() if kind in kinds), Area.SERVER)


def _server(status: BridgeStatus) -> Iterator[Finding]:
    """A server that has stopped is a trouble only after two minutes, and one that has never run is none."""
    if running := [writer for writers in status.writers.values() for writer in writers]:
        yield ok(Area.SERVER, f"Seen running in the last 30 seconds: {', '.join(running)}.")
    elif not status.stale:
        yield wrong(Area.SERVER, "No `serve` or `worker` is running on this store.", "Start `alarm-bridge serve`.")


def _alerts(status: BridgeStatus) -> Iterator[Finding]:
    if status.newest_alert_age is None:
        yield wrong(Area.ALERTS, "No alert has ever arrived.", "Add Dataphin's message channel: see docs/dataphin.md.")
    elif not any(trouble.kind == "silent" for trouble in status.troubles):
        yield ok(Area.ALERTS, f"The newest alert is {spell_duration(max(0, status.newest_alert_age))} old.")


def _clock(status: BridgeStatus) -> Iterator[Finding]:
    if status.clock.wrong_zone_hours:
        return
    if status.clock.skewed:
        text = f"Alerts of the last day whose time was unreadable, or over 5 minutes ahead: {status.clock.skewed:,}."
        yield advice(Area.CLOCK, text, "Check this machine's clock with `timedatectl`, and then Dataphin's.")
    elif status.newest_alert_age is None:
        yield skipped(Area.CLOCK, "There is no alert to compare the clock with.")
    else:
        yield ok(Area.CLOCK, "No alert of the last day shows a wrong clock or time zone.")
