"""What is above and below a task, by the imported dependencies?"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from rich.tree import Tree as Outline

from bridge.alarms.match_fields import Text
from bridge.alarms.model import TASK
from bridge.alarms.reading.filters import Filters
from bridge.alarms.reading.results import Label, Result, Time, read
from bridge.alarms.summary import TreeSummary
from bridge.common.errors import NotFound
from bridge.common.language.translate import Translator
from bridge.features.incidents.correlation.graph import Graph
from bridge.features.incidents.lineage.imports import read_lineage_at
from bridge.features.incidents.lineage.spellings import read_nodes, with_spellings_joined
from bridge.shell.cli.asking import Terminal
from bridge.shell.cli.options import argument
from bridge.shell.cli.terminal import badge, cell, console
from bridge.shell.context import Context
from bridge.shell.operation import Operation, Request
from bridge.shell.view import View

Steps = defaultdict[str, dict[str, list[int]]]
"""For each task, its neighbours on one side, with the days between their business dates."""


class LineageRequest(Request):
    task: Annotated[Text, argument("TASK")] = Field(description="A task or a data source, as the import names it.")
    depth: int = Field(3, ge=1, le=1_000, description="How many steps to go each way.")
    tenant: Text | None = Field(None, description="The label of a tenant that has an import of its own.")


@dataclass
class Relative:
    """A task that is listed once, on its shortest way, which leads through `via`. `worst` is its worst open alarm.

    `days_before` has each gap between its business date and that of `via`. The task that was asked about is its own
    relative if it reads its own earlier runs.
    """

    name: str
    via: str
    depth: int
    worst: TreeSummary | None
    days_before: list[int]
    waits_for_itself: bool

    def note(self, t: Translator) -> str:
        """Says how it depends on earlier runs, if it does."""
        notes = []
        if any(self.days_before):
            notes.append(t("days before: {days}", days=", ".join(map(str, self.days_before))))
        if self.waits_for_itself:
            notes.append(t("waits for its previous run"))
        return " · ".join(notes)


@dataclass
class Side:
    """`relatives` are listed depth first. `beyond` counts those that are further away than was asked."""

    relatives: list[Relative]
    beyond: int


@dataclass
class Surroundings:
    task: str
    imported: int
    upstream: Side
    downstream: Side


class RelativeResult(Result):
    name: str
    via: str
    depth: int
    days_before: list[int]
    waits_for_itself: bool
    severity: Label | None = read("worst.severity")
    root: str | None = read("worst.root")


class LineageResult(Result):
    task: str
    imported: Time
    upstream: list[RelativeResult] = read("upstream.relatives")
    downstream: list[RelativeResult] = read("downstream.relatives")
    further_upstream: int = read("upstream.beyond")
    further_downstream: int = read("downstream.beyond")


async def ask_lineage(context: Context, request: LineageRequest) -> Surroundings:
    """Show what is above and below a task, by the imported dependencies, with the severity of any open alarm."""
    lineage = await read_lineage_at(context.db, tenant=request.tenant or "")
    if lineage is None:
        raise NotFound("No dependencies have been imported. See `alarm-bridge lineage import --help`.")
    graph = await with_spellings_joined(context.db.store, lineage.graph)
    reads: Steps = defaultdict(dict)
    feeds: Steps = defaultdict(dict)
    for (reader, upstream), days in graph.steps().items():
        reads[reader][upstream] = feeds[upstream][reader] = sorted(days)
    task = request.task.casefold()
    if task not in graph.names:
        task = _other_spelling(task, await read_nodes(context.db.store), graph)
    if task not in graph.names:
        raise NotFound("The imported dependencies do not name {task}", task=request.task)
    worst: dict[str, TreeSummary] = {}
    trees = Filters(tenant=[request.tenant] if request.tenant else []).select(await context.reader.open_now())
    named = (tree for tree in trees if not graph.names.isdisjoint(_names_of(tree)))
    for tree in sorted(named, key=lambda tree: (-tree.severity, tree.urgency)):
        worst |= dict.fromkeys(_names_of(tree), tree)
    upstream_side = _side(task, reads, request.depth, worst)
    return Surroundings(task, lineage.imported, upstream_side, _side(task, feeds, request.depth, worst))


def _names_of(tree: TreeSummary) -> list[str]:
    """The names under which the dependencies may have an alarm's element."""
    node = [tree.run.node.casefold()] if tree.run and tree.element_type == TASK else []
    return [tree.element.casefold(), *node]


def _other_spelling(task: str, nodes: list[tuple[str, str]], graph: Graph) -> str:
    others = (name if task == node else node for node, name in nodes if task in (node, name))
    return next((other for other in others if other in graph.names), task)


def _side(task: str, steps: Steps, most: int, worst: Mapping[str, TreeSummary]) -> Side:
    def relative(name: str, via: str, depth: int) -> Relative:
        waits_for_itself = 0 in steps[name].get(name, ())
        return Relative(name, via, depth, worst.get(name), steps[via][name], waits_for_itself)

    depths = {task: 0}
    under = defaultdict(list)
    queue = [task]
    for name in queue:
        for other in steps[name]:
            if other not in depths:
                depths[other] = depths[name] + 1
                under[name].append(relative(other, via=name, depth=depths[other]))
                queue.append(other)
    relatives = []
    stack = under[task][::-1]
    while stack:
        if (each := stack.pop()).depth <= most:
            relatives.append(each)
            stack += under[each.name][::-1]
    itself = [relative(task, via=task, depth=1)] if task in steps[task] else []
    return Side(itself + relatives, beyond=len(depths) - 1 - len(relatives))


def _print(_: Terminal, found: Surroundings, __: LineageRequest) -> None:
    for relation, side in (("depends on", found.upstream), ("feeds", found.downstream)):
        top = Outline(cell(f"{found.task} {relation}{'' if side.relatives else ' nothing'}", "bold"), guide_style="dim")
        nodes = {found.task: top}
        for each in side.relatives:
            label = cell(each.name) + cell(" ") + badge(each.worst.severity) if each.worst else cell(each.name)
            if note := each.note(Translator()):
                label += cell(f" ({note})", "dim")
            nodes.setdefault(each.name, nodes[each.via].add(label))
        if side.beyond:
            top.add(cell(f"and {side.beyond:,} further away: --depth shows them", "dim"))
        console().print(top)


LINEAGE = Operation(
    request=LineageRequest,
    function=ask_lineage,
    result=LineageResult,
    routes=["GET /lineage/{task:path}"],
    wants_all_open=lambda _: True,
    text=_print,
    view=View("/lineage/{task:path}", "Dependencies", template="lineage.html"),
)
