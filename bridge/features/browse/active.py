"""What is broken?"""

from dataclasses import replace

from bridge.alarms.reading.alarm_results import ALARM_COLUMNS, AlarmResult
from bridge.alarms.reading.listing import Listing, ListingRequest, page_of
from bridge.alarms.summary import TreeSummary
from bridge.shell.cli.alarms import print_alarms, say_none_open
from bridge.shell.cli.asking import Terminal, extent_of
from bridge.shell.context import Context
from bridge.shell.operation import Csv, Operation


async def ask_active(context: Context, request: ListingRequest) -> Listing[TreeSummary]:
    """List the open alarms, worst first."""
    if request.limit and not (request.at or request.cursor):
        # One more than the page shows whether there is a next one.
        trees, total = await context.reader.worst(request.limit + 1, request)
        return replace(page_of(trees, request, at=None), total=total)
    at = context.reader.moment(request.at)
    return page_of(request.select(await context.reader.trees(at)), request, at)


def _wants_all(request: ListingRequest) -> bool:
    return bool(request.any_given or request.at or request.cursor or not request.limit)


def _print(terminal: Terminal, found: Listing[TreeSummary], request: ListingRequest) -> None:
    if found.items:
        print_alarms(found.items, terminal.times)
    else:
        say_none_open(request)


ACTIVE = Operation(
    request=ListingRequest,
    function=ask_active,
    result=list[AlarmResult],
    routes=["GET /active"],
    text=_print,
    remarks=extent_of,
    csv=Csv(ALARM_COLUMNS),
    wants_all_open=_wants_all,
)
