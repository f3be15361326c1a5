"""What a simulated night leaves untold and tells needlessly, and how soon the first message leaves."""

import json
import os
import tempfile
import time
from itertools import product
from pathlib import Path

import httpx

from bench.bounds import embedded_store
from bridge.features.demo.samples import alerts
from tests.support.program import eventually, lines
from tests.support.serving import serving
from tests.support.simulation import Night
from tests.support.stand_in import StandIn
from tests.support.stores import TONIGHT

_SEEDS = (1, 2)
_WHOLE_NIGHT = 900
_WAIT = 5
_FAILURES = 8


def route_everything(run, folder, url, **route):
    file = Path(folder, "routes.yaml")
    file.write_text(json.dumps({"receivers": {"team": {"webhook": {"url": url}}}, "routes": [{"to": "team"} | route]}))
    run.env["BRIDGE_ROUTES"] = str(file)


def _night(seed, layers, finishing):
    night = Night(seed, layers=layers, finishing=finishing)
    now = int(time.time())
    sent = night.sent(_WHOLE_NIGHT, now)
    with embedded_store() as run, tempfile.TemporaryDirectory() as folder:
        run("ingest", "-", input=lines(sent))
        run("lineage", "import", "-", input=night.lineage())
        route_everything(run, folder, "http://127.0.0.1:9")
        before = cpu_of_commands()
        messages = run.json("notify", "preview")
        spent = cpu_of_commands() - before
    tally = night.score_messages(messages, began=now - 60 * _WHOLE_NIGHT)
    for_100_causes = 100 * tally["other messages"] // tally["true causes"]
    return {
        "alerts": len(sent),
        **tally,
        "others for 100 causes": for_100_causes,
        "preview CPU ms": round(1000 * spent),
    }


def cpu_of_commands():
    times = os.times()
    return times.children_user + times.children_system


def _first_message(ours):
    """Through the intake, Kafka and a worker, in the middle of a simulated night."""
    night = Night(1)
    delays = []
    with ours.deployment() as deployment, StandIn() as hooks, tempfile.TemporaryDirectory() as folder:
        run = deployment.run
        run("ingest", "-", input=lines(night.sent(240, int(time.time()))))
        run("lineage", "import", "-", input=night.lineage())
        route_everything(run, folder, hooks.url, wait=f"{_WAIT}s")
        with run.running("worker"), serving(run) as server:
            eventually(lambda: hooks.received)
            for number in range(_FAILURES):
                sent = time.monotonic()
                failure = alerts.batch(int(time.time()), "ERROR", f"new_{number}", TONIGHT)
                httpx.post(f"{server.url}/api/v1/alerts", json=failure)
                eventually(lambda name=f"new_{number}": any(name.encode() in each.body for each in hooks.received))
                delays.append(time.monotonic() - sent - _WAIT)
    return {"most ms past the wait": round(1000 * max(delays))}


def measure(ours):
    yield "the first message", _first_message(ours)
    for layers, finishing, seed in product((6, 20), (1, 0.3), _SEEDS):
        yield f"a night of {layers} layers, where {finishing:.0%} report a finish", _night(seed, layers, finishing)
