"""All that is known about one tree."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from bridge.core.correlation.incidents import Incident
from bridge.core.model import Kind, Observation
from bridge.core.summary import Summary
from bridge.engine.engine import Bridge
from bridge.query.incidents import holding, incidents_at
from bridge.query.summaries import Chain, read_chain


@dataclass
class Latest:
    message: str
    runbook: str
    key_point: str
    properties: dict[str, str]
    links: dict[str, str]


@dataclass
class Detail:
    chain: Chain
    alerts: list[Observation]
    incidents: list[Incident]

    @property
    def latest(self) -> Latest:
        """From the latest alert: a repeat leaves no record, so the newest record's values may be long out of date."""
        if self.alerts and (report := self.alerts[-1].report):
            about = report.about
            return Latest(about.message, about.runbook, about.key_point, dict(about.properties), dict(about.urls))
        record = self.chain.records[-1]
        return Latest(
            record["de"],
            record["ca"],
            record["kp"],
            {name: value for name, value, *_ in record["ap"]},
            dict(record["h"]),
        )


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
