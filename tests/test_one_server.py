"""Follows docs/one-server.md, with a folder in place of the machine's root."""

import re
import shlex
import subprocess

import httpx

from bridge.features.demo.samples import alerts
from tests.support.nginx import nginx
from tests.support.program import COMMAND, Program, eventually
from tests.support.serving import serving
from tests.support.stand_in import Reply
from tests.support.stores import NOW, TONIGHT
from tests.test_docs import ROOT, blocks, shell

PAGE = "one-server.md"
INSTALLED = "/opt/alarm-bridge/bin/alarm-bridge"


def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = tmp_path / "alarm-bridge.service"
    unit.write_text(blocks(PAGE, "systemd")[0].replace(INSTALLED, COMMAND))

    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)

    # A key that is misspelt is only a warning, which names the unit.
    assert done.returncode == 0 and unit.name not in done.stdout + done.stderr, done.stderr


def test_the_chinese_page_has_the_same_commands_and_files():
    english, chinese = ((ROOT / "docs" / page).read_text().split("```")[1::2] for page in (PAGE, "one-server.zh.md"))

    assert [block.replace("language: en", "language: zh") for block in english] == chinese


def test_whoever_follows_the_page_has_nothing_wrong_and_can_restore(tmp_path, hooks):
    def here(text):
        text = re.sub(r"/(var/lib|var/backups|etc)/alarm-bridge", str(tmp_path), text)
        return re.sub(r"https://(oapi.dingtalk.com|monitor.example.com)", hooks.url, text)

    hooks.mishap = lambda request: Reply({"errcode": 0})
    run = Program(tmp_path, **dict(line.split("=", 1) for line in shlex.split(here("".join(blocks(PAGE, "ini"))))))
    (tmp_path / "routes.yaml").write_text(blocks(PAGE, "yaml")[0])
    words = re.search(f"ExecStart={INSTALLED} (.*)", blocks(PAGE, "systemd")[0])[1].split()
    directives = re.search(r"client_max_body_size.*(?=})", blocks(PAGE, "nginx")[0], re.S)[0]

    reload = shlex.split(re.search("ExecReload=(.*)", blocks(PAGE, "systemd")[0])[1])

    with (
        serving(run, *words) as server,
        nginx(tmp_path, directives.replace("http://127.0.0.1:8080", server.url)) as url,
    ):
        subprocess.run(reload, env={"MAINPID": str(server.process.pid)}, check=True)
        run.env["SSL_CERT_FILE"] = str(tmp_path / "proxy.pem")
        del run.env["BRIDGE_URL"]  # The page's address is nobody's, and the proxy's was not known before now.
        secret = re.search("dataphin:intake:(.*)", (tmp_path / "tokens").read_text())[1]
        pulse = alerts.batch(NOW, "FINISH", "pulse", TONIGHT)
        headers = {"Authorization": f"Bearer {secret}"}
        httpx.post(f"{url}/api/v1/alerts", json=pulse, headers=headers, verify=False).raise_for_status()
        (backup,) = eventually(lambda: list(tmp_path.glob("alarms-*.jsonl")), explain=lambda: server.log)
        eventually(lambda: run.json("status", code=None)["notifier"])

        findings = run.json("doctor", "--send", "--url", url)["findings"]
        assert server.stop() == 0
        once_stopped = run("doctor", "--send", "--url", url, "--json", code=1).stdout

    sound = {each["area"] for each in findings if each["verdict"] == "ok"}
    assert sound == {"store", "server", "clock", "alerts", "shapes", "routes", "receivers", "rota", "backups"}
    assert [each["text"] for each in findings if each["verdict"] in ("advice", "skipped")] == [
        f"Messages link to {url}, which no phone can open.",
        "Dataphin's API is not set up.",
    ]
    assert f"{url} leads to the bridge." in [each["text"] for each in findings]
    assert "No `serve` or `worker` is running" in once_stopped and "HTTP 502" in once_stopped
    assert any(request.path == "/robot/send" for request in hooks.received)

    restore = here(blocks(PAGE, "sh")[-1]).replace("systemctl", "echo")
    assert "start" in shell(run, restore, BACKUP=str(backup))
    assert (tmp_path / "alarms.db").exists() and list(tmp_path.glob("before-restore.*/alarms.db"))
    # At a prompt, the shell goes on after a command that fails.
    assert "start" not in shell(run, f"set +e\n{restore}true", BACKUP="mistyped.jsonl")
