"""Whether someone would be told: the routes, each receiver, and the rotas."""

from collections.abc import AsyncIterator, Iterator

from bridge.common.durations import spell_duration
from bridge.common.errors import BridgeError
from bridge.features.doctor.findings import Area, Finding, advice, ok, skipped, wrong
from bridge.features.notify.commands import send_test, warnings_about
from bridge.features.notify.routes import Routes
from bridge.features.oncall.covers import CoverLog
from bridge.features.oncall.duty import Duty
from bridge.features.upkeep.status import BridgeStatus
from bridge.shell.cli.times import Times
from bridge.shell.settings import NotifySettings
from bridge.store.database import Database

_REMEDIES = {"order": "Move it above that one, or remove it.", "reach": "Add that to their line in the routes file."}


def routes_findings(routes: Routes, now: int) -> Iterator[Finding]:
    yield ok(Area.ROUTES, f"The file is valid. Receivers: {len(routes.receivers)}; routes: {len(routes.routes)}.")
    for subject, text in warnings_about(routes, now):
        finding = wrong if subject == "gaps" else advice
        yield finding(Area.ROTA if subject in ("calendar", "reach") else Area.ROUTES, text, _REMEDIES.get(subject))
    if routes.heartbeat is None:
        text = "There is no heartbeat, so nobody hears if this machine stops."
        yield advice(Area.ROUTES, text, "Set `heartbeat` to the URL of a monitor on another machine.")
    if routes.expect_alerts_every is None:
        text = "No pulse is expected, so a broken channel looks like a quiet night for a day or more."
        yield advice(Area.ALERTS, text, "Schedule a tiny task, and set `expect_alerts_every`: see docs/dataphin.md.")


def receiver_findings(routes: Routes, status: BridgeStatus, *, has_sent: bool) -> Iterator[Finding]:
    """Goes by what the notifier has sent. A receiver that fails is among the troubles.

    `has_sent` says that each receiver which does not ring has just had a test message.
    """
    if status.notifier is None:
        remedy = "Start `serve` with the same BRIDGE_ROUTES, or restart it if that is new."
        yield wrong(Area.RECEIVERS, "No notifier has run on this store, so nobody is told.", remedy)
        return
    known = {each.name: each for each in status.notifier.receivers}
    for name in routes.receivers:
        if name not in known:
            remedy = "Check that `serve` has this routes file."
            yield wrong(Area.RECEIVERS, f"The notifier does not know of {name}.", remedy)
        elif known[name].failing_since is not None:
            continue
        elif sent := known[name].last_sent:
            yield ok(Area.RECEIVERS, f"{name} took a message {spell_duration(max(0, status.now - sent))} ago.")
        elif name in routes.voices or not has_sent:
            test = f"notify test {name} --who PERSON" if name in routes.voices else "doctor --send"
            yield skipped(Area.RECEIVERS, f"The notifier has sent nothing to {name} yet.", f"`{test}` tries it.")


async def sending_findings(routes: Routes, settings: NotifySettings) -> AsyncIterator[Finding]:
    """Sends a test message to each receiver, but rings nobody."""
    for name in (name for name in routes.receivers if name not in routes.voices):
        try:
            await send_test(routes, name, settings)
        except BridgeError as error:
            yield wrong(Area.RECEIVERS, str(error), "Check its address and secret, and the way from here to it.")
        else:
            yield ok(Area.RECEIVERS, f"Sent a test message to {name}.")


async def rota_findings(routes: Routes, db: Database) -> list[Finding]:
    if not routes.rotas:
        return [skipped(Area.ROTA, "There is no rota.", "To mention or ring whoever is on call, see docs/on-call.md.")]
    duty = Duty(routes, await CoverLog(db).refresh(), db.zone)
    findings = []
    for each in duty.everyone(db.now()):
        handoff = f" until {Times(db.zone).full(each.until)}, and then {each.next}" if each.until else ""
        findings.append(ok(Area.ROTA, f"{each.person} is on call for {each.rota}{handoff}."))
    return findings
