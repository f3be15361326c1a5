"""Times every command, API route and console view once, on SQLite, and prints the slowest. It needs no server.

The commands and routes are found in the features. One that needs arguments, and has none here, is reported as failed.
"""

import json
import shutil
import time
from contextlib import contextmanager
from string import Template
from threading import Timer
from typing import NamedTuple

import httpx

from bench.bounds import embedded_store
from bench.meter import cpu_of
from bench.notifications import cpu_of_commands
from bench.year import kept_year
from bridge.common.durations import DAY
from bridge.features.demo.samples import alerts
from bridge.features.demo.samples.weeks import finished
from bridge.shell.features import features
from bridge.shell.web.app import all_routers
from tests.support.program import lines
from tests.support.serving import serving
from tests.support.simulation import Night
from tests.support.stand_in import Reply, StandIn
from tests.support.stores import TONIGHT
from tests.support.workloads import storm

_TASKS = 5_000
_SMALL = 200
_STORM = 25_000
_MINUTES_INTO_THE_NIGHT = 300
_SLOWEST = 12
_TOO_SLOW = 1.0
_GIVE_UP = 30

NOT_TIMED = {
    "it runs until it is stopped": ["demo", "serve", "worker", "notify run", "changes relay"],
    "it needs Kafka": ["publish", "backfill", "changes off", "retire"],
    "it waits for Dataphin": ["sync", "rerun", "POST /api/v1/rerun", "GET /rerun/{root}"],
    "it reads every journal, and the year's store lacks most of them": ["verify", "export"],
}

# The arguments of a command, for each time that it is run. Any other command is run once, with none.
_ARGUMENTS = {
    "ingest": ["alert.json"],
    "preview": ["alert.json"],
    "rejects show": ["$reject"],
    "rejects delete": ["$reject"],
    "active": ["", "--owner none", "--at 1h", "--json"],
    "incidents": ["", "--at 1h", "--since 24h"],
    "incident": ["$root", "$ended"],
    "show": ["$root", "$ended"],
    "history": ["", "--element $element --since 30d"],
    "report": ["", "--since 7d --compare"],
    "elements": ["", "--tree", "$element"],
    "trend": ["--element $element"],
    "lineage import": ["lineage.csv", "lineage.csv --tenant other"],
    "lineage show": ["$element"],
    "lineage remove": ["--tenant other"],
    **{action: ["$root"] for action in ("ack", "release", "mask", "unmask")},
    "assign": ["$root --to oncall2"],
    "comment": ["$root --text Looking"],
    "clear": ["$root --dry-run"],
    "oncall cover": ["data --by oncall2 --until 2h"],
    "oncall uncover": ["$cover"],
    "silence add": ["--element $element --for 1h --text Work"],
    "silence end": ["$silence"],
    "ticket open": ["$root --title Late"],
    "ticket show": ["$ticket"],
    "ticket comment": ["$ticket --text Asked"],
    "ticket assign": ["$ticket --to oncall2"],
    "ticket close": ["$ticket"],
    "explain": ["run.log"],
    "notify test": ["team"],
}
# The addresses at which a route is asked. Any other route is asked once, at its path.
_ADDRESSES = {
    "/": ["/", "/?at=1h", "/?since=24h", "/?incident=$incident"],
    "/active": ["/active", "/active?search=task_1"],
    "/alarms/{root}": ["/alarms/$root", "/alarms/$ended"],
    "/incidents/{root}": ["/incidents/$root", "/incidents/$ended"],
    "/chart.svg": ["/chart.svg?end=$now"],
    "/elements/{number:int}": ["/elements/$number"],
    "/lineage/{task:path}": ["/lineage/$element"],
    "/tickets/new": ["/tickets/new?root=$root"],
    "/tickets/{id:int}": ["/tickets/$ticket"],
    "/api/v1/alarms/{root}": ["/api/v1/alarms/$root", "/api/v1/alarms/$ended"],
    "/api/v1/incidents/{root}": ["/api/v1/incidents/$root", "/api/v1/incidents/$ended"],
    "/api/v1/elements/{name:path}": ["/api/v1/elements/$element"],
    "/api/v1/lineage": ["/api/v1/lineage?tenant=other"],
    "/api/v1/lineage/{task:path}": ["/api/v1/lineage/$element"],
    "/api/v1/trend": ["/api/v1/trend?element=$element"],
    "/api/v1/trend/{root}": ["/api/v1/trend/$root"],
    "/api/v1/oncall/covers/{id}/end": ["/api/v1/oncall/covers/$cover/end"],
    "/api/v1/silences/{id}": ["/api/v1/silences/$silence"],
    "/api/v1/silences/{id}/end": ["/api/v1/silences/$silence/end"],
    **{
        f"/api/v1/tickets/{{id}}{rest}": [f"/api/v1/tickets/$other_ticket{rest}"]
        for rest in ("", "/comment", "/assign", "/close")
    },
}
_BODIES = {
    **{f"/api/v1/{action}": {"roots": ["$root"]} for action in ("ack", "release", "mask", "unmask")},
    "/api/v1/assign": {"roots": ["$root"], "to": "oncall2"},
    "/api/v1/comment": {"roots": ["$root"], "text": "Looking"},
    "/api/v1/clear": {"roots": ["$root"], "dry_run": True},
    "/api/v1/oncall/covers": {"rota": "data", "by": "oncall2", "until": "2h"},
    "/api/v1/silences": {"filter": {"element": ["$element"]}, "period": "1h", "text": "Work"},
    "/api/v1/tickets": {"root": "$root", "title": "Late"},
    "/api/v1/tickets/{id}/comment": {"text": "Asked"},
    "/api/v1/tickets/{id}/assign": {"to": "oncall2"},
}


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    what: str
    failure: str = ""


