"""Which elements are there, and what did each of their parameters last read?"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

from pydantic import Field
from rich.tree import Tree as Outline

from bridge.alarms.match_fields import Text
from bridge.alarms.model import TASK, Severity
from bridge.alarms.reading.listing import Limit, Listing
from bridge.alarms.reading.names import all_names, ids_named, latest_elements
from bridge.alarms.reading.results import Label, Result, TextOrNull, Time, read
from bridge.alarms.reading.summaries import by_urgency
from bridge.alarms.summary import TreeSummary
from bridge.common.errors import NotFound
from bridge.features.insights.learned import Arrow, TaskTrend, read_task_trends
from bridge.features.insights.listing import ARROWS
from bridge.shell.cli.asking import Terminal, extent_of
from bridge.shell.cli.options import argument
from bridge.shell.cli.terminal import badge, cell, console, print_table
from bridge.shell.context import Context
from bridge.shell.operation import Csv, Operation, Request
from bridge.store.base import Stored
from bridge.store.tables import ELEMENT_DATA

_CHILDREN_SHOWN = 20
_COLUMNS = ("severity", "element", "type", "open", "masked", "last_seen", "trend", "masked_severity")


class ElementsRequest(Request):
    name: Annotated[Text | None, argument("[NAME]")] = Field(
        None, description="An element: show the latest value of each parameter."
    )
    tree: bool = Field(False, description="Each project, with its tasks, jobs and tables.")
    limit: Limit = None


class Standing(NamedTuple):
    severity: Severity
    masked: bool


class _Alarmed:
    """How something stands, by its open `alarms`."""

    alarms: list[TreeSummary]

    @property
    def severity(self) -> Severity:
        return min((tree.severity for tree in self.alarms if not tree.masked), default=Severity.NORMAL)

    @property
    def masked_severity(self) -> Severity | None:
        return min((tree.severity for tree in self.alarms if tree.masked), default=None)

    @property
    def open(self) -> int:
        return len(self.alarms)

    @property
    def masked(self) -> int:
        return sum(tree.masked for tree in self.alarms)

    @property
    def standing(self) -> Standing:
        """What its badge shows. With alarms that are all masked it is not Normal: they are only out of sight."""
        if self.masked_severity and self.masked == self.open:
            return Standing(self.masked_severity, masked=True)
        return Standing(self.severity, masked=False)

    @property
    def urgency(self) -> tuple[Severity, Severity]:
        return self.severity, self.masked_severity or Severity.NORMAL


@dataclass
class Element(_Alarmed):
    """An element under its latest name. `arrow` is the trend of a task's runs."""

    id: int
    name: str
    type: str
    last_seen: int
    scope: str
    own_project: str | None
    alarms: list[TreeSummary] = field(default_factory=list)
    arrow: Arrow | None = None

    @property
    def project(self) -> str | None:
        """A baseline has no project of its own, and counts for the one that holds it up."""
        return self.own_project or next((tree.project for tree in by_urgency(self.alarms) if tree.project), None)

    def in_each_project(self) -> list["Element"]:
        """Two dates of a baseline can be held up by two projects. It is then under both, with the alarms of each."""
        if self.own_project or not self.alarms:
            return [self]
        projects = dict.fromkeys(tree.project for tree in self.alarms)
        return [replace(self, alarms=[tree for tree in self.alarms if tree.project == each]) for each in projects]


@dataclass
class Project(_Alarmed):
    """Its worst element comes first. APIs and others that belong to no project share one with no `name`."""

    name: str | None
    scope: str
    children: list[Element] = field(default_factory=list)
    alarms: list[TreeSummary] = field(default_factory=list)


class ElementResult(Result):
    id: int
    element: str = read("name")
    type: str
    project: str | None
    scope: TextOrNull
    severity: Label
    open: int
    masked: int
    masked_severity: Label | None
    trend: Arrow | None = read("arrow")
    last_seen: Time


class ProjectResult(Result):
    project: str | None = read("name")
    scope: TextOrNull
    severity: Label
    open: int
    masked: int
    masked_severity: Label | None
    children: list[ElementResult]


class ValueResult(Result):
    id: int
    parameter: str
    index: str
    value: str


async def all_elements(context: Context) -> list[Element]:
    """They are in no order."""
    db = context.db
    names = await all_names(db.store)
    projects = {row["id"]: row["name"] for row in sorted(names, key=lambda row: row["seen"]) if row["service"]}
    trends = await read_task_trends(db.store)
    # A task that has never alerted is known from the runs that the sync saw.
    known = {number: _never_alerted(number, trend) for number, trend in trends.items()}
    known |= {number: _of_name(row, projects) for number, row in latest_elements(names).items()}
    # Only an element with no project of its own goes by the order of its alarms, which takes their hints.
    in_projects = {number for number, element in known.items() if element.own_project}
    unranked = [tree for tree in await context.reader.open_now() if tree.element_id in in_projects]
    for tree in unranked + await context.reader.trees_where(lambda tree: tree.element_id not in in_projects):
        if element := known.get(tree.element_id):
            element.alarms.append(tree)
    for number, trend in trends.items():
        known[number].arrow = trend.arrow
    horizon = db.horizon()
    return [element for element in known.values() if element.last_seen >= horizon or element.open]


