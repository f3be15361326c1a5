"""The command line's queries and actions over HTTP, with the same JSON."""

import base64
from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from bridge.actions.act import Order, act
from bridge.core.correlation.incidents import Incident
from bridge.core.errors import UsageError
from bridge.core.model import ACTIONS, Kind
from bridge.core.summary import Summary
from bridge.query.alarm import read_detail
from bridge.query.filters import Filters, Text
from bridge.query.history import HistoryQuery, history_page
from bridge.query.incidents import touching
from bridge.query.report import ReportQuery, read_report
from bridge.upkeep.status import read_status
from bridge.web.auth.access import needs
from bridge.web.auth.tokens import Role, Token
from bridge.web.service import Service, Serving

Ranked = TypeVar("Ranked", Summary, Incident)

queries = APIRouter(prefix="/api/v1", dependencies=[needs(Role.READ)])
actions = APIRouter(prefix="/api/v1")

Limit = Annotated[int, Field(ge=1, le=10_000, description="The size of a page.")]


class Listing(Filters):
    at: Text | None = Field(None, description="As it stood at a past moment.")
    limit: Limit = 1_000
    cursor: Text | None = Field(None, description="The last page's X-Next-Cursor.")


class HistoryListing(HistoryQuery):
    limit: Limit = 1_000


def _answer(service: Service, document: Any, request: Request | None = None, cursor: str | None = None) -> Response:
    fresh = service.views.freshness(service.board.freshness, service.bridge.now())
    headers = {"X-Stale": str(fresh["stale"]).lower(), "X-Swept-To": fresh["swept_to"] or "never"}
    if request and cursor:
        following = request.url.include_query_params(cursor=cursor)
        headers |= {"X-Next-Cursor": cursor, "Link": f'<{following.path}?{following.query}>; rel="next"'}
    return Response(orjson.dumps(document), headers=headers, media_type="application/json")


def _page(
    service: Service, request: Request, listing: Listing, ranked: Sequence[Ranked], view: Callable[[Ranked], Any]
) -> Response:
    """The cursor is a place in the order, not a count, so an alarm that clears makes no page skip another."""
    try:
        after = tuple(orjson.loads(base64.urlsafe_b64decode(listing.cursor))) if listing.cursor else ()
        start = bisect_right(ranked, after, key=lambda each: each.urgency)
    except (ValueError, TypeError):
        raise UsageError("The cursor is not one that this listing gave") from None
    page, more = ranked[start : start + listing.limit], start + listing.limit < len(ranked)
    cursor = base64.urlsafe_b64encode(orjson.dumps(page[-1].urgency)).decode() if more else None
    return _answer(service, [view(each) for each in page], request, cursor)


@queries.get("/active")
async def active(request: Request, service: Serving, listing: Annotated[Listing, Query()]) -> Response:
    """The open alarms, worst first."""
    await service.board.refresh()
    trees = await service.board.trees(service.bridge.moment(listing.at))
    return _page(service, request, listing, listing.select(trees), service.views.alarm)


@queries.get("/incidents")
async def incidents(request: Request, service: Serving, listing: Annotated[Listing, Query()]) -> Response:
    """The open alarms by probable cause, worst first."""
    await service.board.refresh()
    found = await service.board.incidents(service.bridge.moment(listing.at))
    return _page(service, request, listing, touching(listing, found), service.views.incident)


@queries.get("/history")
async def history(request: Request, service: Serving, listing: Annotated[HistoryListing, Query()]) -> Response:
    """Alarm records or information events, newest first."""
    await service.board.refresh_freshness()
    page = await history_page(service.bridge, listing, listing.limit)
    return _answer(service, [service.views.record(record) for record in page.records], request, page.cursor)


@queries.get("/alarms/{root}")
async def alarm(root: str, service: Serving) -> Response:
    """One alarm: its records, properties and links, the alerts behind it, and its incidents."""
    await service.board.refresh()
    return _answer(service, service.views.detail(await read_detail(service.bridge, root, service.board.incidents)))


@queries.get("/report")
async def report(service: Serving, query: Annotated[ReportQuery, Query()]) -> Response:
    """Counts, and times to acknowledge and repair in seconds."""
    await service.board.refresh_freshness()
    return _answer(service, await read_report(service.bridge, query))


@queries.get("/status")
async def status(service: Serving) -> Response:
    """How fresh the store is, and what needs mending."""
    await service.board.refresh_freshness()
    return _answer(service, await read_status(service.bridge, service.partitions))


def _add_action(kind: Kind) -> None:
    @actions.post(f"/{kind}", name=kind.value, responses={409: {"description": "Refused for at least one alarm"}})
    async def route(order: Order, service: Serving, token: Annotated[Token | None, needs(Role.OPERATE)]) -> Response:
        """Acts on roots, an incident, or the alarms that match a filter now. Answers with an outcome for each."""
        user = token.name if token else order.user or service.local_user
        results = await act(service.bridge, kind, order, user)
        service.board.expire()
        refused = any(result.outcome == "refused" for result in results)
        return Response(orjson.dumps(results), 409 if refused else 200, media_type="application/json")


for _kind in ACTIONS:
    _add_action(_kind)
