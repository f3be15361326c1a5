"""Starts all the nodes once, and says when they are whole again."""

import asyncio
import json
import time
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial

from aiokafka.admin import AIOKafkaAdminClient
from cassandra import ConsistencyLevel, DriverException
from cassandra.cluster import Cluster as Driver
from cassandra.cluster import NoHostAvailable
from cassandra.connection import DefaultEndPoint
from cassandra.query import SimpleStatement

from bridge.common.errors import Unavailable
from bridge.sources.kafka.topic import Kafka
from tests.cluster import messages, network
from tests.cluster.clocks import Clocks
from tests.cluster.nodes import BridgeProcess, Broker, CassandraNode
from tests.features.rerun.conftest import Rerunning
from tests.support.program import Program
from tests.support.serving import TOKENS
from tests.support.stand_in import StandIn
from tests.support.voice import VoiceService

KEYSPACE = "alarms"
FEED_TOPIC = "alarm-changes"
_WHOLE_WITHIN = 180
_MOST_NIGHTS = 100


class Cluster:
    def __init__(self, folder, hooks, voice, dataphin):
        self.inbox = messages.Inbox(hooks)
        self.voice = voice
        self.dataphin = dataphin
        self.phones = messages.people(_MOST_NIGHTS)
        routes = folder / "routes.yaml"
        routes.write_text(json.dumps(messages.routes(hooks, voice, self.phones)))
        self.cassandras = [CassandraNode(number, folder) for number in (1, 2, 3)]
        self.brokers = [Broker(number, folder) for number in (1, 2, 3)]
        for peers in (self.cassandras, self.brokers):
            for node in peers:
                node.join(peers)
        self.kafka = Kafka(",".join(broker.address for broker in self.brokers), "alerts")
        self.run = Program(
            BRIDGE_STORE=self.store(KEYSPACE),
            BRIDGE_KAFKA=self.kafka.servers,
            BRIDGE_TOPIC=self.kafka.topic,
            BRIDGE_ROUTES=str(routes),
            BRIDGE_TOKENS=TOKENS,
            BRIDGE_SESSION_TIMEOUT="6",  # Shorter than a pause, so that a paused worker loses its partitions.
            BRIDGE_DATAPHIN_RERUN="true",
            BRIDGE_DATAPHIN_CALLS_A_DAY="10000",
            SENDER="command",
            **dataphin.settings(),
        )
        self.workers = [BridgeProcess(f"worker-{n}", self.run, folder, ["worker"], "started") for n in (1, 2)]
        serve = ["serve", "--port", "0"]
        self.servers = [BridgeProcess(f"server-{n}", self.run, folder, serve, "serving") for n in (1, 2)]
        self.processes = self.workers + self.servers
        self.clocks = Clocks(self.cassandras, self.workers, self.servers)

    def store(self, keyspace):
        return f"cassandra://{','.join(node.address for node in self.cassandras)}/{keyspace}"

    def driver(self, **options):
        points = [DefaultEndPoint(node.host, node.port) for node in self.cassandras]
        return Driver(points, schema_metadata_enabled=False, protocol_version=4, **options)

    def make_keyspace(self, keyspace, statements):
        """Through one node, and with one wait at the end: to hear that all agree takes a second for each statement."""
        replication = {"class": "NetworkTopologyStrategy", "datacenter1": len(self.cassandras)}
        with self.driver(max_schema_agreement_wait=0) as driver:
            session = driver.connect(wait_for_all_pools=True)
            execute = partial(session.execute, host=driver.get_control_connection_host(), timeout=60)
            execute(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
            self._wait_for_agreement(driver)
            session.set_keyspace(keyspace)
            for statement in statements:
                execute(statement)
            self._wait_for_agreement(driver)

    def _wait_for_agreement(self, driver):
        if not driver.control_connection.wait_for_schema_agreement(wait_time=_WHOLE_WITHIN):
            raise RuntimeError("The Cassandra nodes do not agree on the schema")

    async def wait_until_whole(self):
        """Or a seed's fault would fall on a cluster that still lacks a node, and be another fault than its name."""
        give_up = time.monotonic() + _WHOLE_WITHIN
        while not (await asyncio.to_thread(self._each_node_reaches_all) and await self._brokers_are_in_sync()):
            if time.monotonic() > give_up:
                raise RuntimeError(f"The cluster is not whole after {_WHOLE_WITHIN} s")
            await asyncio.sleep(1)

    def _each_node_reaches_all(self):
        # This keyspace is there from the start, and has three replicas.
        query = "SELECT status FROM system_distributed.view_build_status LIMIT 1"
        read = SimpleStatement(query, consistency_level=ConsistencyLevel.ALL)
        with suppress(DriverException, NoHostAvailable), self.driver() as driver:
            session = driver.connect(wait_for_all_pools=True)
            hosts = driver.metadata.all_hosts()
            for host in hosts:
                session.execute(read, host=host)
            return len(hosts) == len(self.cassandras)
        return False

    async def _brokers_are_in_sync(self):
        with suppress(Unavailable):
            async with self.kafka.started(AIOKafkaAdminClient) as admin, self.kafka.answering():
                copies = [part["isr"] for topic in await admin.describe_topics(None) for part in topic["partitions"]]
                alive = (await admin.describe_cluster())["brokers"]
                return all(len(each) == len(self.brokers) for each in [alive, *copies])
        return False


async def side_by_side(calls):
    """Waits for all, even if one fails, so that no thread starts a node after the cluster has been cleared away."""
    for result in await asyncio.gather(*map(asyncio.to_thread, calls), return_exceptions=True):
        if isinstance(result, BaseException):
            raise result


@asynccontextmanager
async def running_cluster(folder):
    """Every node's log is left in `folder`."""
    with ExitStack() as stack:
        stand_ins = [stack.enter_context(kind()) for kind in (StandIn, VoiceService, Rerunning)]
        cluster = Cluster(folder, *stand_ins)
        nodes = cluster.cassandras + cluster.brokers
        network.mark_connections(nodes + cluster.processes)
        await side_by_side(partial(stack.enter_context, node) for node in nodes)
        await cluster.wait_until_whole()
        await asyncio.to_thread(cluster.run, "init", "--changes-topic", FEED_TOPIC)
        await side_by_side(node.save_schema for node in cluster.cassandras)
        for node in cluster.processes:
            stack.callback(node.retire)
        await side_by_side(node.start for node in cluster.processes)
        yield cluster