def _worst_first(elements: Iterable[Element]) -> list[Element]:
    return sorted(elements, key=lambda element: (element.urgency, element.name))


def _of_name(name: Stored, projects: Mapping[int, str]) -> Element:
    scope = (name["scope"] or "").rstrip("/")
    return Element(name["id"], name["name"], name["type"], name["seen"], scope, projects.get(name["parent"]))


def _never_alerted(number: int, trend: TaskTrend) -> Element:
    return Element(number, trend.name, TASK, trend.last_run, trend.scope.rstrip("/"), trend.name.partition(".")[0])


async def ask_elements(context: Context, request: ElementsRequest) -> Listing[Element]:
    """List the elements with their worst unmasked severity."""
    elements = _worst_first(await all_elements(context))
    return Listing(elements[: request.limit], total=len(elements))


async def ask_projects(context: Context, _: ElementsRequest | None = None) -> list[Project]:
    projects: dict[tuple[str | None, str], Project] = {}
    for element in _worst_first(part for whole in await all_elements(context) for part in whole.in_each_project()):
        key = element.project, element.scope
        project = projects.setdefault(key, Project(*key))
        project.children.append(element)
        project.alarms += element.alarms
    return sorted(projects.values(), key=lambda each: (each.urgency, each.name is None, each.name or ""))


async def ask_values(context: Context, request: ElementsRequest) -> Listing[ValueResult]:
    db = context.db
    numbers = await ids_named(db.store, [request.name or ""], "element")
    if not numbers:
        raise NotFound("No element has the whole name {name}", name=request.name)
    names = context.parameter_names()
    values = [
        ValueResult(id=number, parameter=names.get(row["p"], str(row["p"])), index=row["i"], value=row["vu"])
        for number in sorted(numbers)
        for row in await db.store.read(ELEMENT_DATA, (db.fixed.agent_id, number))
    ]
    return Listing(values[: request.limit], total=len(values))


def _print_elements(terminal: Terminal, found: Listing[Element], _: ElementsRequest) -> None:
    def row(each: Element) -> list[object]:
        name = f"{each.name} {each.scope}".strip()
        last_seen = terminal.times.short(each.last_seen)
        return [badge(*each.standing), name, each.type, each.open, each.masked, _arrow(each), last_seen]

    headings = ["Severity", "Element", "Type", "Open", "Masked", "Trend", terminal.times.heading("Last seen")]
    print_table(headings, map(row, found))


def _arrow(element: Element) -> str:
    return f"{ARROWS[element.arrow]} {element.arrow}" if element.arrow else ""


def _print_projects(terminal: Terminal, projects: list[Project], _: ElementsRequest) -> None:
    most = None if terminal.wants_all else _CHILDREN_SHOWN
    for project in projects:
        name = f" {project.name or '(no project)'} {project.scope}".rstrip()
        counts = f"  {project.open:,} open" + (f", {project.masked:,} masked" if project.masked else "")
        top = Outline(badge(*project.standing) + cell(name, "bold") + cell(counts, "dim"), guide_style="dim")
        for child in project.children[:most]:
            masked = f"{child.masked} masked" if child.masked else ""
            facts = "  ".join(filter(None, [child.type, masked, _arrow(child)]))
            top.add(badge(*child.standing) + cell(f" {child.name}") + cell(f"  {facts}", "dim"))
        if more := len(project.children) - len(project.children[:most]):
            top.add(cell(f"and {more:,} more: --all shows them", "dim"))
        console().print(top)


def _print_values(_: Terminal, values: Listing[ValueResult], __: ElementsRequest) -> None:
    print_table(["Parameter", "Index", "Value"], ([each.parameter, each.index, each.value] for each in values))


_VALUES = Operation(
    request=ElementsRequest,
    function=ask_values,
    result=list[ValueResult],
    text=_print_values,
    remarks=extent_of,
    csv=Csv(["parameter", "index", "value"]),
    reads_open_alarms=False,
)
_PROJECTS = Operation(
    request=ElementsRequest,
    function=ask_projects,
    result=list[ProjectResult],
    text=_print_projects,
    wants_all_open=lambda _: True,
    csv=Csv(["project", *_COLUMNS], lambda projects: (child for each in projects for child in each["children"])),
)
ELEMENTS = Operation(
    request=ElementsRequest,
    function=ask_elements,
    result=list[ElementResult],
    routes=["GET /elements", "GET /elements/{name:path}"],
    text=_print_elements,
    remarks=extent_of,
    csv=Csv(_COLUMNS),
    wants_all_open=lambda _: True,
    variants={"name": _VALUES, "tree": _PROJECTS},
)