def _is_timed(name):
    return not any(name in names for names in NOT_TIMED.values())


def _commands():
    every = (words for feature in features() for panel in feature.commands.values() for words in panel)
    return [f"{words} {rest}".strip() for words in filter(_is_timed, every) for rest in _ARGUMENTS.get(words, [""])]


def _routes():
    """The console's forms are posted to the operations that the API's routes have, so only its pages are asked for."""
    for route in (route for router in all_routers() for route in router.routes):
        for method in sorted(route.methods):
            if (method == "GET" or route.path.startswith("/api/")) and _is_timed(f"{method} {route.path}"):
                yield from ((method, route.path, address) for address in _ADDRESSES.get(route.path, [route.path]))


def _time_commands(run, examples):
    for command in _commands():
        began, cpu_before = time.monotonic(), cpu_of_commands()
        with run.running(*Template(command).substitute(examples).split()) as running:
            limit = Timer(_GIVE_UP, running.process.kill)
            limit.start()
            code = running.process.wait()
            limit.cancel()
            # These two exit with 1 for what they find, such as that nothing keeps the store up to date.
            failure = running.log.strip()[-200:] if code > 0 and command not in ("doctor", "status") else ""
        what = f"{command} (stopped, unfinished)" if code < 0 else command
        yield Timing(time.monotonic() - began, cpu_of_commands() - cpu_before, what, failure)


def _time_routes(run, examples):
    """At night the store changes between any two requests, so an alarm is changed before each of these."""
    files = {"/api/v1/alerts": "alert.json", "/api/v1/lineage": "lineage.csv"}
    change = {"roots": [examples["root"]], "text": "Still looking"}
    with serving(run) as server, httpx.Client(base_url=server.url, timeout=600) as client:
        client.get("/").raise_for_status()
        for method, path, address in _routes():
            body = Template(json.dumps(_BODIES.get(path, {}))).substitute(examples)
            if path in files:
                body = (run.cwd / files[path]).read_text()
            client.post("/api/v1/comment", json=change).raise_for_status()
            began, cpu_before = time.monotonic(), cpu_of(server.process.pid)
            answer = client.request(
                method,
                Template(address).substitute(examples),
                content=body if method in ("POST", "PUT") else None,
                headers={"Content-Type": "application/json"},
            )
            failure = f"{answer.status_code} {answer.text[:200]}" if answer.is_error else ""
            yield Timing(
                time.monotonic() - began, cpu_of(server.process.pid) - cpu_before, f"{method} {address}", failure
            )


