"""Runs the HTTP server, and its background jobs."""

import asyncio
import gc
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn

from bridge.alarms.writing.sweep import SWEEP_EVERY, sweep_unless_worker
from bridge.common.errors import BridgeError, UsageError
from bridge.common.logs import log
from bridge.runtime.health.monitor import LOOK_EVERY
from bridge.runtime.jobs import Job
from bridge.shell.web.app import create_app
from bridge.shell.web.auth.guard import is_loopback
from bridge.shell.web.connections import KEEP_ALIVE, limited_connections
from bridge.shell.web.service import Service
from bridge.sources.intake.downtime import note_listening, note_start

_LAG_EVERY = 30
_SIGN_OUTS_EVERY = 2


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


async def serve(service: Service, listener: socket.socket, *more_jobs: Job) -> None:
    """Runs until SIGTERM or SIGINT."""
    await note_start(service.db)
    if service.publish is None:
        with suppress(BridgeError):  # The job tries again, and reports it.
            # Without this, the first answers would say that the store is stale.
            await sweep_unless_worker(service.intake.engine, service.metrics.census)
    # No access log: it would record a token that someone put in a URL.
    config = uvicorn.Config(
        create_app(service),
        http=limited_connections(),
        timeout_keep_alive=KEEP_ALIVE,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # Or X-Forwarded-For would replace the socket's peer, by which a proxy is trusted.
        timeout_graceful_shutdown=10,
    )
    gc.freeze()  # Or the first collection would keep requests waiting while it walked all that has been loaded.
    log.info("serving", url=url_of(listener), store=service.db.store.label)
    await service.jobs.run([*_jobs(service), *more_jobs], _Server(config).serve([listener]))
    log.info("stopped")


def _jobs(service: Service) -> Iterator[Job]:
    yield from service.health.jobs()
    yield service.intake.turned_away.job()
    yield Job("listening", partial(note_listening, service.db), LOOK_EVERY, runs_at_stop=True)
    yield Job("sign-outs", service.sessions.save, _SIGN_OUTS_EVERY, runs_at_stop=True)
    yield Job("metrics", service.metrics.read_store, SWEEP_EVERY)
    # With Kafka, alerts wait there for a worker. Sweeping here would make a store that has none look fresh,
    # and the worker counts their clock skew. But a worker that is down cannot report the lag that it leaves.
    if service.publish:
        yield Job("lag", service.measure_lag, _LAG_EVERY)
    else:
        yield Job("sweep", partial(sweep_unless_worker, service.intake.engine, service.metrics.census), SWEEP_EVERY)
        yield Job("clock watch", service.intake.clock_watch.save, SWEEP_EVERY, runs_at_stop=True)
