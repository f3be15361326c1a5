"""Runs the seeds, and prints a line for each and the totals. Exits 1 if anything was wrong."""

import argparse
import asyncio
import logging
import shutil
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import httpx

from tests.cluster import network
from tests.cluster.checks import incidents_to_tell
from tests.cluster.client import Client
from tests.cluster.clocks import faketime_library
from tests.cluster.cluster import KEYSPACE, running_cluster
from tests.cluster.delays import DelayWatch
from tests.cluster.faults import KINDS, kinds_of
from tests.cluster.followed import Stage
from tests.cluster.seed import Seeds
from tests.cluster.upgrade import upgrade_format_1
from tests.support.servers import Cassandra, Kafka, fetch_jars
from tests.support.stores import opened, scratch_bridge

LOGS = Path(__file__).parents[2] / "build/cluster"


def say(text):
    print(text, flush=True)


async def run_seeds(cluster, seeds, chosen):
    async with (
        opened(cluster.store(KEYSPACE)) as bridge,
        scratch_bridge() as scratch,
        httpx.AsyncClient(trust_env=False) as http,
        asyncio.TaskGroup() as tasks,
    ):
        watch = DelayWatch(bridge)
        watching = tasks.create_task(watch.run(scratch.registry))
        client = Client(cluster.servers, http, watch.accepted)
        stage = Stage(cluster, client, seeds[0], tasks)
        runner = Seeds(cluster, bridge, client, watch, stage)
        results = []
        for seed in seeds:
            began = time.monotonic()
            results.append(await runner.run(seed, chosen or kinds_of(seed), is_last=seed == seeds[-1]))
            say_seed(seed, results[-1], time.monotonic() - began)
            if results[-1].is_store_wrong:
                say("The run stops here, since every later seed would find the same.")
                break
        watching.cancel()
        stage.stop()
        say_totals(results, client.ledger, len(await incidents_to_tell(bridge)))
        for line in stage.totals():
            say(line)
    return not any(result.problems for result in results)


def say_seed(seed, result, seconds):
    say(
        f"seed {seed}: {'FAILED' if result.problems else 'ok'}; {', '.join(result.named)};"
        f" {result.rows_wrong} of {result.rows:,} rows wrong; longest delay {result.longest_delay:.1f} s;"
        f" took {seconds:.0f} s"
    )
    for problem in result.problems:
        say(f"  {problem}")


def say_totals(results, ledger, incidents):
    made = Counter(kind for result in results for kind in result.kinds)
    survived = Counter(kind for result in results if not result.problems for kind in result.kinds)
    say(f"Faults survived: {survived.total()} of {made.total()}")
    for kind in sorted(made):
        say(f"  {kind}: {survived[kind]} of {made[kind]}")
    say(
        f"Sent: {len(ledger.alerts):,} alerts, {ledger.done.total():,} actions done and {len(ledger.silences):,}"
        f" silences, with {ledger.sent_again:,} requests sent again. Incidents open at the end: {incidents:,}"
    )
    say(f"Rows wrong: at most {max(result.rows_wrong for result in results)} after a seed, of {results[-1].rows:,}")
    say(f"Longest delay from a 200 to its row: {max(result.longest_delay for result in results):.1f} s")


async def run(asked):
    began = time.monotonic()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    shutil.rmtree(LOGS, ignore_errors=True)
    LOGS.mkdir(parents=True)
    async with running_cluster(LOGS) as cluster:
        say(f"The cluster is up after {time.monotonic() - began:.0f} s. Its logs go to {LOGS}")
        is_right = await run_seeds(cluster, range(asked.seed, asked.seed + asked.seeds), asked.faults)
        cluster.clocks.put_right()
        verified = await asyncio.to_thread(cluster.run, "verify", code=None)
        say(f"verify: {(verified.stdout or verified.stderr).strip()}")
        say(f"Format 1 upgraded, with all {await upgrade_format_1(cluster):,} rows kept")
    say(f"Took {(time.monotonic() - began) / 60:.1f} min")
    return is_right and verified.returncode == 0


def _kinds(text):
    kinds = [each.strip() for each in text.split(",") if each.strip()]
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise argparse.ArgumentTypeError(f"there is no fault '{unknown[0]}'. There are: {', '.join(KINDS)}")
    return kinds


def main():
    """It starts itself again in namespaces of its own, where the nodes then run."""
    parser = argparse.ArgumentParser(prog="make cluster")
    parser.add_argument("seeds", type=int)
    parser.add_argument("seed", type=int)
    parser.add_argument("faults", type=_kinds, nargs="?")
    asked = parser.parse_args()
    if network.is_apart():
        network.set_up()
        logging.disable(logging.ERROR)  # The drivers log each node that goes away.
        return 0 if asyncio.run(run(asked)) else 1
    if lacking := network.what_is_lacking():
        return f"make cluster needs {lacking}"
    if faketime_library() is None:
        return "make cluster needs the package faketime, to set Cassandra's clocks"
    for server in (Cassandra, Kafka):
        fetch_jars(server.artifacts)  # Maven is out of reach from the namespace.
    return network.run_apart([sys.executable, "-m", "tests.cluster", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
