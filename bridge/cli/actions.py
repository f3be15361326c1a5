"""The operators' commands."""

import getpass
from typing import Annotated

import typer

from bridge.actions.act import Order, act
from bridge.cli import wiring
from bridge.cli.commands import FAILED, AsJson, Command, validated
from bridge.cli.settings import Settings
from bridge.cli.terminal import complain, print_json, remark, say
from bridge.core.model import Kind
from bridge.query.filters import Filters

_HELP = {
    Kind.ACK: ("Take ownership of alarms.", "Acknowledged"),
    Kind.RELEASE: ("Give up ownership of alarms, whoever has it.", "Released"),
    Kind.COMMENT: ("Add --text to alarms.", "Commented on"),
    Kind.MASK: ("Mask alarms until they clear, or --for a period.", "Masked"),
    Kind.UNMASK: ("End the mask on alarms.", "Unmasked"),
    Kind.CLEAR: ("Clear alarms by hand.", "Cleared"),
}


def _command(kind: Kind) -> Command:
    async def command(
        settings: Settings,
        filters: Filters,
        roots: Annotated[
            list[str] | None, typer.Argument(metavar="[ROOT]...", help="Or give filters, or --incident.")
        ] = None,
        incident: Annotated[
            str | None, typer.Option(metavar="ID", help="A whole incident: its cause's root, or its burst id.")
        ] = None,
        user: Annotated[
            str | None, typer.Option(envvar="BRIDGE_USER", help="Who acts. Default: your login name.")
        ] = None,
        text: Annotated[str, typer.Option(help="A comment.")] = "",
        period: Annotated[
            str | None, typer.Option("--for", hidden=kind is not Kind.MASK, help="How long, such as 2h.")
        ] = None,
        dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would happen, and do nothing.")] = False,
        as_json: AsJson = False,
    ) -> int:
        given = {"roots": roots, "incident": incident, "filter": filters, "user": user, "text": text, "period": period}
        order = validated(Order, given | {"dry_run": dry_run})
        async with wiring.open_bridge(settings) as bridge:
            results = await act(bridge, kind, order, order.user or getpass.getuser())
        if as_json:
            print_json(results)
        for result in () if as_json else results:
            alarm = f"{result.root} {result.element or ''}".strip()
            if result.cause:
                (complain if result.outcome == "refused" else say)(
                    f"{result.outcome.capitalize()}: {alarm}: {result.cause}"
                )
            else:
                say(f"{f'Would {kind}' if dry_run else _HELP[kind][1]} {alarm}")
        if not results:
            remark("No open alarm matches the filters.", "yellow")
        elif kind is Kind.MASK and not roots:
            remark("The mask covers only the alarms that are open now. Others that match later will not be masked.")
        return FAILED if any(result.outcome == "refused" for result in results) else 0

    command.__doc__ = _HELP[kind][0]
    return command


ack, release, comment, mask, unmask, clear = map(_command, _HELP)
