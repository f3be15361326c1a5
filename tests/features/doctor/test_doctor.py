"""`doctor`, on set-ups that are missing, broken and sound."""

import json
import socket

import pytest
from typer.main import get_command

from bridge.features.demo.samples import alerts
from bridge.features.demo.samples.demo import demo_night
from bridge.features.doctor.environment import KNOWN_VARIABLES
from bridge.features.doctor.examination import Examination, write_report
from bridge.features.upkeep.backup.status import BACKUPS, BackupStatus
from bridge.shell.cli.menu import build_menu
from bridge.shell.settings import ServeSettings
from bridge.sources.intake.turned_away import TurnedAwayWatch
from tests.shell.cli.test_help import commands_under
from tests.support.dataphin import SECRET, Dataphin, parameters_of, refusal
from tests.support.program import eventually, lines
from tests.support.serving import TOKENS, serving
from tests.support.stand_in import Reply
from tests.support.stores import NOW, TONIGHT, feed


async def examine(store, *, sends=False, asks_dataphin=False, **settings):
    checkup = await Examination(ServeSettings(store=store, **settings), sends=sends, asks_dataphin=asks_dataphin).run()
    return [f"{each.verdict} {each.area}: {each.text} {each.remedy}" for each in checkup.findings]


def has(findings, start, *parts):
    return any(each.startswith(start) and all(part in each for part in parts) for each in findings)


def test_with_nothing_set_up_it_says_what_to_do_and_makes_nothing(run, tmp_path):
    found = run.json("doctor", code=1)

    wrong = [each for each in found["findings"] if each["verdict"] == "wrong"]
    assert not found["ok"] and [each["area"] for each in wrong] == ["store", "routes"]
    assert all(each["remedy"] for each in wrong)
    assert list(tmp_path.iterdir()) == []


def test_each_broken_file_is_named_in_one_run(run, tmp_path):
    for name in ("alarms.db", "routes.yaml", "tokens", "mapping.yaml"):
        (tmp_path / name).write_text("receivers: [broken\n" * 100)

    shown = run("doctor", "--routes", "routes.yaml", "--tokens-file", "tokens", "--mappings", ".", code=1).stdout

    assert all(part in shown for part in ("Put a backup in its place", "routes.yaml:", "tokens:1", "mapping.yaml:"))
    assert "Wrong: 4." in shown


async def test_it_shows_the_troubles_and_what_was_never_set_up(either, either_url):
    assert has(await examine(either_url), "wrong alerts", "No alert has ever arrived", "message channel")

    await feed(either, [alerts.batch(NOW, "ERROR", "orders", TONIGHT)])
    await BACKUPS.put(either.db.store, BackupStatus("/backups", NOW, error="No space left on device."))
    found = await examine(either_url)

    assert has(found, "ok store") and has(found, "ok alerts") and has(found, "ok shapes")
    assert has(found, "wrong server", "Start `alarm-bridge serve`")
    assert has(found, "wrong backups", "No space left")
    assert has(found, "advice alerts", '"completed" rule: ods')


def test_it_asks_kafka(deployment):
    deployment.run("init")

    found = deployment.run.json("doctor", code=1)["findings"]
    astray = deployment.run.json("doctor", "--topic", "no-such-topic", code=1)["findings"]

    assert [each["verdict"] for each in found + astray if each["area"] == "kafka"] == ["ok", "wrong"]


async def test_it_sends_only_when_asked(bridge, sqlite_url, hooks, tmp_path):
    receivers = {name: {"webhook": {"url": f"{hooks.url}/{name}"}} for name in ("team", "gone")}
    routes = tmp_path / "routes.yaml"
    routes.write_text(json.dumps({"receivers": receivers, "routes": [{"match": {"severity": "major"}, "to": "team"}]}))
    hooks.mishap = lambda request: Reply(status=404) if request.path == "/gone" else None

    found = await examine(sqlite_url, routes=routes)
    assert has(found, "wrong routes", "would go to nobody") and has(found, "wrong receivers", "No notifier")
    assert has(found, "advice routes", "heartbeat") and has(found, "advice alerts", "pulse")
    assert hooks.received == []

    found = await examine(sqlite_url, routes=routes, sends=True)
    assert has(found, "ok receivers", "to team") and has(found, "wrong receivers", "Not sent to gone")
    assert "CST" in str(hooks.received[0])  # The time is in Dataphin's zone, as an incident's is.


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [(Reply(status=502), "wrong"), (Reply({"another": "site"}), "wrong"), (Reply(status=401), "skipped")],
)
async def test_it_tries_the_address_of_the_links_only_when_asked(bridge, sqlite_url, hooks, reply, verdict):
    hooks.mishap = lambda request: reply

    await examine(sqlite_url, url=hooks.url)
    assert hooks.received == []

    assert has(await examine(sqlite_url, url=hooks.url, sends=True), f"{verdict} server", hooks.url, "HTTP")


