"""The open incidents as one command finds them: what each code leads to, and what has been told of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from bridge.alarms.reading.reader import Reader
from bridge.alarms.reading.roots import root_at
from bridge.alarms.summary import TreeSummary
from bridge.common.errors import NotFound
from bridge.features.incidents.correlation.incidents import Incident
from bridge.features.incidents.correlator import incidents_of
from bridge.features.incidents.finding import find_incident
from bridge.features.notify.codes.log import CodeLog
from bridge.features.notify.deciding.following import Followed, follow
from bridge.features.notify.routes import Routes, line_of
from bridge.features.notify.storing.thread_log import read_threads
from bridge.features.notify.threads import Thread


@dataclass
class Overview:
    """`threads` are by receiver, with those of the calls to the sender under the name of their line."""

    reader: Reader
    routes: Routes
    going_on: list[Incident]
    threads: dict[str, list[Thread]]

    @classmethod
    async def read(cls, reader: Reader, routes: Routes, sender: str) -> Self:
        store = reader.db.store
        threads = {name: await read_threads(store, name) for name in routes.receivers}
        threads[line_of(sender)] = [each for each in await read_threads(store, line_of(sender)) if not each.unrung]
        return cls(reader, routes, await incidents_of(reader), threads)

    async def after_acting(self) -> Self:
        """An action changes the incidents at once, but not what has been told of them."""
        return replace(self, going_on=await incidents_of(self.reader))

    async def codes_of(self, incidents: Sequence[Incident]) -> list[int]:
        """One that nobody has been told of yet gets its code now."""
        carried = {incident.id: own.thread.code for own in self._followed for incident in own.incidents}
        held = {thread.code for own in self.threads.values() for thread in own if thread.code}
        return await self.reader.part(CodeLog).issue(
            lambda issuing: [issuing.number_for([incident]) for incident in incidents],
            self.going_on,
            {incident: code for incident, code in carried.items() if code},
            held,
        )

    async def behind(self, number: int) -> list[Incident]:
        """The open incidents that a code stands for: several, if its messages speak of one that has fallen apart."""
        code = (await self.reader.part(CodeLog).refresh()).codes.get(number)
        if code is None:
            raise NotFound("No incident has the code {code}. Send status for those that are open.", code=number)
        found = [each for each in self.going_on if each.cause and code.points_at(each.cause)]
        if not found and (root := await root_at(self.reader.db, code.alarm, code.position)):
            found = await self._carrying_on(root)
        if not code.is_over:
            found += [each for own in self._followed if own.thread.code == number for each in own.incidents]
        if not found:
            raise NotFound("#{code} has ended, so nothing was done. Send status for what is open.", code=number)
        return list({incident.id: incident for incident in found}.values())

    def untold(self, incident: Incident) -> list[TreeSummary]:
        """The alarms whose latest setback the people who hear of this incident may not have been told."""
        own = [tree for tree in incident.counted if not tree.masked and tree.root not in incident.held_up]
        in_force = self.routes.in_force(self.reader.db.now(), self.reader.db.zone)
        routed = [tree for tree in own if any(route.to for route in self.routes.taking(tree, in_force))]
        heard = [self.threads[name] for name in self._receivers_to_go_by(incident)]
        return [
            tree
            for tree in routed or own
            if not heard or not all(any(_has_told(thread, tree) for thread in threads) for threads in heard)
        ]

    def _receivers_to_go_by(self, incident: Incident) -> list[str]:
        """The sender reads DingTalk if anything, and does not read what goes to a program."""
        addresses = {tree.alarm for tree in incident.alarms}
        told = [name for name, own in self.threads.items() if any(addresses & each.members.keys() for each in own)]
        groups = {name for name, receiver in self.routes.receivers.items() if receiver.dingtalk}
        programs = {name for name, receiver in self.routes.receivers.items() if receiver.channel.is_program}
        return [name for name in told if name in groups] or [name for name in told if name not in programs] or told

    async def _carrying_on(self, root: str) -> list[Incident]:
        try:
            incident = (await find_incident(self.reader, root)).incident
        except NotFound:
            return []
        return [each for each in self.going_on if each.id == incident.id and not incident.is_history]

    @cached_property
    def _followed(self) -> list[Followed]:
        def is_shown(tree: TreeSummary) -> bool:
            return not (tree.masked or tree.ending)

        return [each for own in self.threads.values() for each in follow(own, self.going_on, is_shown).followed]


def _has_told(thread: Thread, tree: TreeSummary) -> bool:
    """A thread is stored with the facts of its first message before that goes, and may not say yet that it has."""
    if not thread.knows(tree) or tree.setback.known > (thread.sent or thread.began):
        return False
    # An alert that waited in Kafka is dated before a message that knew nothing of it.
    told = thread.told.get(tree.alarm)
    return told is None or told.setback >= tree.setback.known or tree.last_seen <= thread.members[tree.alarm].raised
