"""The console's lists of alarms and of records, and an alarm's page. An address holds all of a view's filters."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from bridge.alarms.reading.filters import Filters
from bridge.alarms.reading.records import fill_in_wordings
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY
from bridge.common.text import natural_order
from bridge.features.browse import charts, plots
from bridge.features.browse.active import ask_active
from bridge.features.browse.alarm import AlarmRequest, ask_alarm
from bridge.features.browse.history import HistoryRequest, ask_history
from bridge.features.browse.trend import TrendRequest, ask_trend
from bridge.features.incidents.lineage.imports import has_lineage
from bridge.features.incidents.outline import outline_of
from bridge.shell.view import AT_A_MOMENT, OVER_A_SPAN, TabGroup
from bridge.shell.web.console.lists import ROWS, ListView, listing_of
from bridge.shell.web.console.page import Page, for_templates, open_page
from bridge.shell.web.console.routing import query_of, render_filtered, view
from bridge.shell.web.service import Serving

router = APIRouter(include_in_schema=False)
for_templates(STEPS=charts.STEPS)

# The page that shows the chart has just refreshed the board.
_CHART_MAX_AGE = 2

_ALARM_ORDERS: dict[str, Callable[[TreeSummary], Any]] = {
    "severity": lambda tree: tree.urgency,
    "element": lambda tree: tree.element.casefold(),
    "parameter": lambda tree: (tree.parameter, tree.index),
    "value": lambda tree: natural_order(tree.value),
    "time": lambda tree: -tree.changed,
    "root_time": lambda tree: -tree.opened,
    "count": lambda tree: -(tree.count or 0),
    "services": lambda tree: [service.name for service in tree.services],
    "rca": lambda tree: -tree.rca_level,
    "type": lambda tree: tree.change or 0,
    "owner": lambda tree: (tree.owner is None, tree.owner),
}


async def _alarms(page: Page, *, masked: bool) -> Markup:
    query = query_of(page, ListView, masked=None, limit=None, cursor=None, since=None)
    chosen = await ask_active(page.context, query.of_any_severity())
    counted = [tree for tree in chosen if tree.masked == masked]
    found = Filters(severity=query.severity).select(counted)
    return await render_filtered(
        page, "alarms.html", query, masked=masked, **listing_of(page, query, counted, found, _ALARM_ORDERS, ROWS)
    )


async def _records(page: Page, *, events: bool) -> Markup:
    query = query_of(page, HistoryRequest, events=events, limit=ROWS)
    found = await ask_history(page.context, query)
    await fill_in_wordings(page.service.db.store, found.records)
    return await render_filtered(page, "records.html", query, found=found)


_WITH_SEVERITY = (*OVER_A_SPAN, "severity")
view(router, "/active", "Active", TabGroup.NOW, AT_A_MOMENT)(partial(_alarms, masked=False))
view(router, "/masked", "Masked", TabGroup.NOW, AT_A_MOMENT)(partial(_alarms, masked=True))
view(router, "/history", "History", TabGroup.PAST, _WITH_SEVERITY)(partial(_records, events=False))
view(router, "/events", "Information events", TabGroup.PAST, OVER_A_SPAN)(partial(_records, events=True))


@view(router, "/alarms/{root}", "Alarm")
async def alarm(page: Page) -> Markup:
    board = page.service.board
    detail = await ask_alarm(page.context, AlarmRequest(root=page.request.path_params["root"], limit=ROWS))
    root = detail.records[-1].root
    await fill_in_wordings(board.db.store, detail.records)

    async def draw() -> plots.Plot | None:
        return plots.plot(await ask_trend(page.context, TrendRequest(root=root)))

    # A trend can have tens of thousands of points, and changes only with an alert of its own.
    alerts = detail.tree and (detail.tree.last_raise, detail.tree.alerts, detail.tree.ended)
    outlines = [outline_of(each, slice(10), always=[root]) for each in detail.incidents[:5] if each.edges]
    plot = await board.kept(("trend", root, alerts), draw)
    is_known = await has_lineage(board.db, detail.tree.tenant if detail.tree else "")
    return page.render("alarm.html", detail=detail, plot=plot, outlines=outlines, has_lineage=is_known)


@router.get("/chart.svg")
async def chart(request: Request, service: Serving, end: int) -> Response:
    """The day before `end`. It is a picture of its own, so that the list never waits for a day of closed trees."""
    page = await open_page(request, service)
    end = min(max(end, DAY), service.db.now())
    if not page.may_read:
        return Response(status_code=401)
    await service.board.refresh(_CHART_MAX_AGE)
    bands, peak = await service.board.shared(
        ("chart", end), lambda: charts.count_bands(service.board, end - DAY, end), costly=True
    )
    picture = page.render("chart.svg", bands=bands, peak=peak)
    return Response(picture, media_type="image/svg+xml", headers={"Cache-Control": "private, max-age=60"})