def _examples(run, task):
    """What the arguments refer to. `root` is an alarm of the largest incident, and `ended` one of the same night."""
    incident = max(run.json("incidents"), key=lambda each: len(each["alarms"]))
    alarm = next(each for each in incident["alarms"] if each["element_type"] == "Task" and not each["ended"])
    run("ingest", "-", input=lines([finished(task.name, int(time.time()) - DAY, 600, task.project), {}]), code=None)
    run("analyse")
    (element,) = (each for each in run.json("elements") if each["element"] == task.element)
    return {
        "incident": incident["id"],
        "root": alarm["root"],
        "element": task.element,
        "number": element["id"],
        "ended": run.json("history", "--element", "ods.mended", "--limit", 1)[0]["root"],
        "reject": run.json("rejects", "list")[0]["id"],
        "cover": run.json("oncall", "cover", "data", "--by", "oncall1", "--from", "3d", "--until", "1h")["id"],
        "silence": run.json("silence", "add", "--element", "ods.mended", "--for", "1h", "--text", "Work")["id"],
        "ticket": run.json("ticket", "open", alarm["root"], "--title", "Late")["id"],
        "other_ticket": run.json("ticket", "open", alarm["root"], "--title", "Late again")["id"],
        "now": int(time.time()),
    }


@contextmanager
def store_at_night(night, history=None):
    """A store that is some hours into the night, with its dependencies, a rota, and a robot that hears of all."""
    now = int(time.time())
    mended = [alerts.batch(now - 900, "ERROR", "mended", TONIGHT), alerts.batch(now - 60, "FINISH", "mended", TONIGHT)]
    with embedded_store() as run, StandIn() as robot:
        robot.mishap = lambda _: Reply("ok")
        routes = {
            "people": {"oncall1": {}, "oncall2": {}},
            "rotas": {
                "data": {
                    "people": ["oncall1", "oncall2"],
                    "start": "2026-01-05 10:00",
                    "turn": "7d",
                    "fallback": "oncall1",
                }
            },
            "receivers": {"team": {"slack": {"url": robot.url}}},
            "routes": [{"to": "team"}],
        }
        (run.cwd / "routes.yaml").write_text(json.dumps(routes))
        (run.cwd / "lineage.csv").write_text(night.lineage())
        (run.cwd / "alert.json").write_text(json.dumps(alerts.api(now, "OFFLINE", "get_orders")))
        (run.cwd / "run.log").write_text("java.lang.OutOfMemoryError: Java heap space\n")
        run.env["BRIDGE_ROUTES"] = str(run.cwd / "routes.yaml")
        if history:
            shutil.copy(history, run.cwd / "alarms.db")
        run("ingest", "-", input=lines([*night.sent(_MINUTES_INTO_THE_NIGHT, now), *mended]))
        run("lineage", "import", "lineage.csv")
        run("analyse")
        yield run


def _report(name, run, night):
    """Returns what failed."""
    print(f"\n{name}: {len(run.json('active')):,} alarms open", flush=True)
    examples = _examples(run, night.tasks[len(night.tasks) // 2])
    timings = sorted([*_time_commands(run, examples), *_time_routes(run, examples)], reverse=True)
    slow = sum(each.seconds > _TOO_SLOW for each in timings)
    print(f"Of {len(timings)} commands, routes and views, {slow} took over {_TOO_SLOW:g} s. The slowest:")
    for each in timings[: max(slow, _SLOWEST)]:
        print(f"{each.seconds:7.2f} s, {each.cpu_seconds:5.2f} s of CPU  {each.what}", flush=True)
    for each in timings:
        if each.failure:
            print(f"Failed: {each.what}: {each.failure}")
    return [each.what for each in timings if each.failure]


def measure(scale):
    """Returns what failed."""
    for reason, names in NOT_TIMED.items():
        print(f"Not timed, since {reason}: {', '.join(names)}")
    bad_night = Night(1, size=max(round(_TASKS * scale), _SMALL), layers=10)
    tasks = f"A year of {len(bad_night.tasks):,} tasks"
    small = Night(1, size=_SMALL, layers=10)
    with store_at_night(small) as run:
        failed = _report("A small store", run, small)
    year = kept_year(bad_night.tasks)
    with store_at_night(bad_night, year) as run:
        failed += _report(f"{tasks}, and a bad night", run, bad_night)
        run("ingest", "-", input=lines(storm(round(_STORM * scale), int(time.time()))))
        failed += _report(f"{tasks}, a bad night and a storm", run, bad_night)
    return failed
