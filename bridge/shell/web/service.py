"""What the routes work with."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from bridge.common.errors import BadFile, BridgeError, NotFound, UsageError
from bridge.runtime.jobs import JobRunner
from bridge.runtime.watched import WatchedFiles
from bridge.shell.context import Context, board_for
from bridge.shell.operation import Asked, Found, Operation
from bridge.shell.process import health_for
from bridge.shell.settings import SyncSettings
from bridge.shell.web.auth.proxy import Proxy
from bridge.shell.web.auth.sessions import Sessions
from bridge.shell.web.auth.tokens import Role, Token, find_token, holders_of
from bridge.sources.intake.intake import Intake
from bridge.sources.intake.parser import Parsed
from bridge.sources.kafka.lag import ReadLag
from bridge.sources.metrics import Metrics

Publish = Callable[[list[Parsed]], Awaitable[None]]


class Service:
    """`publish` and `read_lag` are there if Kafka is. `local_user` acts when there are no tokens."""

    def __init__(
        self,
        intake: Intake,
        local_user: str,
        tokens: Callable[[], list[Token]] = list,
        publish: Publish | None = None,
        read_lag: ReadLag | None = None,
        routes: Path | None = None,
        files: WatchedFiles | None = None,
        proxy: Proxy | None = None,
        dataphin: SyncSettings | None = None,
    ) -> None:
        self.intake = intake
        self.db = db = intake.db
        self.local_user = local_user
        self._tokens = tokens
        self.proxy = proxy
        self.dataphin = dataphin
        self.read_lag = read_lag
        self.routes = routes
        self.files = files or WatchedFiles()
        self.publish = publish
        self.kafka_rests_until = 0.0
        self.ready_check: asyncio.Task[list[str]] | None = None
        self.health = health_for(db)
        self.board = board_for(db)
        self.sessions = Sessions(db, tokens)
        self.jobs = JobRunner(db)
        self.metrics = Metrics(intake, self.jobs, self.health)

    @property
    def tokens(self) -> list[Token]:
        return self._tokens()

    def user(self, token: Token | None, named: str | None = None) -> str:
        return token.name if token else named or self.local_user

    def context(self, token: Token | None, named: str | None = None) -> Context:
        names = self.intake.mapper.mappings.parameter_names
        return Context(
            self.intake.engine,
            self.board,
            self.user(token, named),
            parameter_names=names,
            health=self.health,
            read_lag=self.read_lag,
            routes=self.routes,
            files=self.files,
            token_names=lambda: holders_of(self.tokens),
            dataphin=self.dataphin,
        )

    async def act(self, operation: Operation[Asked, Found], context: Context, request: Asked) -> Found:
        try:
            return await operation.function(replace(context, reader=self.board.for_action()), request)
        finally:
            self.board.expire()

    def note_turned_away(self, status: int, content: bytes, secret: str) -> None:
        """Anyone who can reach the port can cause these, so they are counted and not logged."""
        token = find_token(self.tokens, secret)
        self.intake.turned_away.turned_away(status, content, has_token=token is not None and token.role is Role.INTAKE)

    async def measure_lag(self) -> None:
        if self.read_lag:
            self.metrics.lag = {each.partition: each.lag for each in await self.read_lag()}


def status_of(error: BridgeError) -> int:
    return 400 if isinstance(error, UsageError | BadFile) else 404 if isinstance(error, NotFound) else 503


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Serving = Annotated[Service, Depends(_service)]
