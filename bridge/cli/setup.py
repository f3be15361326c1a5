"""Commands for setting up: `init`, `preview`, `mapping check`."""

import time
from typing import Annotated

import typer

from bridge.cli import mappers, wiring
from bridge.cli.commands import FAILED, SOME_REJECTED, AsJson
from bridge.cli.inputs import Files, ReceivedAt, RejectNotices, check_readable, messages_in
from bridge.cli.settings import Settings
from bridge.cli.terminal import badge, clock, complain, print_json, print_table, progress, say
from bridge.core.durations import spell_period
from bridge.core.model import Observation
from bridge.ingest.preview import preview_alarms
from bridge.mapping.envelope import Unreadable
from bridge.mapping.examples import failed_examples
from bridge.query.user_times import parse_moment
from bridge.query.views import Views
from bridge.store.fixed_settings import create_store, load_profile


async def init(
    settings: Settings,
    replicas: Annotated[
        int | None, typer.Option(min=1, help="Copies of the keyspace and topic. Default: up to 3.")
    ] = None,
    partitions: Annotated[int, typer.Option(min=1, max=10_000, help="Partitions of a new topic.")] = 6,
) -> None:
    """Create what is missing: the store and, if Kafka is set, the topic."""
    async with wiring.open_store(settings, replicas) as store:
        await create_store(store, settings.profile())
        profile = await load_profile(store, settings.profile())
    say(
        f"{store.label} is ready: {profile.timezone}, agent {profile.agent_id}, {spell_period(profile.retention)} kept."
    )
    if settings.kafka:
        from bridge.stream.topic import create_topic

        created = await create_topic(wiring.kafka_of(settings, "init"), partitions, replicas)
        say(f"The topic {settings.topic} {'was created' if created else 'exists'}.")


async def preview(files: Files, settings: Settings, received_at: ReceivedAt = None, as_json: AsJson = False) -> int:
    """Show the alarms that alerts would give, with no store."""
    check_readable(files)
    mapper, rejected = mappers.lone_mapper(settings), RejectNotices()
    last_resort = parse_moment(received_at, mapper.zone, int(time.time())) if received_at else None
    observations: list[Observation] = []
    with progress() as report:
        for message in messages_in(files, report):
            try:
                observations += mapper.observe(mapper.read(message.content, message.timestamp, last_resort))
            except Unreadable as cause:
                rejected(message.origin, str(cause))
    rows = preview_alarms(observations, Views(mapper.zone))
    if as_json:
        print_json(rows)
    else:
        shown = ("element", "parameter", "index", "value", "count")
        print_table(
            ["Severity", "Element", "Parameter", "Index", "Value", "Count", f"Opened ({mapper.zone})", "State"],
            [
                [badge(row["severity"]), *(row[key] for key in shown), clock(row["opened"]), row["state"]]
                for row in rows
            ],
        )
    return SOME_REJECTED if rejected.count else 0


async def check(settings: Settings) -> int:
    """Validate the mappings and run their examples."""
    mapper = mappers.lone_mapper(settings)
    if failures := list(failed_examples(mapper)):
        complain("\n".join(failures))
        return FAILED
    types = mapper.mappings.types.values()
    reasons = sum(len(alarm.reasons) for mapping in types for alarm in mapping.alarms)
    examples = sum(len(mapping.examples) for mapping in types)
    say(f"{len(types)} message types and {reasons} reasons are valid; {examples} examples hold.")
    return 0
