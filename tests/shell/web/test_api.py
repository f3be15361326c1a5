import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest

from bridge.common.errors import BridgeError, Unavailable
from bridge.features.demo.samples import alerts
from bridge.features.demo.samples.demo import demo_night
from bridge.sources.intake.rejects import list_rejects
from bridge.store import markers, tables
from tests.support.program import eventually, lines
from tests.support.serving import SECRETS, TOKENS, bearer, client_for, serving
from tests.support.stores import NOW, feed, rows
from tests.support.workloads import storm

ALERT = alerts.api(NOW, "OFFLINE", "库存") | {"received_at": None}
FORM = {
    key: json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
    for key, value in ALERT.items()
    if value
}


def declared(kind):
    return {"Content-Type": f"{kind}; charset=GBK"}


async def unavailable(*_, **__):
    raise Unavailable("away")


async def forbidden(*_, **__):
    raise BridgeError("refused the request")


@pytest.mark.parametrize(
    "request_",
    [
        {"json": ALERT},
        {"json": [ALERT, alerts.copy_for(2, ALERT)]},
        {"data": FORM},
        {"files": {key: (None, value) for key, value in FORM.items()}},
        {"content": json.dumps(ALERT), "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": json.dumps(ALERT, ensure_ascii=False).encode("gbk"), "headers": declared("application/json")},
        {"content": urlencode(FORM, encoding="gbk"), "headers": declared("application/x-www-form-urlencoded")},
        {"json": ALERT | {"received_at": NOW + 23 * 3600}},
    ],
    ids=["one", "array", "form", "multipart", "curl -d", "GBK", "a form in GBK", "from tomorrow"],
)
async def test_the_intake_stamps_and_stores_each_form(bridge, request_):
    bridge.db.clock = lambda: NOW
    client = client_for(bridge)
    assert (await client.post("/api/v1/alerts", **request_)).status_code == 200
    (alarm,) = (await client.get("/api/v1/active")).json()
    assert (alarm["element"], alarm["count"], alarm["opened"][:19]) == ("库存", 1, alerts.local(NOW).replace(" ", "T"))
    assert "13600000" not in repr(await rows(bridge, tables.JOURNAL))


async def test_an_unreadable_alert_is_named_and_kept_and_its_neighbours_land(bridge):
    client = client_for(bridge)
    answer = await client.post("/api/v1/alerts", json=[{"receiver_phone": "13600001111"}, ALERT])
    assert answer.status_code == 422
    assert answer.json()["rejected"] == [{"position": 0, "cause": "the message has no message_type"}]
    assert "not JSON" in (await client.post("/api/v1/alerts", content=b"{oops")).json()["detail"]
    assert len(await list_rejects(bridge.db.store)) == 2
    assert "13600001111" not in repr(await rows(bridge, tables.REJECTS))
    assert len((await client.get("/api/v1/active")).json()) == 1


@pytest.mark.parametrize("failure", [unavailable, forbidden])
async def test_the_store_stands_in_for_kafka_and_with_neither_the_answer_is_503(bridge, monkeypatch, failure):
    client = client_for(bridge, publish=failure)
    assert (await client.post("/api/v1/alerts", json=ALERT)).status_code == 200
    assert len(await rows(bridge, tables.ACTIVE_ALARMS)) == 1
    for method in ("write", "read"):
        monkeypatch.setattr(bridge.db.store, method, failure)
    assert (await client.post("/api/v1/alerts", json=alerts.api(NOW, "OFFLINE", "other"))).status_code == 503
    assert (await client.get("/api/v1/active")).status_code == 503
    assert "alarm_bridge_refused_total 1.0" in (await client.get("/metrics")).text


async def test_a_request_that_fails_leaves_the_rejects_of_another_alone(bridge, monkeypatch):
    entered = asyncio.Event()
    released = asyncio.Event()

    async def slow_for_alerts(accepted):
        if accepted:
            entered.set()
            await released.wait()

    client = client_for(bridge, publish=slow_for_alerts)
    waiting = asyncio.create_task(client.post("/api/v1/alerts", json=[ALERT, {}]))
    await entered.wait()
    with monkeypatch.context() as outage:
        outage.setattr(bridge.db.store, "write", unavailable)
        assert (await client.post("/api/v1/alerts", content=b"oops")).status_code == 503
    released.set()
    assert (await waiting).status_code == 422
    assert [reject.cause for reject in await list_rejects(bridge.db.store)] == ["the message has no message_type"]


@pytest.mark.parametrize("listing", ["active", "incidents", "history"])
async def test_pages_join_up(bridge, listing):
    await feed(bridge, demo_night(NOW))
    client = client_for(bridge)
    paged = []
    url = f"/api/v1/{listing}?limit=2"
    while url:
        answer = await client.get(url)
        paged = paged + answer.json()
        url = answer.links.get("next", {}).get("url")
    assert len(paged) > 4 and paged == (await client.get(f"/api/v1/{listing}")).json()
    assert (await client.get(f"/api/v1/{listing}?cursor=WyJ4Il0=")).status_code == 400


