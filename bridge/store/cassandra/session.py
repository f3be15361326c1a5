"""cassandra-driver on asyncio, with the defaults that the promise needs."""

import asyncio
import socket
import ssl
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from cassandra import (
    AuthenticationFailed,
    ConsistencyLevel,
    CoordinationFailure,
    OperationTimedOut,
    Timeout,
    Unauthorized,
)
from cassandra import Unavailable as TooFewReplicas
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, DefaultConnection, ExecutionProfile, NoHostAvailable
from cassandra.connection import ConnectionException, DefaultEndPoint
from cassandra.policies import (
    ConstantReconnectionPolicy,
    DCAwareRoundRobinPolicy,
    FallthroughRetryPolicy,
)
from cassandra.protocol import ErrorMessage, SyntaxException
from cassandra.query import dict_factory

from bridge.common.errors import BridgeError, Unavailable, not_answering
from bridge.store.cassandra.packed import PackedBatches
from bridge.store.concurrency import IN_FLIGHT

_SCHEMA_WITHIN = 60
_TRANSIENT = (NoHostAvailable, OperationTimedOut, Timeout, TooFewReplicas, CoordinationFailure, ConnectionException)


class Connection(DefaultConnection):  # type: ignore[misc]
    # The driver's 4 KiB cut a request into many system calls, and its thread queues for the interpreter after each.
    in_buffer_size = out_buffer_size = 256 * 1024
    # While the socket is full the driver would fail requests, and never give their stream ids back. They can queue
    # instead, since IN_FLIGHT bounds them.
    _socket_writable = property(lambda _: True, lambda *_: None)


@dataclass
class Access:
    """How to reach a cluster."""

    hosts: list[tuple[str, int]]
    datacenter: str | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    @property
    def label(self) -> str:
        return ",".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)


class Session:
    def __init__(self, access: Access) -> None:
        self._access = access
        self.contact_points = len(set(access.hosts))
        self._session: Any = None
        self._prepared: dict[str, Any] = {}
        self._preparing = asyncio.Lock()
        self._slots = asyncio.Semaphore(IN_FLIGHT)
        self._loop = asyncio.get_running_loop()
        self._answers: deque[asyncio.Future[None]] = deque()
        self._waking = False

    async def open(self) -> None:
        self._session = await asyncio.to_thread(self._connect)

    def _connect(self) -> Any:
        access = self._access
        profile = ExecutionProfile(
            load_balancing_policy=DCAwareRoundRobinPolicy(access.datacenter or ""),
            retry_policy=FallthroughRetryPolicy(),
            consistency_level=ConsistencyLevel.LOCAL_QUORUM,
            serial_consistency_level=ConsistencyLevel.LOCAL_SERIAL,
            row_factory=dict_factory,
            request_timeout=15,
        )
        cluster = Cluster(
            [DefaultEndPoint(host, port) for host, port in access.hosts],
            port=access.hosts[0][1],
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            reconnection_policy=ConstantReconnectionPolicy(1, max_attempts=None),
            auth_provider=PlainTextAuthProvider(access.username, access.password or "") if access.username else None,
            ssl_context=access.tls,
            protocol_version=4,
            connection_class=Connection,
            # Otherwise a small request waits up to 40 ms for the one before it to be acknowledged.
            sockopts=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            compression=False,
            schema_metadata_enabled=False,
            max_schema_agreement_wait=0,  # `change_schema` waits once, and not after each statement.
        )
        try:
            session = cluster.connect()
        except NoHostAvailable as error:
            cluster.shutdown()
            causes = list(error.errors.values()) if isinstance(error.errors, dict) else []
            if any(isinstance(cause, AuthenticationFailed) for cause in causes):
                raise BridgeError(
                    f"Cassandra at {access.label} refused the user name or password."
                    " Check BRIDGE_CASSANDRA_USER and BRIDGE_CASSANDRA_PASSWORD."
                ) from None
            cause = "; ".join(map(str, causes)) or f"no node is in the data centre {access.datacenter}"
            raise Unavailable(
                f"Cannot reach Cassandra at {access.label}: {cause}. Start it, or check BRIDGE_STORE."
            ) from None
        session.use_client_timestamp = False  # Every write has a stamp of its own.
        session.client_protocol_handler = PackedBatches
        return session

    async def close(self) -> None:
        if self._session:
            await asyncio.to_thread(self._session.cluster.shutdown)

    def local_nodes(self) -> tuple[str, int]:
        """The local data centre and how many nodes it has."""
        hosts = self._session.cluster.metadata.all_hosts()
        datacenter = self._access.datacenter or self._session.cluster.get_control_connection_host().datacenter
        return datacenter, sum(host.datacenter == datacenter for host in hosts)

    async def change_schema(self, statements: list[str]) -> None:
        """Runs the statements through one node, since another may not yet have heard of the type that a table needs."""
        cluster = self._session.cluster
        host = cluster.get_control_connection_host()
        for statement in statements:
            await self.execute(statement, timeout=_SCHEMA_WITHIN, host=host)
        if not await asyncio.to_thread(cluster.control_connection.wait_for_schema_agreement, wait_time=_SCHEMA_WITHIN):
            raise Unavailable(f"The nodes at {self._access.label} do not agree on the tables yet. Run `init` again.")

    async def prepare(self, query: str) -> Any:
        if query not in self._prepared:
            async with self._preparing:
                if query not in self._prepared:
                    try:
                        self._prepared[query] = await asyncio.to_thread(self._session.prepare, query)
                    except Exception as error:
                        raise self._explained(error) from None
        return self._prepared[query]

    async def execute(self, statement: Any, **options: Any) -> Any:
        """One request, and one page of its result."""
        answered = self._loop.create_future()
        async with self._slots:
            request = self._session.execute_async(statement, **options)
            request.add_callbacks(self._on_answer, self._on_answer, (answered,), errback_args=(answered,))
            await answered
        request._timer = None  # It refers back to the request, whose rows would then wait for the garbage collector.
        try:
            return request.result()
        except Exception as error:
            raise self._explained(error) from None

    def _on_answer(self, _: object, answered: asyncio.Future[None]) -> None:
        """Runs on the driver's thread. Waking the loop is a system call, so one wake serves all answers that wait."""
        self._answers.append(answered)
        if not self._waking and not self._loop.is_closed():
            self._waking = True
            self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._waking = False
        while self._answers:
            if not (answered := self._answers.popleft()).cancelled():
                answered.set_result(None)

    def _explained(self, error: Exception) -> Exception:
        if isinstance(error, Unauthorized):
            return BridgeError(f"Cassandra at {self._access.label} refused the request: {error}")
        # The rest of the server's errors say that it is overloaded, starting, or unsure of a conditional write.
        if isinstance(error, _TRANSIENT) or (
            isinstance(error, ErrorMessage) and not isinstance(error, SyntaxException)
        ):
            return not_answering("Cassandra", self._access.label, error)
        return error
