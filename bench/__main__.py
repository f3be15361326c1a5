"""Starts the servers, runs each part, and prints medians with their range. Linux only; run nothing else meanwhile."""

import argparse
import gc
import os
import sys
import time
import traceback
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

from bench import (
    alerta,
    analysis,
    bounds,
    causes,
    ceiling,
    change_points,
    chart,
    comparison,
    costs,
    disk,
    earlier,
    everything,
    notifications,
    queries,
    truth,
)
from bench.ours import Ours, late_revisions, publish, raw, records_of, wrong_rows
from bench.trials import Side
from tests.support.deployment import shuffled_twice
from tests.support.servers import Cassandra, Kafka
from tests.support.stores import NOW
from tests.support.workloads import episodes, night, storm

NIGHT = comparison.FULL.night
WARM_UP_NIGHTS = 3


def warm_up(ours, size):
    """A new Cassandra spends a third of its CPU on compiling itself, for some nights. One in service does not."""
    with ours.topic(raw(night(size, NOW, seed=2))) as source:
        for _ in range(WARM_UP_NIGHTS):
            with ours.deployment(source) as deployment:
                print(f"warming up: {ours.drain(deployment, size)}", flush=True)


def rates(ours, options):
    """The contenders take turns within each run, so that a noisy minute is not all one's."""
    for name, shape, size in [("night", night, options.sizes.night), ("storm", storm, options.sizes.storm)]:
        alerts = shape(size, NOW)
        peers = shape(round(size * options.peer_share), NOW)
        groups = truth.by_address(alerts)
        with ours.topic(raw(alerts)) as unkeyed, ours.topic(records_of(alerts) if name == "night" else []) as keyed:
            ways = {"worker": (unkeyed, ours.drain)}
            if name == "night":
                ways["worker through publish"] = (keyed, ours.drain)
                ways["backfill"] = (unkeyed, ours.backfill)
                ways["two workers"] = (unkeyed, partial(ours.drain, workers=2))
            for run in range(options.runs):
                peer = alerta.run(alerta.mapped(peers), len(peers), truth.by_address(peers), options.synced)
                yield f"Alerta, {name}", peer
                for way, (source, work) in ways.items():
                    with ours.deployment(source) as deployment:
                        figures = work(deployment, size)
                        figures["% of Alerta's rate"] = round(100 * figures["alerts/s"] / peer["alerts/s"])
                        if run == 0:  # Reading all the rows back takes longer than writing them.
                            figures["late revisions in 1,000"] = late_revisions(deployment)
                            figures["wrong rows"] = wrong_rows(deployment, groups)
                        yield f"{way}, {name}", figures
                if name == "storm":
                    yield "ceiling, storm", ceiling.write_rows(ours, groups)


def features(ours, options):
    with ours.topic(raw(night(options.sizes.night, NOW))) as source:
        yield from costs.measure(ours, source, options.sizes.night, options.runs)


def live(ours, options):
    for _ in range(options.runs):
        yield "five alerts at a time, night", ours.few_at_a_time(night(5_000, NOW))


def disorder(ours, options):
    alerts = night(3_000, NOW)
    groups = truth.by_address(alerts)
    arriving = shuffled_twice(alerts)
    with ours.deployment() as deployment:
        deployment.send(arriving)
        yield (
            "worker, shuffled and doubled",
            ours.drain(deployment, len(arriving)) | {"wrong rows": wrong_rows(deployment, groups)},
        )
    yield "Alerta, shuffled and doubled", alerta.run(alerta.mapped(arriving), len(arriving), groups, options.synced)


def scale(ours, _):
    """Further nights of the same size and shape, each with alarms of its own. Their tables are not checked."""
    alerts = episodes(NOW)

    def add_nights(deployment, nights):
        for _ in range(nights):
            publish(deployment, raw(sorted(islice(alerts, NIGHT), key=lambda alert: alert["received_at"])))

    with ours.deployment() as deployment:
        for name, nights, before in [("one night", 1, 0), ("nine more", 9, 1), ("a night on top of ten", 1, 10)]:
            add_nights(deployment, nights)
            compacted_before = ours.compacted()
            figures = ours.drain(deployment, nights * NIGHT, after=before * NIGHT)
            compacted = ours.compacted() - compacted_before
            figures["MB compacted in system.paxos"] = compacted.pop("paxos", 0) // 10**6
            figures["MB compacted in other tables"] = compacted.total() // 10**6
            yield f"worker, {name}", figures


PARTS = {
    "rates": rates,
    "features": features,
    "live": live,
    "disorder": disorder,
    "scale": scale,
    "bounds": lambda ours, _: bounds.measure(ours),
    "causes": lambda ours, _: causes.measure(ours),
    "notifications": lambda ours, _: notifications.measure(ours),
    "analysis": lambda ours, _: analysis.measure(ours),
    "change-points": lambda *_: change_points.measure(),
    "queries": lambda ours, _: queries.measure(ours),
    "disk": lambda ours, _: disk.measure(ours),
}
# Each takes ten minutes or more, so they run only when they are named.
LONG_PARTS = {
    "deep-history": lambda ours, _: queries.measure_deep(ours),
    "global-key": lambda ours, _: queries.deepen_global_key(ours.kafka),
}


