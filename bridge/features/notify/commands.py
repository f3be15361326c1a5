"""The `notify` commands."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Annotated
from zoneinfo import ZoneInfo

import typer

from bridge.common.errors import BridgeError, UsageError
from bridge.common.text import shorten
from bridge.features.notify.channels.base import NotSent
from bridge.features.notify.jobs import notifier_jobs, require_routes, routes_of
from bridge.features.notify.preview.run import PreviewRequest, preview_routes
from bridge.features.notify.preview.terminal import print_messages
from bridge.features.notify.routes import Routes
from bridge.features.notify.routes_file import gaps_in, out_of_reach, unreachable
from bridge.features.notify.wording.message import Message
from bridge.features.notify.wording.wording import Wording
from bridge.runtime.health.bad_files import FileWatch
from bridge.runtime.http import http_client
from bridge.runtime.jobs import JobRunner, stop_signal
from bridge.runtime.watched import files_that_hear_sighup
from bridge.shell import wiring
from bridge.shell.cli.alarms import print_alarms
from bridge.shell.cli.asking import JsonOutput, asking, warn_of_unknown_names
from bridge.shell.cli.options import AsJson
from bridge.shell.cli.terminal import print_json, progress, say
from bridge.shell.cli.times import Times
from bridge.shell.context import board_for, reader_for
from bridge.shell.process import health_for
from bridge.shell.settings import NotifySettings
from bridge.store.database import Database, is_ready, open_database
from bridge.store.fixed_settings import FixedSettings

_UNROUTED_SHOWN = 10


async def check(settings: NotifySettings) -> None:
    """Validate the routes, and say if some alarms would go to nobody."""
    routes = routes_of(settings)
    say(f"{settings.routes} is valid. Receivers: {len(routes.receivers)}; routes: {len(routes.routes)}.")
    for _subject, warning in warnings_about(routes, int(time.time())):
        say(warning, "yellow")
    async with wiring.open_store(settings) as store:
        if await is_ready(store):
            await _check_against(await open_database(store, {}), routes)


def warnings_about(routes: Routes, now: int) -> Iterator[tuple[str, str]]:
    """Each text comes after a word for its subject."""
    if gaps := gaps_in(routes):
        yield "gaps", f"Some alarms would go to nobody: {', '.join(gaps)}. End with a route that has no match."
    for route in routes.routes:
        if not route.to:
            yield "nobody", f"Route {route.number} sends its alarms to nobody, as it says."
    for route in unreachable(routes):
        yield "order", f"Route {route.number} is never reached: an earlier one takes everything."
    if warning := routes.calendar_warning(now):
        yield "calendar", str(warning)
    for person, receiver in out_of_reach(routes):
        key = "phone" if receiver in routes.voices else routes.receivers[receiver].kind
        yield "reach", f"The receiver {receiver} cannot reach {person}, who has no {key} in people."
    if routes.troubles_to is None:
        yield (
            "troubles",
            "troubles_to is not set, so every receiver hears of the bridge's own troubles. Name who should.",
        )


async def _check_against(db: Database, routes: Routes) -> None:
    await warn_of_unknown_names(db, *(route.match for route in routes.routes))
    in_force = routes.in_force(db.now(), db.zone)
    trees = [tree for tree in await reader_for(db).trees() if not tree.masked]
    if unrouted := [tree for tree in trees if not any(route.to for route in routes.taking(tree, in_force))]:
        say(f"No route takes {len(unrouted):,} of the alarms that are open now. The worst:", "yellow")
        print_alarms(unrouted[:_UNROUTED_SHOWN], Times(db.zone))


async def test(
    receiver: Annotated[str, typer.Argument(help="Its name in the routes file.")],
    settings: NotifySettings,
    who: Annotated[str | None, typer.Option(help="The person to ring, mention or mail.")] = None,
) -> None:
    """Send one message to a receiver, or ring one person once."""
    routes = routes_of(settings)
    if receiver not in routes.receivers:
        raise UsageError(f"There is no receiver {shorten(receiver, 50)}. The file has {', '.join(routes.receivers)}.")
    await send_test(routes, receiver, settings, who)
    say(
        f"The service took the call. Ask {who} whether it rang."
        if receiver in routes.voices
        else f"Sent to {receiver}."
    )


async def send_test(routes: Routes, receiver: str, settings: NotifySettings, who: str | None = None) -> None:
    """Raises `BridgeError` unless all of the message went. It opens no store, so its zone is that of the settings."""
    wording = Wording(routes, receiver, ZoneInfo(settings.timezone or FixedSettings.timezone), settings.url)
    message = _test_message(wording, who)
    try:
        async with http_client() as http:
            misses = await routes.channel(receiver).send(message, http)
    except NotSent as failure:
        raise BridgeError(f"Not sent to {receiver}: {failure}.") from None
    if misses:
        raise BridgeError(f"Sent to {receiver} in part: {wording.misses(misses)}.")


def _test_message(wording: Wording, who: str | None) -> Message:
    routes = wording.routes
    receiver = wording.receiver
    message = wording.test(int(time.time()))
    if who is None:
        if receiver in routes.voices:
            raise UsageError("The receiver {name} rings people. Say whom, with --who.", name=receiver)
        return message
    person = who.casefold()
    if person not in routes.people:
        raise UsageError("--who takes one of the names in people, and {name} is not there.", name=shorten(who, 50))
    if not (wording.channel.is_program or routes.address_of(person, receiver)):
        raise UsageError(
            "The receiver {receiver} cannot reach {name}. Add to their line in people.", receiver=receiver, name=person
        )
    wording.address(message, [person])
    return wording.as_call(message, person) if receiver in routes.voices else message


async def preview(
    settings: NotifySettings,
    request: PreviewRequest,
    text: Annotated[bool, typer.Option("--text", help="Print each message whole.")] = False,
    as_json: AsJson = False,
) -> None:
    """Replay the routes over history: who would have been woken, when and why. Sends nothing."""
    routes = routes_of(settings, to_send=False)
    async with asking(settings, JsonOutput(json_=as_json)) as terminal:
        with progress() as report:
            found = await preview_routes(terminal.context.db, routes, request, report, console=settings.url)
        if as_json:
            print_json(found.json(terminal.times.zone))
            return
        print_messages(found.messages, terminal.times, whole=text)
        counts = Counter(each.receiver for each in found.messages)
        by_receiver = ", ".join(f"{name} {counts[name]:,}" for name in routes.receivers)
        say(f"{found.alerts:,} alerts would have been {len(found.messages):,} messages: {by_receiver}.", "bold")


async def run(settings: NotifySettings) -> None:
    """Notify until stopped. With BRIDGE_ROUTES, `worker` and `serve` do this too."""
    files = files_that_hear_sighup()
    require_routes(settings, files)
    async with wiring.open_db(settings) as db:
        health = health_for(db)
        notifying = notifier_jobs(settings, files, board_for(db), health)
        watching = FileWatch(db, files, "notify run").jobs()
        await JobRunner(db).run([*health.jobs(), *notifying, *watching], stop_signal().wait())
