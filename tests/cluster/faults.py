"""What is done to the nodes, and which of it a seed does."""

import asyncio
import signal
from dataclasses import dataclass

from bridge.runtime.lease import TERM
from tests.cluster import network
from tests.cluster.cluster import KEYSPACE

# Longer than Kafka's 9 s for a silent broker, and than a worker's session.
_AWAY = (10, 14)
STORM = "storm"
CLOCKS = "clocks a minute apart"


async def kill(nodes, seconds):
    nodes[0].kill()
    await asyncio.sleep(seconds / 2)  # Starting takes the rest, and more.
    await asyncio.to_thread(nodes[0].start)


async def pause(nodes, seconds):
    nodes[0].process.send_signal(signal.SIGSTOP)
    await asyncio.sleep(seconds)
    nodes[0].process.send_signal(signal.SIGCONT)


async def restart(nodes, _seconds):
    nodes[0].process.terminate()
    await asyncio.to_thread(nodes[0].process.wait, 120)
    await asyncio.to_thread(nodes[0].start)


async def lose_quorum(nodes, seconds):
    """One node dies and another hangs, so that requests are both refused and left to time out."""
    await asyncio.gather(kill(nodes, 2 * seconds), pause(nodes[1:], seconds))


async def partition(nodes, seconds):
    """Neither its peers nor any client can reach it."""
    with network.cut(nodes[0], nodes[1:], from_clients=True):
        await asyncio.sleep(seconds)


async def split(nodes, seconds):
    """It is cut off from its peers alone, and so goes on taking requests that it cannot serve."""
    with network.cut(nodes[0], nodes[1:]):
        await asyncio.sleep(seconds)


async def isolate(nodes, _seconds):
    """A process loses the other nodes until its lease has passed on. It can still send messages and take requests."""
    with network.cut(nodes[0], nodes[1:]):
        await asyncio.sleep(TERM + 5)


async def repair(nodes, _seconds):
    await asyncio.to_thread(nodes[0].nodetool, "repair", "--full", KEYSPACE)


# A seed takes one from each row. Of 20 seeds, the kinds that come only twice are restarts.
_ROWS = [
    {
        "kill cassandra": kill,
        "pause cassandra": pause,
        "partition cassandra": partition,
        "lose quorum cassandra": lose_quorum,
        "split cassandra": split,
        "repair cassandra": repair,
        "restart cassandra": restart,
    },
    {
        "kill kafka": kill,
        "split kafka": split,
        "pause kafka": pause,
        "restart kafka": restart,
        "partition kafka": partition,
        "lose quorum kafka": lose_quorum,
    },
    {
        "kill worker": kill,
        "pause server": pause,
        "kill server": kill,
        "restart server": restart,
        "pause worker": pause,
        "isolate notifier": isolate,
        "restart worker": restart,
    },
]
_DOES = {kind: does for row in _ROWS for kind, does in row.items()}
KINDS = [*_DOES, STORM, CLOCKS]


def kinds_of(seed):
    """The kinds go round, so that seeds 1 to 7 have them all, and the rows slip so that a kind meets others each time.

    Clocks differ for three seeds in a row, since each change of them holds messages back for a while.
    """
    kinds = []
    for slip, row in enumerate(_ROWS):
        lap, place = divmod(seed - 1, len(row))
        kinds.append(list(row)[(place + slip * lap) % len(row)])
    if seed % 6 == 0:
        kinds.append(STORM)
    if seed % 10 in (5, 6, 7):
        kinds.append(CLOCKS)
    return kinds


@dataclass
class Fault:
    """It falls on the first of `nodes`."""

    kind: str
    nodes: list
    after: float
    seconds: float

    def __str__(self):
        return f"{self.kind.rpartition(' ')[0]} {self.nodes[0].name}"

    async def happen(self, cluster):
        await asyncio.sleep(self.after)
        if self.kind.endswith("notifier"):
            self.nodes = [await _notifier_of(cluster), *self.nodes]
        await _DOES[self.kind](self.nodes, self.seconds)


async def _notifier_of(cluster):
    """The process that sent the last message."""
    async with asyncio.timeout(120):
        while not (senders := cluster.inbox.senders()):
            await asyncio.sleep(0.2)
    return next(each for each in cluster.processes if each.name == senders[-1])


def faults_of(kinds, rng, cluster):
    """Those of the kinds that fall on nodes. They overlap, and their nodes and times are random."""
    targets = {
        "cassandra": cluster.cassandras,
        "kafka": cluster.brokers,
        "worker": cluster.workers,
        "server": cluster.servers,
        "notifier": cluster.cassandras + cluster.brokers,  # It is put before these when its time comes.
    }
    faults = []
    for kind in (kind for kind in kinds if kind in _DOES):
        nodes = targets[kind.rpartition(" ")[2]]
        faults.append(Fault(kind, rng.sample(nodes, len(nodes)), rng.uniform(2, 6), rng.uniform(*_AWAY)))
    return faults
