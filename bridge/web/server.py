"""Runs the HTTP server, and beside it the clock sweep and the reading of Kafka's lag."""

import asyncio
import signal
import socket
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

from bridge.core.errors import BridgeError, UsageError
from bridge.engine.sweep import SWEEP_EVERY, announce, sweep_unless_worker
from bridge.runtime.logs import log
from bridge.web.app import create_app
from bridge.web.auth.guard import is_loopback
from bridge.web.service import Service

_LAG_EVERY = 30


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise BridgeError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets that it made.
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def check_exposure(host: str, *, has_tokens: bool) -> None:
    if not has_tokens and not is_loopback(host):
        raise UsageError(
            f"Anyone who reaches {host} could read and clear alarms. Give --tokens-file FILE --create-tokens."
        )


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again when it has stopped, before the store and the producer are closed."""
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, setattr, self, "should_exit", True)
        yield


async def serve(service: Service, listener: socket.socket, *beside: Coroutine[Any, Any, None]) -> None:
    """Runs until SIGTERM or SIGINT, or until something `beside` it fails."""
    await announce(service.bridge, "serve")
    await _sweep(service)
    # No access log: it would record a token that someone put in a URL.
    config = uvicorn.Config(
        create_app(service), log_config=None, access_log=False, server_header=False, timeout_graceful_shutdown=10
    )
    log.info("serving", url=url_of(listener), store=service.bridge.store.label)
    jobs = (_Server(config).serve([listener]), _keep_time(service), _watch_lag(service), *beside)
    tasks = [asyncio.create_task(job) for job in jobs]
    done, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in running:
        task.cancel()
    await asyncio.gather(*running, return_exceptions=True)
    for task in done:
        task.result()
    log.info("stopped")


async def _keep_time(service: Service) -> None:
    while True:
        await asyncio.sleep(SWEEP_EVERY)
        await service.patiently(lambda: _sweep(service))


async def _watch_lag(service: Service) -> None:
    """A worker that is down cannot report the lag that it leaves."""
    while True:
        with suppress(BridgeError):
            await service.read_lag()
        await asyncio.sleep(_LAG_EVERY)


async def _sweep(service: Service) -> None:
    # With Kafka, alerts wait there for a worker. Sweeping here would make a store that has none look fresh,
    # and the worker counts their clock skew.
    if service.publish is None:
        await sweep_unless_worker(service.bridge)
        await service.intake.save_status()
    await service.metrics.read_store()
