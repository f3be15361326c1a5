"""Commands for setting up: `init`, `preview`, `mapping check`."""

from typing import Annotated

import typer

from bridge.cli import mappers, wiring
from bridge.cli.inputs import Files, ReceivedAt, RejectNotices, check_readable, messages_in
from bridge.cli.options import FAILED, SOME_REJECTED, AsJson
from bridge.cli.output.terminal import badge, complain, print_json, print_table, progress, say
from bridge.cli.output.times import Times
from bridge.cli.settings import Settings
from bridge.core.durations import spell_duration
from bridge.core.model import Observation
from bridge.ingest.preview import Previewed, preview_alarms
from bridge.mapping.envelope import Unreadable
from bridge.mapping.examples import failed_examples
from bridge.query.json_forms import JsonForms
from bridge.store.database import open_database


async def init(
    settings: Settings,
    replicas: Annotated[
        int | None, typer.Option(min=1, help="Copies of the keyspace and topic. Default: up to 3.")
    ] = None,
    partitions: Annotated[int, typer.Option(min=1, max=10_000, help="Partitions of a new topic.")] = 6,
) -> None:
    """Create what is missing: the store and, if Kafka is set, the topic. Upgrade a store of an earlier release."""
    async with wiring.open_store(settings, replicas) as store:
        await wiring.prepare_store(store, settings, create=True)
        fixed = (await open_database(store, settings.fixed())).fixed
    say(f"{store.label} is ready: {fixed.timezone}, agent {fixed.agent_id}, {spell_duration(fixed.retention)} kept.")
    if settings.kafka:
        from bridge.stream.topic import create_topic

        created = await create_topic(wiring.kafka_of(settings, "init"), partitions, replicas)
        say(f"The topic {settings.topic} {'was created' if created else 'exists'}.")


async def preview(files: Files, settings: Settings, received_at: ReceivedAt = None, as_json: AsJson = False) -> int:
    """Show the alarms that alerts would give, with no store."""
    check_readable(files)
    parser = mappers.parser_of(mappers.lone_mapper(settings), received_at)
    rejected = RejectNotices()
    observations: list[Observation] = []
    with progress() as report:
        for message in messages_in(files, report):
            try:
                observations += parser.parse(message).observations
            except Unreadable as cause:
                rejected(message.origin, str(cause))
    found = preview_alarms(observations)
    if as_json:
        print_json([each.json(JsonForms(parser.mapper.zone)) for each in found])
    else:
        _print_preview(found, Times(parser.mapper.zone))
    return SOME_REJECTED if rejected.count else 0


def _print_preview(found: list[Previewed], times: Times) -> None:
    print_table(
        ["Severity", "Element", "Parameter", "Index", "Value", "Count", times.heading("Opened"), "State"],
        (
            [
                badge(each.severity),
                each.element,
                each.parameter,
                each.index,
                each.value,
                each.count,
                times.short(each.opened),
                each.state,
            ]
            for each in found
        ),
    )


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
