"""One SQLite file under two writers, a kill and a full disk."""

import asyncio
import resource
import sqlite3
from contextlib import closing

from tests.support.deployment import shuffled_twice, steady_night
from tests.support.program import eventually, lines
from tests.support.soak import SEED, sized
from tests.support.stores import clean_run, differences, opened, snapshot


def assert_clean(url, sent):
    async def compare():
        async with opened(url) as bridge:
            return differences(await clean_run(sent), await snapshot(bridge))

    assert not asyncio.run(compare())


def test_two_ingests_at_once_of_which_one_is_killed(run, sqlite_url, tmp_path):
    sent = steady_night(sized(6_000, 40_000), SEED)
    arriving = shuffled_twice(sent, SEED)
    for name, part in [("a", arriving[0::2]), ("b", arriving[1::2])]:
        (tmp_path / name).write_text(lines(part))
    with run.running("ingest", "a") as survivor:
        with run.running("ingest", "b"):
            eventually(lambda: sum(path.stat().st_size for path in tmp_path.glob("alarms.db*")) > 3_000_000)
        assert survivor.process.wait(600) == 0, survivor.log
    assert "0 faults" in run("verify").stdout
    run("ingest", "b")
    assert_clean(sqlite_url, sent)


def test_a_disk_that_fills_loses_nothing(run, sqlite_url, tmp_path):
    sent = steady_night(2_000, SEED)
    run("ingest", "-", input=lines(sent[:200]))
    before = run.json("active")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    assert "disk has room" in run("ingest", "-", input=lines(sent), code=1, preexec_fn=limit_file_size).stderr
    with closing(sqlite3.connect(tmp_path / "alarms.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert run.json("active") == before
    assert "0 faults" in run("verify").stdout
    run("ingest", "-", input=lines(sent))
    assert_clean(sqlite_url, sent)
