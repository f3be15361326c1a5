"""All that is known about one tree."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bridge.app.context import Bridge
from bridge.app.correlation import holding, incidents_at
from bridge.app.trees import Chain, read_chain
from bridge.core.incidents import Incident
from bridge.core.model import Kind, Observation
from bridge.core.summary import Summary


@dataclass
class Detail:
    chain: Chain
    alerts: list[Observation]
    incidents: list[Incident]


async def read_detail(
    bridge: Bridge, root: str, incidents: Callable[[int | None], Awaitable[list[Incident]]] | None = None
) -> Detail:
    """A closed tree's incidents are those of its last moment. `incidents` may answer from a cache."""
    chain = await read_chain(bridge, root)
    if (tree := chain.summary) is None:
        return Detail(chain, [], [])
    moment = tree.ended and max(bridge.horizon() + 1, min(tree.ended - 1, bridge.now()))
    found = await (incidents or partial(incidents_at, bridge))(moment)
    return Detail(chain, await _alerts_behind(bridge, tree), holding(root, found))


async def _alerts_behind(bridge: Bridge, tree: Summary) -> list[Observation]:
    journal = bridge.applier.journal
    _, observations = await journal.since((await journal.heads([tree.alarm]))[tree.alarm], (tree.opened, 0, ""))
    return [
        each
        for each in observations
        if (each.kind is Kind.RAISE and tree.opened <= each.time and each.position <= tree.last_raise)
        or (each.kind is Kind.FINISH and each.time == tree.ended)
    ]
