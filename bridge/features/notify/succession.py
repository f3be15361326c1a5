"""Each version of the routes has a notifier of its own. This replaces one with the next, and keeps the lease."""

import asyncio
from collections.abc import Callable

from bridge.alarms.reading.board import Board
from bridge.features.notify.notifier import PASS_EVERY, Notifier
from bridge.features.notify.routes import Routes
from bridge.features.notify.watch import HEARTBEAT, Watch
from bridge.runtime.health.monitor import LOOK_EVERY, HealthMonitor
from bridge.runtime.jobs import Job


class Succession:
    """`todays_routes` gives None until the file has been good once, and the lease is then left to other processes."""

    def __init__(
        self, board: Board, todays_routes: Callable[[], Routes | None], console: str | None, health: HealthMonitor
    ) -> None:
        self._board = board
        self._todays_routes = todays_routes
        self._console = console
        self._health = health
        self._routes: Routes | None = None
        self.notifier: Notifier | None = None
        self._watch: Watch | None = None
        self._between_passes = asyncio.Lock()
        self._replace_notifier(todays_routes())

    def jobs(self) -> list[Job]:
        return [
            Job("notify", self._take_turn, PASS_EVERY, single=True, is_wanted=self._has_routes, close=self._close),
            Job("routes", self.follow_routes, PASS_EVERY),
            Job("covers", self._read_covers, LOOK_EVERY),
            Job("trouble watch", self._tell_if_mute, LOOK_EVERY),
            Job(HEARTBEAT, self._beat, LOOK_EVERY),
        ]

    async def follow_routes(self) -> None:
        if self._todays_routes() is self._routes:
            return
        async with self._between_passes:
            routes = self._todays_routes()
            if self.notifier and routes:
                await self.notifier.make_way_for(routes)
            self._replace_notifier(routes)

    def _replace_notifier(self, routes: Routes | None) -> None:
        if routes is None:
            return
        notifier = Notifier(self._board, routes, self._console, self._health)
        if self.notifier:
            notifier.take_over(self.notifier)
        if self._watch:
            self._watch.follow(routes, notifier)
        else:
            self._watch = Watch(self._board.db, routes, notifier)
        self._routes = routes
        self.notifier = notifier

    async def _has_routes(self) -> bool:
        return self.notifier is not None

    async def _take_turn(self) -> None:
        async with self._between_passes:
            if self.notifier:
                await self.notifier.take_turn()

    async def _close(self) -> None:
        if self.notifier:
            await self.notifier.finish_sending()

    async def _read_covers(self) -> None:
        """Every process must know who is on call, to tell them if the store goes away."""
        if self.notifier:
            await self.notifier.read_covers()

    async def _tell_if_mute(self) -> None:
        if self._watch:
            await self._watch.tell_if_mute()

    async def _beat(self) -> None:
        if self._watch:
            await self._watch.beat()
