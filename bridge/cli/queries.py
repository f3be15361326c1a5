"""Commands that read the store."""

from typing import Annotated

import typer

from bridge.app.trees import open_trees, read_chain
from bridge.app.views import Views
from bridge.cli import wiring
from bridge.cli.commands import AsJson
from bridge.cli.listings import print_alarms, print_chain, tell_freshness
from bridge.cli.settings import Settings
from bridge.cli.terminal import print_json, say

Root = Annotated[str, typer.Argument(metavar="ROOT", help="An alarm's root, as `active` lists it.")]


async def active(settings: Settings, as_json: AsJson = False) -> None:
    """List the open alarms, worst first."""
    async with wiring.open_bridge(settings) as bridge:
        views = Views(bridge.profile.zone)
        alarms = [views.alarm(tree) for tree in sorted(await open_trees(bridge.store), key=lambda tree: tree.urgency)]
        if as_json:
            print_json(alarms)
        elif alarms:
            print_alarms(alarms, views.zone)
        else:
            say("No open alarms.")
        await tell_freshness(bridge)


async def show(root: Root, settings: Settings, as_json: AsJson = False) -> None:
    """Show one alarm: its records, its properties and its links into Dataphin."""
    async with wiring.open_bridge(settings) as bridge:
        chain = Views(bridge.profile.zone).chain(await read_chain(bridge, root.strip()))
        if as_json:
            print_json(chain)
        else:
            print_chain(chain, bridge.profile.zone)
        await tell_freshness(bridge)
