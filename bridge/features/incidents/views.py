"""The Incidents view."""

from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse
from markupsafe import Markup

from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlation.ownership import ownership_of
from bridge.features.incidents.correlation.timeline import turning_points
from bridge.features.incidents.listing import IncidentsRequest, ask_incidents
from bridge.features.incidents.outline import folded_outline_of, outline_of
from bridge.features.incidents.standing import probably_over, remarks_on, who_has
from bridge.features.incidents.titles import title_of, what_is_wrong
from bridge.shell.view import AT_A_MOMENT, TabGroup
from bridge.shell.web.console.lists import ROWS, ListView, listing_of, paging_of
from bridge.shell.web.console.page import Page, for_templates
from bridge.shell.web.console.routing import query_of, render_filtered, view


class _View(ListView, IncidentsRequest):
    pass


router = APIRouter(include_in_schema=False)
for_templates(title_of=title_of, turning_points=turning_points, who_has=who_has)
for_templates(
    remarks_on=remarks_on, probably_over=probably_over, ownership_of=ownership_of, what_is_wrong=what_is_wrong
)
_INCIDENTS = 50

_MEMBERS = 8

_INCIDENT_ORDERS: dict[str, Callable[[Incident], Any]] = {
    "severity": lambda incident: incident.urgency,
    "time": lambda incident: -max(tree.opened for tree in incident.alarms),
    "size": lambda incident: -len(incident.edges),
}


@view(router, "/", "Incidents", TabGroup.NOW, AT_A_MOMENT)
async def incidents(page: Page) -> Markup:
    query = query_of(page, _View, limit=None, cursor=None)
    if query.incident:
        return await _opened(page, query)
    found = await ask_incidents(page.context, query)
    trees = await page.service.board.trees(found.at)
    if query.since:
        every = await ask_incidents(page.context, query.of_any_severity()) if query.severity else found
        trees = list({tree.root: tree for incident in every.items for tree in incident.alarms}.values())
    listing = listing_of(page, query, query.of_any_severity().select(trees), found.items, _INCIDENT_ORDERS, _INCIDENTS)
    outlines = [folded_outline_of(incident, _MEMBERS, query) for incident in listing["items"]]
    return await render_filtered(page, "incidents.html", query, outlines=outlines, **listing)


@router.get("/incidents")
async def cut_short(request: Request) -> RedirectResponse:
    """Whoever cuts the root off an incident's address is looking for the list."""
    query = request.scope["query_string"].decode("latin-1")
    return RedirectResponse(f"/?{query}" if query else "/")


async def _opened(page: Page, query: _View) -> Markup:
    """One incident with all its alarms. The filters choose among those, and have no say in whether it is found."""
    unfiltered = IncidentsRequest(at=query.at, since=query.since, until=query.until)
    found = [each for each in await ask_incidents(page.context, unfiltered) if each.id == query.incident]
    members = [tree for incident in found for tree in incident.counted]
    listing = listing_of(page, query, query.of_any_severity().select(members), found, _INCIDENT_ORDERS, _INCIDENTS)
    listing |= paging_of(query, len(query.select(members)), ROWS)
    outlines = [outline_of(incident, listing["shown"], query) for incident in found]
    return await render_filtered(page, "incidents.html", query, outlines=outlines, **listing)
