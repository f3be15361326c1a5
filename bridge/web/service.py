"""What the routes work with."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request

from bridge.core.errors import BridgeError, NotFound, UsageError
from bridge.core.model import Observation
from bridge.engine.engine import Bridge
from bridge.ingest.intake import Intake
from bridge.mapping.mapper import Timed
from bridge.query.board import Board
from bridge.query.views import Views
from bridge.runtime.retry import Patience
from bridge.upkeep.metrics import Metrics
from bridge.upkeep.status import Partitions
from bridge.web.auth.tokens import Token

Accepted = list[tuple[Timed, list[Observation]]]


@dataclass
class Service:
    """`publish` and `partitions` are there if Kafka is. `local_user` acts when there are no tokens."""

    intake: Intake
    local_user: str
    tokens: list[Token] = field(default_factory=list)
    publish: Callable[[Accepted], Awaitable[None]] | None = None
    partitions: Partitions | None = None
    kafka_rests_until: float = 0
    ready_check: asyncio.Task[list[str]] | None = None

    @property
    def bridge(self) -> Bridge:
        return self.intake.bridge

    @cached_property
    def board(self) -> Board:
        return Board(self.bridge)

    @cached_property
    def patiently(self) -> Patience:
        return Patience(None)

    @cached_property
    def metrics(self) -> Metrics:
        return Metrics(self.intake, self.patiently)

    @cached_property
    def views(self) -> Views:
        return Views(self.bridge.profile.zone)

    async def read_lag(self) -> None:
        if self.partitions:
            self.metrics.set_lag({each["partition"]: each["lag"] for each in await self.partitions()})


def status_of(error: BridgeError) -> int:
    return 400 if isinstance(error, UsageError) else 404 if isinstance(error, NotFound) else 503


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
