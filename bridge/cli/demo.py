"""The `demo` command."""

import shlex
import sys
import tempfile
import time
from pathlib import Path
from shutil import which
from typing import Annotated

import orjson
import typer

from bridge.app.intake import Intake
from bridge.app.sweeper import sweep
from bridge.app.trees import trees_at
from bridge.app.views import Views
from bridge.cli import wiring
from bridge.cli.listings import print_alarms
from bridge.cli.settings import Settings
from bridge.cli.terminal import print_json, say
from bridge.mapping.files import Message
from bridge.samples.demo import demo_night


async def demo(
    alerts: Annotated[bool, typer.Option("--alerts", help="Only print the night's alerts, as JSON Lines.")] = False,
) -> None:
    """Run a synthetic night through a throwaway store and show the result."""
    night = demo_night(int(time.time()))
    if alerts:
        for alert in night:
            print_json(alert)
        return
    # Built without the environment, so that the demo can never reach a real store.
    settings = Settings.model_construct(store=f"sqlite:///{Path(tempfile.mkdtemp(prefix='alarm-demo-'), 'alarms.db')}")
    async with wiring.open_bridge(settings, create_embedded=True) as bridge:
        intake = Intake(bridge, await wiring.mapper_for(bridge, settings), "demo")
        await intake.store([each for alert in night for each in intake.take(Message(orjson.dumps(alert), "demo"))])
        await sweep(bridge, bridge.now())
        trees = await trees_at(bridge, None)
        say(f"A synthetic night: {len(night)} alerts from Dataphin leave {len(trees)} alarms open.", "bold")
        say("")
        print_alarms([Views(bridge.profile.zone).alarm(tree) for tree in trees], bridge.profile.zone)
    program = "alarm-bridge" if which("alarm-bridge") else shlex.quote(sys.argv[0])
    say("")
    say("Try these on the same store:", "bold")
    say(f"  export BRIDGE_STORE={shlex.quote(settings.store)}")
    for command in (
        "incidents",
        f"show {trees[0].root}",
        f"ack {trees[0].root}",
        "active --at 2h",
        "report --since 12h",
    ):
        say(f"  {program} {command}")
