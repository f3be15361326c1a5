"""Commands for looking after a store: `status`, `verify`, `export`, `rejects`."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from bridge.cli import mappers, wiring
from bridge.cli.commands import FAILED, AsJson
from bridge.cli.inputs import ReceivedAt, RejectNotices, report_tally
from bridge.cli.settings import Settings
from bridge.cli.terminal import cell, clock, print_json, print_table, progress, say, spelled
from bridge.core.durations import spell_period
from bridge.core.errors import BridgeError
from bridge.ingest.intake import Intake
from bridge.ingest.redrive import redrive
from bridge.ingest.rejects import list_rejects
from bridge.query.views import View, Views
from bridge.upkeep.export import EXPORT_LINE, export_lines
from bridge.upkeep.status import read_status
from bridge.upkeep.verify import Verifier


async def status(settings: Settings, as_json: AsJson = False) -> int:
    """Say how fresh the store is and what needs mending. Exits 1 if it is stale, or Kafka does not answer."""
    async with wiring.open_bridge(settings) as bridge:
        found = await read_status(bridge, wiring.partitions_of(settings, bridge))
    if as_json:
        print_json(found)
    else:
        _print_status(found)
    return FAILED if found["stale"] or found["kafka_error"] else 0


def _print_status(found: View) -> None:
    def aged(time: str, age: str) -> str:
        return spelled(found[time]) + ("" if found[age] is None else f" ({spell_period(max(0, found[age]))} ago)")

    facts = {
        "Store": found["store"],
        "Swept to": aged("swept_to", "sweep_age"),
        "Newest alert": aged("newest_alert", "newest_alert_age"),
        "Open alarms": ", ".join(f"{count:,} {name}" for name, count in found["open_alarms"].items() if count)
        or "none",
        "Rejects": f"{found['rejects']:,}",
        "Clock skew": f"{found['clock']['skewed']:,} alerts",
    }
    print_table(["", ""], ([cell(name, "dim"), fact] for name, fact in facts.items()))
    if found["partitions"]:
        say("")
        columns = ("partition", "committed", "end", "lag")
        print_table(
            [name.capitalize() for name in columns], ([each[name] for name in columns] for each in found["partitions"])
        )
    for problem in _problems(found):
        say(problem, "yellow")


def _problems(found: View) -> Iterator[str]:
    if found["stale"]:
        yield "STALE: the store was last swept to over two minutes ago. The worker is down, waiting or catching up."
    if found["kafka_error"]:
        yield found["kafka_error"]
    if lost := {*found["lost"], *(each["lost"] for each in found["partitions"] or () if each["lost"])}:
        yield f"Kafka deleted these records before they were read: {', '.join(sorted(lost))}."
    if hours := found["clock"]["wrong_zone_hours"]:
        side = "ahead of" if hours > 0 else "behind"
        yield f"notify_time is steadily {abs(hours)} h {side} arrival: the store has the wrong time zone."
    if found["rejects"]:
        yield "Some messages were rejected: see `alarm-bridge rejects list`."
    if reasons := found["unknown_reasons"]:
        yield f"These have no mapping, and raise Minor alarms: {', '.join(reasons)}."
    if projects := found["projects_without_finish"]:
        yield f'Errors but never a finish, for want of Dataphin\'s "completed" rule: {", ".join(projects)}.'


async def verify(
    settings: Settings,
    repair: Annotated[bool, typer.Option("--repair", help="Mend what is wrong. Safe beside running workers.")] = False,
    as_json: AsJson = False,
) -> int:
    """Refold the journal, and report each row that is missing, different or left over."""
    faults, count = [], 0
    async with wiring.open_bridge(settings) as bridge:
        verifier = Verifier(bridge, repair=repair)
        with progress() as report:
            async for fault in verifier.faults(report):
                count += 1
                if as_json:
                    faults.append(fault)
                else:
                    say(f"{fault.problem}: {fault.table} ({fault.key})")
    if as_json:
        print_json({"alarms": verifier.alarms, "rows": verifier.rows, "faults": faults, "repaired": repair})
    else:
        outcome = "" if not count else ", all mended" if repair else ". `alarm-bridge verify --repair` mends them"
        say(f"Checked {verifier.rows:,} rows of {verifier.alarms:,} alarms: {count:,} faults{outcome}.")
    return FAILED if count and not repair else 0


async def export(
    settings: Settings, file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None
) -> None:
    """Write the journal as JSON Lines, for `ingest` to read back: a backup, a move or a rebuild."""
    async with wiring.open_bridge(settings) as bridge:
        with _output(file) as output, progress() as report:
            async for line in export_lines(bridge, report):
                output.write(line)


@contextmanager
def _output(file: Path | None) -> Iterator[IO[bytes]]:
    """A file appears only once it is whole, so that a failed export does not destroy the last good one."""
    try:
        if file is None or str(file) == "-":
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
            return
        if file.exists() and not _is_export(file):
            raise BridgeError(f"{file} exists and is not an export, so it was left alone")
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as scratch:
            with Path(scratch, file.name).open("wb") as output:
                yield output
                output.flush()
                os.fsync(output.fileno())
            Path(scratch, file.name).replace(file)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BridgeError(f"Cannot write {file or 'the export'}: {error.strerror}") from None


def _is_export(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as existing:
        start = existing.read(100)
    return not start or bool(EXPORT_LINE.match(start))


async def list_all_rejects(settings: Settings, as_json: AsJson = False) -> None:
    """List the messages that could not be read, newest first."""
    async with wiring.open_bridge(settings) as bridge:
        views = Views(bridge.profile.zone)
        rejects = [vars(reject) | {"noted": views.time(reject.noted)} for reject in await list_rejects(bridge.store)]
    if as_json:
        print_json(rejects)
    elif rejects:
        rows = ([clock(each["noted"]), each["origin"], each["cause"]] for each in rejects)
        print_table([f"Noted ({views.zone})", "Origin", "Cause"], rows)
    else:
        say("No rejects.")


async def redrive_rejects(settings: Settings, received_at: ReceivedAt = None, as_json: AsJson = False) -> int:
    """Try the rejects again, once their cause is mended."""
    async with wiring.open_bridge(settings) as bridge:
        last_resort = bridge.moment(received_at)
        intake = Intake(bridge, await mappers.mapper_for(bridge, settings), "redrive", RejectNotices(), last_resort)
        with progress() as report:
            await redrive(intake, report)
    return report_tally(intake.tally, as_json)