async def test_it_names_a_proxy_that_is_down(bridge, sqlite_url):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        found = await examine(sqlite_url, url=f"http://127.0.0.1:{not_listening.getsockname()[1]}", sends=True)

    assert has(found, "wrong server", "cannot be reached", "Check the proxy")


async def test_it_says_at_once_why_an_alert_was_turned_away(either, either_url):
    watch = TurnedAwayWatch(either.db, "serve")
    watch.turned_away(401, b'{"message_type": "BATCH_PROCESS_ALARM"}')
    await watch.save()
    assert has(await examine(either_url), "wrong alerts", "the token is wrong")

    watch.took_one()
    await watch.save()
    assert not has(await examine(either_url), "wrong alerts", "the token is wrong")


async def test_missing_ids_are_wrong_only_if_most_alerts_lack_them(bridge, sqlite_url):
    await feed(bridge, [alerts.batch(NOW, "ERROR", "odd", instance_id=None)])
    assert has(await examine(sqlite_url), "wrong shapes", "missing field instance_id", "aliases")

    await feed(bridge, [alerts.batch(NOW, "ERROR", task) for task in ("orders", "stock")])
    assert has(await examine(sqlite_url), "advice shapes", "missing field instance_id")


def test_it_names_slips_in_the_settings(run, tmp_path):
    (tmp_path / "routes.yaml").write_text("{receivers: {team: {webhook: {url: $BRIDGE_HOOK}}}, routes: [to: team]}")
    run.env |= {"BRIDGE_BACKUP": "backups", "BRIDGE_HOOK": "http://127.0.0.1/hook", "BRIDGE_ROUTES": "routes.yaml"}

    shown = run(
        "doctor", "--json", "--store", f"sqlite://{tmp_path}/a.db", "--backups", "routes.yaml/in", code=1
    ).stdout

    assert "Did you mean BRIDGE_BACKUPS?" in shown and "BRIDGE_HOOK" not in shown
    assert f"BRIDGE_STORE=sqlite:///{tmp_path}/a.db" in shown
    assert "cannot write backups" in shown
    assert "such as https://" in run("doctor", "--url", "alarms.example.com", code=2).stderr


def test_it_knows_the_variables_of_every_command():
    options = [option for command in commands_under(get_command(build_menu(""))) for option in command.params]

    assert {"BRIDGE_PORT"} < {option.envvar for option in options if option.envvar} <= KNOWN_VARIABLES


def test_it_names_what_has_changed_since_serve_started_and_sees_it_stop(run, tmp_path, hooks):
    def about_the_server():
        findings = run.json("doctor", code=1)["findings"]
        return [f"{each['verdict']}: {each['text']}" for each in findings if each["area"] == "server"]

    (tmp_path / "routes.yaml").write_text("{receivers: {team: {webhook: {url: $HOOK}}}, routes: [to: team]}")
    run.env |= {"HOOK": f"{hooks.url}/old-secret", "BRIDGE_ROUTES": "routes.yaml"}
    with serving(run, "serve", "--tokens", TOKENS) as server:
        run.env["BRIDGE_TOKENS"] = TOKENS
        (unchanged,) = eventually(lambda: [each for each in about_the_server() if "No `serve`" not in each])
        run.env["HOOK"] = f"{hooks.url}/new-secret"
        changed = about_the_server()
        assert server.stop() == 0

    assert unchanged.startswith("ok: Seen running")
    assert has(changed, "wrong", "other values than this command has, for HOOK.") and "secret" not in str(changed)
    assert about_the_server() == ["wrong: No `serve` or `worker` is running on this store."]


