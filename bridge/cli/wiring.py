"""From settings to open stores and topics. Nothing else knows which store is in use.

The drivers are imported where they are needed, because a query on SQLite should not wait for them.
"""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.cli.settings import SERVER, Settings
from bridge.core.errors import UsageError
from bridge.engine.engine import Bridge
from bridge.store.base import Store
from bridge.store.fixed_settings import create_store, load_profile
from bridge.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from bridge.stream.topic import Kafka
    from bridge.upkeep.status import Partitions

_SQLITE = "sqlite:///"
_CASSANDRA = re.compile(r"cassandra://(?P<hosts>[^/]+)/(?P<keyspace>[A-Za-z][A-Za-z0-9_]{0,47})/?")


def is_embedded(settings: Settings) -> bool:
    return settings.store.startswith(_SQLITE) and settings.store != _SQLITE


@asynccontextmanager
async def open_store(settings: Settings, replicas: int | None = None) -> AsyncIterator[Store]:
    if is_embedded(settings):
        store: Store = SqliteStore(Path(settings.store.removeprefix(_SQLITE)).expanduser())
    else:
        store = await _connect(settings, replicas)
    try:
        yield store
    finally:
        await store.close()


async def _connect(settings: Settings, replicas: int | None) -> Store:
    from bridge.store.cassandra.session import Access
    from bridge.store.cassandra.store import CassandraStore

    url = _CASSANDRA.fullmatch(settings.store)
    servers = [SERVER.fullmatch(server.strip()) for server in url["hosts"].split(",")] if url else []
    hosts = [(server["v6"] or server["host"], int(server["port"] or 9042)) for server in servers if server]
    # The value is not quoted, since a mistaken one may hold a password.
    if url is None or len(hosts) < len(servers) or any(port >= 2**16 for _, port in hosts):
        raise UsageError("BRIDGE_STORE (--store) must be sqlite:///FILE or cassandra://HOST:PORT/KEYSPACE")
    access = Access(hosts, settings.cassandra_datacenter, *settings.sign_in("cassandra"), settings.tls("cassandra"))
    return await CassandraStore.connect(access, url["keyspace"].lower(), replicas)


@asynccontextmanager
async def open_bridge(settings: Settings, *, create_embedded: bool = False) -> AsyncIterator[Bridge]:
    async with open_store(settings) as store:
        if create_embedded and is_embedded(settings):
            await create_store(store, settings.profile())
        yield Bridge(store, await load_profile(store, settings.profile()))


def kafka_of(settings: Settings, command: str) -> "Kafka":
    from bridge.stream.topic import Kafka

    if settings.kafka is None:
        raise UsageError(f"`{command}` needs Kafka: set BRIDGE_KAFKA=HOST:PORT")
    return Kafka(
        settings.kafka, settings.topic, settings.tls("kafka"), settings.kafka_mechanism, *settings.sign_in("kafka")
    )


def both_servers(settings: Settings, command: str) -> "Kafka":
    if is_embedded(settings) or settings.kafka is None:
        raise UsageError(
            f"`{command}` needs Kafka and Cassandra: set BRIDGE_KAFKA=HOST:PORT and"
            " BRIDGE_STORE=cassandra://HOST:PORT/KEYSPACE. With no servers, use `ingest`."
        )
    return kafka_of(settings, command)


def group_of(settings: Settings, bridge: Bridge) -> str:
    """Holds the store's id, so that a new store reads the topic from its start and two stores share no offsets."""
    return settings.group or f"alarm-bridge-{bridge.profile.id}"


def partitions_of(settings: Settings, bridge: Bridge) -> "Partitions | None":
    if settings.kafka is None or is_embedded(settings):
        return None
    from bridge.stream.backlog import read_lag

    return partial(read_lag, kafka_of(settings, "status"), group_of(settings, bridge))
