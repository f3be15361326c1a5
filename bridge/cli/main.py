"""The entry point, and the list of commands."""

import gc
import io
import sys

import typer

from bridge.cli import actions, backfill, demo, elements, feed, queries, serve, setup, upkeep
from bridge.cli.commands import Command, as_command
from bridge.cli.logs import set_up_logs

app = typer.Typer(
    help="Turns Alibaba Dataphin alerts into DataMiner-style alarms.",
    epilog="Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but some input was rejected.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # It would print local variables, and with them alerts and passwords.
)


def _add(panel: str, *commands: Command) -> None:
    for command in commands:
        app.command(command.__name__, rich_help_panel=panel)(as_command(command))


def _add_group(panel: str, name: str, summary: str, **commands: Command) -> None:
    group = typer.Typer(help=summary, no_args_is_help=True)
    for verb, command in commands.items():
        group.command(verb)(as_command(command))
    app.add_typer(group, name=name, rich_help_panel=panel)


_add("Set up", demo.demo, setup.init, setup.preview)
_add_group("Set up", "mapping", "Check mapping files.", check=setup.check)
_add("Take alerts in", feed.ingest, feed.publish, feed.worker, backfill.backfill, serve.serve)
_add(
    "Ask",
    queries.incidents,
    queries.active,
    queries.show,
    queries.history,
    queries.report,
    elements.elements,
    elements.trend,
)
_add("Act", *actions.COMMANDS)
_add("Look after", upkeep.status, upkeep.verify, upkeep.export)
_add_group(
    "Look after",
    "rejects",
    "Messages that could not be read.",
    list=upkeep.list_all_rejects,
    redrive=upkeep.redrive_rejects,
)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    set_up_logs()
    # A batch holds many small objects and few cycles. By default the collector would walk them all, again and again.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)
    app(prog_name="alarm-bridge")
