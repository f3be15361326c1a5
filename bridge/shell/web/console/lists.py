"""What the console's lists of alarms and of incidents share: their order, their pages and the time slider."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field

from bridge.alarms.match_fields import Text
from bridge.alarms.reading.listing import ListingRequest
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY, HOUR, MINUTE
from bridge.common.errors import UsageError
from bridge.common.text import shorten
from bridge.shell.web.console.page import Page

ROWS = 200


class ListView(ListingRequest):
    """The console sorts the whole answer, and turns its pages by number."""

    since: Text | None = None
    until: Text | None = None
    sort: str = "severity"
    page: int = Field(1, ge=1)
    incident: Text | None = None

    def of_any_severity(self) -> Self:
        """A severity's chip counts what the other filters take."""
        return self.model_copy(update={"severity": []})


def paging_of(query: ListView, total: int, size: int) -> dict[str, Any]:
    pages = max(1, math.ceil(total / size))
    number = min(query.page, pages)
    return {"total": total, "pages": pages, "number": number, "shown": slice((number - 1) * size, number * size)}


def listing_of(
    page: Page, query: ListView, counted: list[TreeSummary], found: Sequence[Any], orders: dict[str, Any], size: int
) -> dict[str, Any]:
    """What the list views share: a page of `found`, the severity counts among `counted`, and the time slider."""
    if query.sort != "severity":
        if query.sort.removeprefix("-") not in orders:
            raise UsageError("{field} cannot be {value}", field="sort", value=repr(shorten(query.sort, 50)))
        found = sorted(found, key=orders[query.sort.removeprefix("-")], reverse=query.sort.startswith("-"))
    paging = paging_of(query, len(found), size)
    at = page.service.board.moment(query.at)
    now = page.service.db.now() // MINUTE * MINUTE
    return paging | {
        "items": found[paging["shown"]],
        "counts": Counter(tree.severity for tree in counted),
        "at": at,
        "chart_end": now if at is None or at > now - DAY else at // HOUR * HOUR + 12 * HOUR,
        "acting": page.may_act and at is None and not query.since,
    }