async def test_it_reads_from_dataphin_only_when_asked_and_names_the_project_without_rights(bridge, sqlite_url):
    await feed(bridge, [alerts.batch(NOW, "ERROR", project, project=project) for project in ("ods", "finance")])
    with Dataphin() as dataphin:
        dataphin.knows("ods")
        closed = dataphin.knows("finance", project="finance").project_id
        dataphin.mishap = lambda call: parameters_of(call).get("ProjectId") == closed and refusal("DPN.NoPermission")
        settings = {name.removeprefix("BRIDGE_").lower(): value for name, value in dataphin.settings().items()}

        assert has(await examine(sqlite_url, **settings), "skipped dataphin", "--ask-dataphin")
        assert dataphin.actions == []

        found = await examine(sqlite_url, asks_dataphin=True, **settings)
        assert has(found, "ok dataphin", "runs in ods") and has(found, "wrong dataphin", "runs in finance", "a role")
        assert all(action.startswith(("Get", "List")) for action in dataphin.actions)
        assert SECRET not in str(found)

        found = await examine(sqlite_url, asks_dataphin=True, **settings | {"dataphin_key_secret": "another"})
        assert has(found, "wrong dataphin", "Check the AccessKey") and not has(found, "ok dataphin")


async def test_alerts_that_follow_the_documentation_differ_in_nothing(bridge, sqlite_url):
    await feed(bridge, demo_night(NOW))

    report = await write_report(ServeSettings(store=sqlite_url))

    assert sum(report.alerts.values()) > 50 and report.differences == []


@pytest.mark.parametrize("mark", ["zqmark", "机密", "90210777"])
def test_the_report_has_each_shape_and_no_name_or_value(run, tmp_path, mark):
    def batch(reason="ERROR", task=mark, **fields):
        return alerts.batch(NOW, reason, task, TONIGHT, mark, **fields)

    named = alerts.baseline_event("TASK_ERROR", mark, mark, TONIGHT, mark) | {"node_instance_id": f"i-{mark}"}
    odd = [
        batch(),
        alerts.baseline(NOW, named),
        batch(f"{mark}_STOPPED", "a"),
        batch(task="b", instance_id=None),
        batch(task="c", notify_time=f"at {mark}"),
        batch(task="d", **{mark: mark, f"node_{mark}": {mark: mark}, f"{mark}_id": [mark]}),
        alerts.envelope(f"{mark}_ALARM", NOW, mark, {mark: mark}) | {"tenant": mark},
        alerts.envelope(f"OWN_{mark}", NOW, mark, {"reason": mark}),
        alerts.envelope("BATCH_PROCESS_ALARM", NOW, mark, mark),
        alerts.envelope("BATCH_PROCESS_ALARM", NOW, mark, {"reason": {mark: mark}}),
        alerts.envelope("BASELINE_ALARM", NOW, mark, {"events": [mark]}),
        {mark: mark},
    ]
    rule = {"element": {"type": "Job", "key": "$key_zqmark"}, "parameter": {"id": 7, "name": "Own"}}
    rule |= {"expire_after": "1d", "reasons": {mark: {"severity": "minor"}}}
    (tmp_path / "own.yaml").write_text(json.dumps({"message_type": f"OWN_{mark}", "alarms": [rule]}))
    run.env["BRIDGE_MAPPINGS"] = "."
    run("ingest", "-", input=lines(odd), code=3)

    done = run("doctor", "--report")

    report = json.loads(done.stdout)
    written = (json.dumps(report, ensure_ascii=False) + done.stderr).lower()
    assert mark not in written and "zqmark" not in written and "stopped" not in written
    shape = "<8 digits>" if mark.isdecimal() else "<text>"
    found = {(each["kind"], each["name"], *each["values"][:2]) for each in report["differences"]}
    assert report["rejects"] == 1
    assert found >= {
        ("unknown type", ""),
        ("unknown reason", f"VDM_BATCH_{shape}_<text>"),
        ("unknown field", shape, shape),
        ("unknown field", f"node_{shape}", "<object>"),
        ("missing field", "instance_id"),
        ("missing field", "<text>_<text>"),
        ("unreadable time", "notify_time", f"<text> {shape}"),
        ("unmatched run", "", "<text>_<19 digits>", f"<text>-{shape}"),
    }
    assert f"unknown field node_{mark}" in run("doctor", code=1).stdout
