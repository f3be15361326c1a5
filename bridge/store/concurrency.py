"""Runs store requests side by side."""

import asyncio
from collections.abc import Coroutine, Iterable
from itertools import chain, islice
from typing import Any, TypeVar

Result = TypeVar("Result")


# The driver blocks when it runs out of stream ids, and holds each request in memory until it is answered.
IN_FLIGHT = 128


async def together(work: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Runs IN_FLIGHT at a time. The first failure cancels the rest, so that nothing goes on writing behind a retry.

    `work` must be lazy: what has not begun by then is never made.
    """
    results: dict[int, Result] = {}
    waiting = enumerate(work)

    async def run(first: tuple[int, Coroutine[Any, Any, Result]]) -> None:
        for number, each in chain([first], waiting):
            results[number] = await each

    try:
        async with asyncio.TaskGroup() as group:
            for first in islice(waiting, IN_FLIGHT):
                group.create_task(run(first))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[number] for number in range(len(results))]
