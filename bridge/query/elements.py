"""Which elements are there, and what did each of their parameters last read?"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from bridge.core.errors import NotFound
from bridge.core.match_fields import Text
from bridge.core.model import Severity
from bridge.core.summary import Summary
from bridge.core.tables import ELEMENT_DATA
from bridge.query.json_forms import Json, JsonForms
from bridge.query.listing import Limit
from bridge.query.names import all_names, ids_named
from bridge.query.reader import Reader
from bridge.store.base import Stored


class ElementsRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: Limit = None


class ValuesRequest(ElementsRequest):
    name: Text


@dataclass
class Element:
    """Under its latest name, and with its worst unmasked severity."""

    id: int
    name: str
    type: str
    severity: Severity
    open: int
    masked: int
    last_seen: int
    scope: str


@dataclass
class Elements:
    """The worst come first."""

    items: list[Element]
    total: int

    def json(self, forms: JsonForms) -> list[Json]:
        return [
            {
                "id": element.id,
                "element": element.name,
                "type": element.type,
                "scope": element.scope or None,
                "severity": element.severity.label,
                "open": element.open,
                "masked": element.masked,
                "last_seen": forms.time(element.last_seen),
            }
            for element in self.items
        ]


@dataclass
class ParameterValue:
    id: int
    parameter: str
    index: str
    value: str


@dataclass
class ParameterValues:
    items: list[ParameterValue]
    total: int

    def json(self, forms: JsonForms) -> list[Json]:
        return [vars(value) for value in self.items]


async def ask_elements(reader: Reader, request: ElementsRequest) -> Elements:
    db = reader.db
    names = [row for row in await all_names(db.store) if not row["service"]]
    latest_names = {row["id"]: row for row in sorted(names, key=lambda row: (row["seen"], row["name"]))}
    trees = defaultdict(list)
    for tree in await reader.trees():
        trees[tree.element_id].append(tree)
    horizon = db.horizon()
    elements = [
        _element(row, trees[number]) for number, row in latest_names.items() if row["seen"] >= horizon or trees[number]
    ]
    elements.sort(key=lambda element: (element.severity, element.name))
    return Elements(elements[: request.limit], total=len(elements))


def _element(name: Stored, trees: list[Summary]) -> Element:
    return Element(
        id=name["id"],
        name=name["name"],
        type=name["type"],
        severity=min((tree.severity for tree in trees if not tree.masked), default=Severity.NORMAL),
        open=len(trees),
        masked=sum(tree.masked for tree in trees),
        last_seen=name["seen"],
        scope=(name["scope"] or "").strip("/"),
    )


async def ask_values(reader: Reader, request: ValuesRequest, parameters: Mapping[int, str]) -> ParameterValues:
    """`parameters` are the mappings' names for the parameter ids."""
    db = reader.db
    numbers = await ids_named(db.store, [request.name], "element")
    if not numbers:
        raise NotFound(f"No element has the whole name {request.name}")
    values = [
        ParameterValue(number, parameters.get(row["p"], str(row["p"])), index=row["i"], value=row["vu"])
        for number in sorted(numbers)
        for row in await db.store.read(ELEMENT_DATA, (db.fixed.agent_id, number))
    ]
    return ParameterValues(values[: request.limit], total=len(values))
