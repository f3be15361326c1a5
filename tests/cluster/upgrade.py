"""Upgrades a keyspace of format 1 that has three replicas."""

import asyncio
import re
import time

from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

from tests.features.upkeep.test_upgrade import assert_whole
from tests.support.program import Program
from tests.support.released import FORMAT_1, as_it_is, dataminer_rows

_KEYSPACE = "format_1"


def _with_a_new_reject(script):
    """The upgrade rightly lets a reject go that was noted over a month ago, as the frozen one may be by now."""
    noted = r'(INSERT INTO rejects .*?"noted": )"[^"]+"'
    script, changed = re.subn(noted, rf"\g<1>{int(time.time()) * 1000}", script)
    assert changed == 1
    return script


def _load(cluster):
    script = _with_a_new_reject(FORMAT_1.text("cassandra.cql"))
    statements = [each.strip() for each in script.split(";\n")[:-1]]
    cluster.make_keyspace(_KEYSPACE, [each for each in statements if each.startswith("CREATE")])
    with cluster.driver() as driver:
        session = driver.connect(_KEYSPACE)
        for insert in (each for each in statements if not each.startswith("CREATE")):
            session.execute(SimpleStatement(insert, consistency_level=ConsistencyLevel.QUORUM), timeout=60)


async def upgrade_format_1(cluster):
    """Gives how many of its rows were kept, and raises unless that is all."""
    url = cluster.store(_KEYSPACE)
    await asyncio.to_thread(_load, cluster)
    async with as_it_is(url) as store:
        before = await dataminer_rows(store)
    said = await asyncio.to_thread(Program(BRIDGE_STORE=url), "init")
    assert "Upgraded" in said.stderr, said.stderr
    await assert_whole(url, before)
    return before.total()
