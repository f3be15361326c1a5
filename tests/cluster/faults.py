"""What is done to the nodes, and which of it a seed does."""

import asyncio
import signal
from collections.abc import Callable
from dataclasses import dataclass

from tests.cluster.cluster import KEYSPACE

# Longer than Kafka's 9 s for a silent broker, and than a worker's session.
_AWAY = (10, 14)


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


async def cut_off(nodes, seconds):
    """Its peers take it for dead and keep hints for it, while it still takes clients' requests."""
    await asyncio.to_thread(nodes[0].nodetool, "disablegossip")
    await asyncio.sleep(seconds)
    await asyncio.to_thread(nodes[0].nodetool, "enablegossip")


async def repair(nodes, _seconds):
    await asyncio.to_thread(nodes[0].nodetool, "repair", "--full", KEYSPACE)


@dataclass
class Fault:
    """It falls on the first of `nodes`."""

    does: Callable
    nodes: list
    after: float
    seconds: float

    @property
    def kind(self):
        return f"{self.does.__name__.replace('_', ' ')} {self.nodes[0].name.partition('-')[0]}"

    def __str__(self):
        return f"{self.does.__name__.replace('_', ' ')} {self.nodes[0].name}"

    async def happen(self):
        await asyncio.sleep(self.after)
        await self.does(self.nodes, self.seconds)


def faults_of(seed, rng, cluster):
    """One each for Cassandra, Kafka and the bridge, which overlap.

    The kinds go round, so that any six seeds in a row from 1, 7, 13... have them all. The rounds slip against each
    other, so that a kind meets others each time. The nodes and the times are random.
    """
    anywhere = [kill, pause, restart]
    rounds = [
        [(does, cluster.cassandras) for does in (*anywhere, lose_quorum, cut_off, repair)],
        [(does, cluster.brokers) for does in (*anywhere, lose_quorum)],
        [(does, nodes) for nodes in (cluster.workers, cluster.servers) for does in anywhere],
    ]
    faults = []
    for slip, kinds in enumerate(rounds):
        lap, place = divmod(seed - 1, len(kinds))
        does, nodes = kinds[(place + slip * lap) % len(kinds)]
        faults.append(Fault(does, rng.sample(nodes, len(nodes)), rng.uniform(2, 6), rng.uniform(*_AWAY)))
    return faults