async def test_each_role_may_do_only_its_own_work_and_its_name_is_the_user(bridge):
    client = client_for(bridge, TOKENS)

    async def statuses(headers):
        return [
            (await client.post("/api/v1/alerts", json=ALERT, headers=headers)).status_code,
            (await client.get("/api/v1/active", headers=headers)).status_code,
            (
                await client.post("/api/v1/ack", json={"filter": {"type": "api"}, "user": "forged"}, headers=headers)
            ).status_code,
        ]

    assert await statuses({}) == await statuses({"Authorization": "Bearer wrong"}) == [401] * 3
    assert [await statuses(bearer(role)) for role in SECRETS] == [[200, 403, 403], [403, 200, 403], [403, 200, 200]]
    assert (await client.get("/api/v1/active", headers=bearer("read"))).json()[0]["owner"] == "li"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 200),
        ({"Host": "[::1]:8080"}, 200),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.elsewhere.example"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:9999"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
async def test_with_no_tokens_foreign_pages_are_refused(bridge, headers, status):
    assert (await client_for(bridge).post("/api/v1/alerts", json=ALERT, headers=headers)).status_code == status


def test_with_no_tokens_it_will_not_leave_loopback(run, tmp_path):
    assert "--create-tokens" in run("serve", "--host", "0.0.0.0", code=2).stderr
    (tmp_path / "empty").touch()
    assert "none among them" in run("serve", "--tokens-file", "empty", code=2).stderr
    assert "hunter2" not in run("serve", "--tokens", "li:operate:hunter2", code=2).stderr


def test_a_served_store_gives_the_command_lines_json_and_guards_its_limits(run, tmp_path):
    run("ingest", "-", input=lines(demo_night(NOW)))
    with serving(run, "serve", "--tokens-file", "tokens", "--create-tokens") as server:
        assert (tmp_path / "tokens").stat().st_mode & 0o077 == 0
        intake, read, _ = (line.split(":")[2] for line in (tmp_path / "tokens").read_text().split())
        root = run.json("active")[0]["root"]
        for path, words in [
            ("incidents?project=trade", "incidents --project trade"),
            (f"alarms/{root}", f"show {root}"),
            (f"trend/{root}?since=1d", f"trend {root} --since 1d"),
            ("elements?limit=3", "elements --limit 3"),
            ("elements/rt.clickstream", "elements rt.clickstream"),
        ]:
            answer = httpx.get(f"{server.url}/api/v1/{path}", headers={"Authorization": f"Bearer {read}"})
            assert (answer.json(), answer.headers["X-Stale"]) == (run.json(*words.split()), "false")
        httpx.get(f"{server.url}/api/v1/active?token={read}")

        start = f"POST /api/v1/alerts HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {intake}\r\n"
        unending = "Transfer-Encoding: chunked\r\n\r\nfffffff\r\n" + "x" * (2**20 + 1)
        for rest in ("Content-Length: 999999999\r\n\r\n", unending):
            with socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30) as connection:
                connection.sendall((start + rest).encode())
                assert connection.recv(12) == b"HTTP/1.1 413"
        assert server.stop() == 0
        assert read not in server.log and intake not in server.log


def test_schemathesis_finds_no_server_error(run, tmp_path):
    run("ingest", "-", input=lines(demo_night(NOW)))
    with serving(run) as server:
        checks = "not_a_server_error,status_code_conformance,content_type_conformance"
        options = ["--checks", checks, "--max-examples", "30", "--seed", "1", "--phases", "fuzzing"]
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:] + server.log[-3000:]


def test_with_kafka_the_store_is_stale_until_a_worker_brings_the_alert(deployment):
    deployment.run("init")
    with serving(deployment.run) as server:
        assert httpx.post(f"{server.url}/api/v1/alerts", json=ALERT).status_code == 200
        (published,) = (part.oldest.content for part in deployment.backlog() if part.oldest)
        assert b"received_at" in published and b"13600000" not in published
        assert httpx.get(f"{server.url}/api/v1/active").headers["X-Stale"] == "true"
        with deployment.run.running("worker"):
            eventually(lambda: httpx.get(f"{server.url}/api/v1/active").json())


async def test_a_name_that_was_never_seen_is_named_in_a_header(bridge):
    assert (await client_for(bridge).get("/api/v1/active?project=财务")).headers["X-Unknown-Names"] == urlencode(
        {"project": "财务"}
    )


async def test_a_trailing_slash_is_dropped_without_naming_a_scheme_or_a_host(bridge):
    client = client_for(bridge)
    for path, without in [("/report/?by=team", "/report?by=team"), ("/api/v1/alerts/", "/api/v1/alerts")]:
        answer = await client.get(path)
        assert (answer.status_code, answer.headers["Location"]) == (307, without)
    for path in ("/nowhere/", "//elsewhere.invalid/"):
        assert (await client.get(f"http://127.0.0.1:8080{path}")).status_code == 404


async def test_an_action_reaches_an_alarm_whose_marker_was_lost(bridge, monkeypatch):
    async def no_markers(_):
        return {}

    monkeypatch.setattr(markers, "read_shard_markers", no_markers)
    first, second = storm(2, NOW)
    async with client_for(bridge) as client:
        await feed(bridge, [first])
        await client.get("/api/v1/active")
        await feed(bridge, [second])
        assert len((await client.get("/api/v1/active")).json()) == 1

        answer = await client.post("/api/v1/ack", json={"filter": {"owner": ["none"]}})

    assert [each["outcome"] for each in answer.json()] == ["done", "done"]
