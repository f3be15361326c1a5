"""Stores and an export as format 1 wrote them. See tests/released/README.md."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "released/format-1"
WRITTEN = 1_798_675_200


def released(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes()).decode()


def released_alerts():
    return [json.loads(line) for line in released("alerts.jsonl").splitlines()]


def load_sqlite(url, script=None):
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as db:
        db.executescript(script or released("sqlite.sql"))


def load_keyspace(url, cql):
    keyspace = url.rpartition("/")[2]
    cql.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': 1}}")
    session = cql.cluster.connect(keyspace)
    for statement in released("cassandra.cql").split(";\n")[:-1]:
        session.execute(statement, timeout=60)
    session.shutdown()
