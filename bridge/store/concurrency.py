"""Runs store requests side by side."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

Result = TypeVar("Result")


# The driver blocks when it runs out of stream ids, and holds each request in memory until it is answered.
IN_FLIGHT = 128


async def together(work: Iterable[Coroutine[Any, Any, Result]], at_once: int = IN_FLIGHT) -> list[Result]:
    """Runs `at_once` at a time. The first failure cancels the rest, so that nothing goes on writing behind a retry.

    `work` must be lazy: what has not begun by then is never made.
    """
    results: dict[int, Result] = {}
    waiting = enumerate(work)

    async def run(first: tuple[int, Coroutine[Any, Any, Result]]) -> None:
        for number, each in chain([first], waiting):
            results[number] = await each

    if tasks := [asyncio.create_task(run(first)) for first in islice(waiting, at_once)]:
        await run_until(asyncio.FIRST_EXCEPTION, tasks)
    return [results[number] for number in range(len(results))]


async def run_until(condition: str, tasks: Sequence[asyncio.Future[Any]]) -> None:
    """Waits as `asyncio.wait` does, cancels the rest, and raises what ended the wait.

    A `TaskGroup` would not do: it drops a cancellation from outside if one of its tasks fails meanwhile.
    """
    try:
        done, _ = await asyncio.wait(tasks, return_when=condition)
    finally:
        unfinished = [task for task in tasks if task.cancel()]
        await asyncio.gather(*unfinished, return_exceptions=True)
    for task in done:
        task.result()
