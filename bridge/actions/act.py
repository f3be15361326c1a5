"""What operators do to alarms. An action is an observation like any other, so it survives a backfill and a rebuild."""

from dataclasses import dataclass
from typing import Annotated, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from bridge.core.durations import parse_period
from bridge.core.errors import NotFound, UsageError
from bridge.core.ids import digest
from bridge.core.model import Action, Kind, Observation
from bridge.core.summary import Summary
from bridge.core.text import VALUE_LENGTH
from bridge.core.tree import MAX_AGE, SYSTEM, Tree
from bridge.engine.engine import Bridge
from bridge.query.filters import Filters, Text
from bridge.query.incidents import holding, incidents_at
from bridge.query.summaries import read_chain, trees_at
from bridge.query.views import Views
from bridge.store.concurrency import together

_SEE_ACTIVE = "`alarm-bridge active` lists the open alarms."


class Order(BaseModel):
    """Which alarms to act on: roots, or an incident, or a filter."""

    model_config = ConfigDict(extra="forbid")

    roots: list[Text] = Field([], max_length=1_000)
    incident: Text | None = None
    filter: Filters = Filters()
    user: Text | None = Field(None, description="Who acts. A token's name takes its place.")
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=VALUE_LENGTH)] = ""
    period: str | None = Field(None, description="For `mask`: how long, such as 2h.")
    dry_run: bool = False


@dataclass
class Result:
    root: str
    element: str | None
    outcome: Literal["done", "would be done", "unchanged", "refused"]
    cause: str | None = None


async def act(bridge: Bridge, kind: Kind, order: Order, user: str) -> list[Result]:
    period = _check(kind, order, user)
    results: dict[str, Result] = {}
    planned: dict[str, tuple[Summary, Observation]] = {}
    for tree in await _targets(bridge, order):
        if isinstance(tree, Result):
            results[tree.root] = tree
            continue
        time = max(bridge.now(), tree.last_seen, tree.last_action + 1)
        results[tree.root] = _objection(bridge, kind, tree, user, time) or Result(
            tree.root, tree.element, "would be done"
        )
        if results[tree.root].outcome == "would be done":
            action = Action(user, tree.last_raise, order.text, period)
            planned[tree.alarm] = (
                tree,
                Observation(kind, time, time, digest(orjson.dumps([kind, action])), action=action),
            )
    if not order.dry_run:
        await bridge.applier.apply({alarm: [observation] for alarm, (_, observation) in planned.items()})
        for alarm, head in (await bridge.applier.journal.heads(planned)).items():
            tree, observation = planned[alarm]
            cause = _overtaken(observation, head.state.tree)
            results[tree.root] = Result(tree.root, tree.element, "refused" if cause else "done", cause)
    return list(results.values())


def _check(kind: Kind, order: Order, user: str) -> int | None:
    """Returns the mask's period."""
    if [bool(order.roots), bool(order.incident), order.filter.any_given].count(True) != 1:
        raise UsageError("Say which alarms, in one way: by root, by incident or by filter")
    if user.casefold() in (SYSTEM.casefold(), "none"):
        raise UsageError(f"{user} stands for nobody, and cannot be a user's name")
    if kind is Kind.COMMENT and not order.text:
        raise UsageError("A comment needs text")
    if order.period is None:
        return None
    try:
        period = parse_period(order.period)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if kind is not Kind.MASK or not 0 < period <= MAX_AGE:
        raise UsageError("A mask lasts between 1s and 30d" if kind is Kind.MASK else "Only a mask has a period")
    return period


async def _targets(bridge: Bridge, order: Order) -> list[Summary | Result]:
    if order.roots:
        return await together(_tree_of(bridge, root) for root in dict.fromkeys(order.roots))
    if order.incident is None:
        return [*order.filter.select(await trees_at(bridge, None))]
    incidents = await incidents_at(bridge, None)
    for incident in incidents:
        if incident.id == order.incident:
            return [*incident.alarms]
    if within := holding(order.incident, incidents):
        raise NotFound(
            f"{order.incident} is an effect. Name its incident: {' or '.join(each.id for each in within[:5])}"
        )
    raise NotFound(f"No open incident has the id {order.incident}. `alarm-bridge incidents` lists them.")


async def _tree_of(bridge: Bridge, root: str) -> Summary | Result:
    try:
        chain = await read_chain(bridge, root, limit=1)
    except NotFound as error:
        return Result(root, None, "refused", str(error))
    return chain.summary or Result(root, None, "refused", "It is an information event, not an alarm.")


def _objection(bridge: Bridge, kind: Kind, tree: Summary, user: str, time: int) -> Result | None:
    if tree.ending or tree.ends <= time:
        ended = Views(bridge.profile.zone).time(tree.ends)
        return Result(tree.root, tree.element, "refused", f"It ended at {ended}. {_SEE_ACTIVE}")
    if kind is Kind.ACK and tree.owner not in (None, user):
        return Result(tree.root, tree.element, "refused", f"{tree.owner} owns it; release it first.")
    idle = {
        Kind.ACK: tree.owner and "You own it already.",
        Kind.RELEASE: not tree.owner and "Nobody owns it.",
        Kind.UNMASK: not tree.masked and "It is not masked.",
    }
    return Result(tree.root, tree.element, "unchanged", cause) if (cause := idle.get(kind)) else None


def _overtaken(observation: Observation, tree: Tree | None) -> str | None:
    """Why an action came to nothing, if another writer got in between our read and our write."""
    action = observation.action
    assert action
    if tree is None or action.saw < tree.root.position:
        return None if observation.kind is Kind.CLEAR else f"It has just ended. {_SEE_ACTIVE}"
    if observation.kind is Kind.ACK and tree.owner != action.user:
        return f"{tree.owner} has just taken it."
    return None
