"""Logs: on standard error, readable in a terminal and JSON elsewhere."""

import logging
import sys

import structlog


def set_up_logs() -> None:
    # The libraries log every retry with a traceback. The bridge says once what it is waiting for, and raises the rest.
    for library in ("aiokafka", "cassandra", "faust", "mode", "asyncio"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.dev.ConsoleRenderer(repr_native_str=True)
            if sys.stderr.isatty()
            else structlog.processors.JSONRenderer(),
        ],
        logger_factory=lambda: structlog.PrintLogger(sys.stderr),
    )
