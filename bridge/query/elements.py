"""Elements, and the latest value of each of their parameters."""

from collections import defaultdict

from bridge.core.ids import SHARDS
from bridge.core.model import Severity
from bridge.core.tables import ELEMENT_DATA, NAMES
from bridge.engine.engine import Bridge
from bridge.query.history import ids_named
from bridge.query.summaries import trees_at
from bridge.query.views import View, Views
from bridge.store.concurrency import together


async def list_elements(bridge: Bridge) -> list[View]:
    """Under its latest name and with its worst unmasked severity; the worst first."""
    views, horizon = Views(bridge.profile.zone), bridge.horizon()
    shards = await together(bridge.store.read(NAMES, (shard,)) for shard in range(SHARDS))
    sighted = sorted(
        (row for rows in shards for row in rows if not row["service"]), key=lambda row: (row["seen"], row["name"])
    )
    alarms = defaultdict(list)
    for tree in await trees_at(bridge, None):
        alarms[tree.element_id].append(tree)
    elements = []
    for number, row in {row["id"]: row for row in sighted}.items():
        if row["seen"] >= horizon or alarms[number]:
            worst = min((tree.severity for tree in alarms[number] if not tree.masked), default=Severity.NORMAL)
            counts = {"open": len(alarms[number]), "masked": sum(tree.masked for tree in alarms[number])}
            view = {"id": number, "element": row["name"], "type": row["type"], "severity": worst.label, **counts}
            elements.append((worst, row["name"], view | {"last_seen": views.time(row["seen"])}))
    return [view for *_, view in sorted(elements, key=lambda each: each[:2])]


async def element_values(bridge: Bridge, name: str, parameters: dict[int, str]) -> list[View]:
    return [
        {"id": number, "parameter": parameters.get(row["p"], str(row["p"])), "index": row["i"], "value": row["vu"]}
        for number in sorted(await ids_named(bridge, [name], service=False))
        for row in await bridge.store.read(ELEMENT_DATA, (bridge.profile.agent_id, number))
    ]
