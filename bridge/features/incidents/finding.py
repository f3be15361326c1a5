"""Finds the incident that a root leads to, whatever has become of it since the root was handed out."""

from functools import partial
from typing import NamedTuple

from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.roots import find_root
from bridge.alarms.reading.span import Span
from bridge.alarms.summary import TreeSummary
from bridge.common.durations import DAY
from bridge.common.errors import NotFound
from bridge.features.incidents.correlation.incidents import Incident, holding
from bridge.features.incidents.correlator import Correlator, incidents_of


class Found(NamedTuple):
    """`related` are the other open incidents that the root leads to, or in which its alarms have opened anew."""

    incident: Incident
    related: list[Incident]


async def find_incident(reader: Reader, root: str) -> Found:
    """An incident that is going on always comes before one that is over, so that an old link hides nothing."""
    going_on = await incidents_of(reader)
    if headed := [incident for incident in going_on if incident.id == root]:
        return Found(headed[0], related=[])
    tree = (await find_root(reader.db, root)).tree
    if tree is None:
        raise NotFound("It is an information event, not an alarm.")
    if own := holding(tree.root, going_on):
        return Found(own[0], related=own[1:])
    past = await _past_incidents(reader, tree)
    if heirs := _heirs(past, going_on):
        return Found(heirs[0], related=heirs[1:])
    addresses = {member.alarm for incident in past for member in incident.alarms}
    opened_anew = [incident for incident in going_on if any(member.alarm in addresses for member in incident.counted)]
    return Found(past[0], related=opened_anew)


async def _past_incidents(reader: Reader, tree: TreeSummary) -> list[Incident]:
    """The incidents that the tree was in, with what joined them up to a day after its end. There is at least one."""
    found = []
    if tree.ended:
        span = Span(tree.opened, min(tree.ended + DAY, reader.db.now()))
        read = partial(reader.part(Correlator).past_incidents, span, await reader.open_now())
        found = holding(tree.root, await reader.as_of(tree.ended, f"incidents since {tree.opened}", read))
    # A tree that opened a moment ago is in no list yet.
    return found or [Incident(tree.root, tree, edges=[], is_history=bool(tree.ended))]


def _heirs(past: list[Incident], going_on: list[Incident]) -> list[Incident]:
    """The open incidents that carry these on: those with the same cause first, then any that has one of the alarms."""
    ids = {incident.id for incident in past}
    roots = {member.root for incident in past for member in incident.alarms}
    heirs = [each for each in going_on if each.id in ids or any(member.root in roots for member in each.alarms)]
    return sorted(heirs, key=lambda incident: incident.id not in ids)