@contextmanager
def servers(synced):
    """With the settings of docker-compose.yml, but for the syncing if that is turned off."""
    cassandra = Cassandra(
        lasting=True,
        durable=synced,
        heap="2g",
        memtable_allocation_type="offheap_objects",
        paxos_variant="v2",
        native_transport_max_threads=32,
        batch_size_warn_threshold="40KiB",
        unlogged_batch_across_partitions_warn_threshold=100,
    )
    cassandra.keeps_schema = False  # Each turn makes a store, which is in no figure, and no node is restarted.
    flushing = {"log.flush.interval.messages": 1} if synced else {}
    with cassandra, Kafka(lasting=True, **flushing) as kafka:
        yield cassandra, kafka


def spread(values):
    return f"{median(values):,.0f}" + (f" ({min(values):,} to {max(values):,})" if min(values) != max(values) else "")


def read_options():
    names = ["short", "compare", "everything", *PARTS, *LONG_PARTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="|".join(names),
        help="by default all but the first and the last two; short is a smaller compare, of at most ten minutes",
    )
    parser.add_argument(
        "--against", default=earlier.LAST_RELEASE, metavar="COMMIT", help="what to compare with; by default release 0.2"
    )
    parser.add_argument("--runs", type=int, default=3, help="for short, compare, rates, features and live")
    parser.add_argument(
        "--scale", type=float, default=1, help="multiplies the sizes of short, compare, everything, rates, features"
    )
    parser.add_argument(
        "--only", nargs="+", choices=[each.__name__ for each in comparison.TRIALS], help="for short and compare"
    )
    parser.add_argument("--unsynced", dest="synced", action="store_false", help="no server waits for the disk")
    parser.add_argument("--peer-share", type=float, default=0.2, help="give Alerta a workload of this part of the size")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()}")
    if "short" in options.parts and len(options.parts) > 1:
        parser.error("short runs alone")
    if options.runs < 1 or options.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    options.parts = options.parts or ["compare", "everything", *PARTS]
    options.only = options.only or (comparison.SHORT_TRIALS if "short" in options.parts else None)
    options.sizes = (comparison.SHORT if "short" in options.parts else comparison.FULL).scaled(options.scale)
    return options


def run_comparison(options):
    """Returns the names of what failed. Installing the earlier commit, which happens once, is outside the limit."""
    command = earlier.install(options.against)
    os.environ.pop("PYTHONPATH", None)  # It could lead both sides to the same code.
    limit = comparison.time_limit(comparison.SHORT_SECONDS) if "short" in options.parts else nullcontext()
    with limit, servers(options.synced) as (cassandra, kafka):
        then = Side(earlier.short_name(options.against), Ours(cassandra, kafka, command))
        now = Side(earlier.short_name("HEAD"), Ours(cassandra, kafka))
        print(f"Cassandra and Kafka {'wait' if options.synced else 'do not wait'} for the disk, on both sides.")
        return comparison.compare(then, now, options.sizes, options.runs, options.only)


def run_parts(parts, options):
    """Returns the names of what failed."""
    results = defaultdict(list)
    failed = []
    with servers(options.synced) as (cassandra, kafka):
        ours = Ours(cassandra, kafka)
        warm_up(ours, options.sizes.warm_up)
        for part in parts:
            print(f"# {part}, from {time.strftime('%H:%M:%S')}", flush=True)
            try:
                for name, figures in (PARTS | LONG_PARTS)[part](ours, options):
                    results[name].append(figures)
                    print(f"{name}: {figures}", flush=True)
            except Exception:  # An hour's other figures are still worth having.
                traceback.print_exc()
                failed.append(part)
    for name, runs in results.items():
        print(f"\n{name}")
        for key in runs[0]:
            print(f"  {key}: {spread([run[key] for run in runs if key in run])}")
    if "rates" in parts and "rates" not in failed:
        Path(".bench/rates.svg").write_text(chart.draw(results, options.sizes))
        print("\nThe chart is in .bench/rates.svg")
    return failed


def main():
    options = read_options()
    gc.set_threshold(500_000, 100, 100)  # This process holds whole workloads, and some parts are timed inside it.
    if {"rates", "disorder"} & set(options.parts):
        alerta.install()
    failed = []
    if {"short", "compare"} & set(options.parts):
        failed += run_comparison(options)
    if "everything" in options.parts:
        failed += everything.measure(options.scale)
    if parts := [part for part in options.parts if part in PARTS | LONG_PARTS]:
        failed += run_parts(parts, options)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
