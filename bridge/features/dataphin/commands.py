"""The `sync` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from bridge.runtime.jobs import Job, JobRunner, stop_signal
from bridge.shell import wiring
from bridge.shell.cli.options import FAILED, AsJson
from bridge.shell.cli.terminal import complain, print_json, remark, say
from bridge.shell.context import engine_for
from bridge.shell.process import Process
from bridge.shell.settings import SyncSettings

if TYPE_CHECKING:
    from bridge.features.dataphin.sync import Sync


async def sync(
    settings: SyncSettings,
    once: Annotated[
        bool, typer.Option("--once", help="One pass, which may spend all the calls that are left.")
    ] = False,
    tenant: Annotated[str | None, typer.Option(help="The same as --dataphin-label.")] = None,
    as_json: AsJson = False,
) -> int:
    """Ask Dataphin what has recovered and what depends on what, until stopped. `worker` and `serve` do this too."""
    from bridge.features.dataphin.client import DataphinAccess
    from bridge.features.dataphin.sync import Sync

    access = DataphinAccess.of(settings)
    access.label = (tenant or access.label).strip()
    async with wiring.open_db(settings) as db:
        syncing = Sync(engine_for(db), access)
        _read_logs_if_wanted(syncing, settings)
        if not once:
            await JobRunner(db).run(syncing.jobs(), stop_signal().wait())
            return 0
        result = await syncing.once()
    if as_json:
        print_json(result.model_dump())
    else:
        found = f"{result.cleared:,} alarms cleared, {result.learned:,} lists of dependencies learned"
        say(f"Made {result.calls:,} calls: {found}.")
    for error, count in result.errors.items():
        complain(f"{error}, {count:,} times." if count > 1 else f"{error}.")
    if result.left_out:
        remark(f"{result.left_out:,} open alarms have another tenant or env, and were not asked about.", "yellow")
    if result.ran_out:
        complain(f"Today's {access.calls_a_day:,} calls are spent, and some questions were not asked.")
    return 0 if result.answered else FAILED


def jobs(process: Process) -> list[Job]:
    if process.settings.dataphin_url:
        from bridge.features.dataphin.client import DataphinAccess
        from bridge.features.dataphin.sync import Sync

        syncing = Sync(process.intake.engine, DataphinAccess.of(process.settings), process.board)
        _read_logs_if_wanted(syncing, process.settings)
        return syncing.jobs()
    return []


def _read_logs_if_wanted(syncing: "Sync", settings: SyncSettings) -> None:
    from bridge.features.failures.reading.rules import load_rules

    if settings.dataphin_logs:
        syncing.read_logs(load_rules(settings.mappings))
