"""Makes a command of an operation."""

import gc
import inspect
import signal
import sys
from collections.abc import Sequence
from typing import Annotated, Any, get_args

import orjson
import typer
from pydantic import Field

from bridge.alarms.reading.results import as_json, as_plain
from bridge.alarms.summary import TreeSummary
from bridge.common.errors import BridgeError
from bridge.runtime.watched import WatchedFiles
from bridge.shell.cli.alarms import headline
from bridge.shell.cli.asking import CsvOutput, JsonOutput, Output, Terminal, asking
from bridge.shell.cli.options import FAILED, Command, Option, login_name, validated
from bridge.shell.cli.terminal import console, print_csv, print_json, remark, to_json
from bridge.shell.operation import Asked, Found, Operation
from bridge.shell.settings import ServeSettings, Settings, SyncSettings

_LISTED = 50


class ActionOutput(JsonOutput):
    yes: Annotated[bool, Option(("--yes", "-y"))] = Field(False, description="Do not ask first.")


def command_of(operation: Operation[Asked, Found]) -> Command:
    async def command(settings: Settings, request: Asked, output: JsonOutput) -> int:
        return await run_operation(operation.variant_for(request), settings, request, output)

    signature = inspect.signature(command)
    models = {"settings": operation.settings, "request": operation.request, "output": _output_of(operation)}
    typed = [each.replace(annotation=models[each.name]) for each in signature.parameters.values()]
    command.__signature__ = signature.replace(parameters=typed)  # type: ignore[attr-defined]
    command.__doc__ = operation.function.__doc__
    return command


def _output_of(operation: Operation[Any, Any]) -> type[JsonOutput]:
    if operation.csv:
        return CsvOutput if "all" in operation.request.model_fields else Output
    return ActionOutput if operation.asks_first else JsonOutput


async def run_operation(
    operation: Operation[Asked, Found], settings: Settings, request: Asked, output: JsonOutput
) -> int:
    """Returns the exit code."""
    if isinstance(output, Output) and "limit" in operation.request.model_fields:
        request = request.model_copy(update={"limit": output.limit(vars(request)["limit"])})
    wants_all = operation.wants_all_open(request)
    opening = asking(
        settings,
        output,
        request,
        is_question=operation.is_question,
        create=operation.creates_store(request),
        wants_all=wants_all,
    )
    if wants_all:
        gc.disable()  # Summaries hold no cycles, so the collector would walk them all and free nothing.
    async with opening as terminal:
        context = terminal.context
        context.user = vars(request).get("user") or login_name()
        context.parameter_names = lambda: _parameter_names(settings)
        context.token_names = _token_names
        context.dataphin = settings if isinstance(settings, SyncSettings) else None
        context.must_ask = isinstance(output, ActionOutput) and not output.yes
        if context.must_ask and sys.stdin.isatty() and sys.stderr.isatty():
            context.confirm = _confirm
        if operation.page_size and not vars(request)["limit"]:
            await _print_all_pages(operation, terminal, request)
            return 0
        found = await operation.function(context, request)
        print_result(operation, terminal, found, request)
        if wants_all:
            _leave_to_the_exit(context, found)
    return FAILED if operation.is_refused and operation.is_refused(found) else 0


def _leave_to_the_exit(*things: object) -> None:
    """Python would free thousands of alarms one by one. In a cycle, with the collector off, they are left alone."""
    cycle = [*things]
    cycle.append(cycle)


async def _print_all_pages(operation: Operation[Asked, Any], terminal: Terminal, request: Asked) -> None:
    zone = terminal.times.zone
    request = request.model_copy(update={"limit": operation.page_size})
    is_first = True
    while is_first or vars(request)["cursor"]:
        page = await operation.function(terminal.context, request)
        if terminal.output.json_:
            members = to_json(orjson.Fragment(as_json(operation.result, page, zone)))[1:-1]
            separator = "," if members else ""
            sys.stdout.write(("[" if is_first else separator) + members)
        elif operation.csv and terminal.wants_csv:
            print_csv(operation.csv.columns, as_plain(operation.result, page, zone), headed=is_first)
        else:
            operation.text(terminal, page, request)
        request = request.model_copy(update={"cursor": page.cursor})
        is_first = False
    if terminal.output.json_:
        print("]")


def print_result(operation: Operation[Asked, Found], terminal: Terminal, found: Found, request: Asked) -> None:
    """What was left out, and other remarks, go to standard error in every form."""
    if terminal.output.json_:
        print_json(orjson.Fragment(as_json(operation.result, found, terminal.times.zone)))
    elif operation.csv and terminal.wants_csv:
        columns = operation.csv.columns or list(get_args(operation.result)[0].model_fields)
        print_csv(columns, operation.csv.rows(as_plain(operation.result, found, terminal.times.zone)))
    else:
        operation.text(terminal, found, request)
    for text in operation.remarks(terminal, found, request):
        remark(text, "yellow")


def _parameter_names(settings: Settings) -> dict[int, str]:
    from bridge.sources.mapping.loader import load_mappings

    return load_mappings(settings.mappings).parameter_names()


def _token_names() -> list[str]:
    """Only `serve` needs the tokens, so at a terminal they may be unset, or in a file that this user cannot read."""
    from bridge.shell.web.auth.tokens import holders_of, todays_tokens

    try:
        return holders_of(todays_tokens(validated(ServeSettings, {}), WatchedFiles())())
    except BridgeError:
        return []


def _confirm(question: str, trees: Sequence[TreeSummary]) -> None:
    for tree in trees[:_LISTED]:
        console(stderr=True).print(headline(tree))
    if len(trees) > _LISTED:
        remark(f"and {len(trees) - _LISTED:,} more")
    # asyncio's own handler would only take effect once the question had been answered.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not typer.confirm(question, err=True):
        raise BridgeError("Nothing was done.")
