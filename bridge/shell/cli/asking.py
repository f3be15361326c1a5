"""What the commands that ask a question, or act, share."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field

from bridge.alarms.match_fields import AlertMatch, matches_in
from bridge.alarms.reading.listing import Listing
from bridge.alarms.reading.names import unknown_names
from bridge.alarms.writing.census import Census
from bridge.alarms.writing.sweep import catch_up
from bridge.common.errors import BridgeError, UsageError
from bridge.shell import wiring
from bridge.shell.cli.one_scan import OneScanReader
from bridge.shell.cli.terminal import complain, remark
from bridge.shell.cli.times import Times
from bridge.shell.context import Context, context_for, engine_for
from bridge.shell.features import parts
from bridge.shell.settings import Settings
from bridge.store.database import Database
from bridge.store.freshness import read_freshness

_TABLE_ROWS = 100


class JsonOutput(BaseModel):
    json_: bool = Field(False, description="Print one JSON document and nothing else.")


class CsvOutput(JsonOutput):
    csv: bool = Field(False, description="Print CSV that Excel opens.")


class Output(CsvOutput):
    """The options of an answer that is a list, which a table cuts short."""

    all: bool = Field(False, description=f"Leave nothing out of a table, which otherwise has {_TABLE_ROWS} rows.")

    def limit(self, asked: int | None) -> int | None:
        """How many rows to give. Unless a limit was asked for, JSON and CSV hold everything."""
        return asked or (None if self.json_ or self.csv or self.all else _TABLE_ROWS)


@dataclass
class Terminal:
    """An open store, and how the user wants to be answered."""

    context: Context
    output: JsonOutput
    times: Times

    @property
    def wants_csv(self) -> bool:
        return isinstance(self.output, CsvOutput) and self.output.csv

    @property
    def wants_all(self) -> bool:
        return isinstance(self.output, Output) and self.output.all


def extent_of(terminal: Terminal, found: Listing[Any], _: BaseModel) -> Iterator[str]:
    """The `remarks` on a listing that is of the past, or is cut short."""
    if found.at:
        yield f"As it stood at {terminal.times.full(found.at)}."
    if len(found.items) < found.total:
        yield f"These are the worst {len(found.items):,} of {found.total:,}. Use --all, --limit or a filter."


@asynccontextmanager
async def asking(
    settings: Settings,
    output: JsonOutput,
    request: BaseModel | None = None,
    *,
    is_question: bool = True,
    create: bool = False,
    wants_all: bool = False,
) -> AsyncIterator[Terminal]:
    """Every answer to a question ends by saying how fresh the store is. `wants_all` is as for `OneScanReader`."""
    if output.json_ and isinstance(output, CsvOutput) and output.csv:
        raise UsageError("Give --json or --csv, not both")
    async with wiring.open_db(settings, create_embedded=create) as db:
        context = context_for(db, routes=settings.routes)
        reader = OneScanReader(db, parts("annotators"), wants_all=wants_all)
        await _catch_up(db, reader.census)
        # An action goes by the store itself, since a census trusts markers that are outside the promise.
        yield Terminal(replace(context, reader=reader) if is_question else context, output, Times(db.zone))
        sys.stdout.flush()
        await warn_of_unknown_names(db, *matches_in(request))
        if is_question:
            await _tell_freshness(db)


@asynccontextmanager
async def open_as_of_now(settings: Settings) -> AsyncIterator[Database]:
    async with wiring.open_db(settings) as db:
        await _catch_up(db)
        yield db


async def _catch_up(db: Database, census: Census | None = None) -> None:
    """Ends the alarms that are due, since there may be no worker or server to do so."""
    try:
        await catch_up(engine_for(db), census)
    except BridgeError as error:
        remark(f"Alarms that are past their end may be listed as open: {error}", "yellow")


async def warn_of_unknown_names(db: Database, *matches: AlertMatch) -> None:
    for unknown in await unknown_names(db.store, *matches):
        remark(
            f"No {unknown.kind} with the whole name {unknown.name} has ever been seen. Is it spelled right?", "yellow"
        )


async def _tell_freshness(db: Database) -> None:
    fresh = await read_freshness(db.store)
    times = Times(db.zone)
    text = f"{db.store.label}: swept to {times.full(fresh.swept_to)}, newest alert {times.full(fresh.newest_alert)}."
    if fresh.stale(db.now()):
        complain(f"STALE: this may be out of date. Is the worker running? {text}")
    elif fresh.newest_alert is None:
        remark(f"No alert has ever reached {db.store.label}. Is it the right store?", "yellow")
    else:
        remark(text)
