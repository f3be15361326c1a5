"""Starts the servers, runs each part, and prints medians with their range. Linux only; run nothing else meanwhile."""

import argparse
import gc
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import median

from bench import alerta, analysis, bounds, causes, ceiling, change_points, chart, costs, notifications, queries, truth
from bench.ours import Ours, publish, records_of, wrong_rows
from bridge.samples.workloads import episodes, night, storm
from tests.support.deployment import shuffled_twice
from tests.support.servers import Cassandra, Kafka
from tests.support.stores import NOW

NIGHT = 50_000
STORM = 20_000
WARM_UP = 180_000


def rates(ours, options):
    """The contenders take turns within each run, so that a noisy minute is not all one's."""
    for name, shape, size in [("night", night, NIGHT), ("storm", storm, STORM)]:
        alerts = shape(size, NOW)
        peers = shape(round(size * options.peer_share), NOW)
        count = len(alerts)
        groups = truth.by_address(alerts)
        with ours.deployment() as source:
            publish(source, records_of(alerts))
            ways = {"worker": lambda deployment, count=count: ours.drain(deployment, count)}
            if name == "night":
                ways["backfill"] = lambda deployment: ours.backfill(deployment, NIGHT)
            for _ in range(options.runs):
                for way, work in ways.items():
                    with ours.deployment(source) as deployment:
                        yield f"{way}, {name}", work(deployment) | {"wrong rows": wrong_rows(deployment, groups)}
                if name == "storm":
                    yield "ceiling, storm", ceiling.write_rows(ours, groups)
                yield f"Alerta, {name}", alerta.run(alerta.mapped(peers), len(peers), truth.by_address(peers))
            if name == "night":
                with ours.deployment(source) as deployment:
                    yield (
                        "two workers, night",
                        ours.drain(deployment, NIGHT, workers=2) | {"wrong rows": wrong_rows(deployment, groups)},
                    )


def features(ours, options):
    with ours.deployment() as source:
        publish(source, records_of(night(NIGHT, NOW)))
        yield from costs.measure(ours, source, NIGHT, options.runs)


def live(ours, options):
    for _ in range(options.runs):
        yield "latency at 100 a second", ours.latency()
        yield "five alerts at a time, night", ours.few_at_a_time(night(5_000, NOW))


def disorder(ours, _):
    alerts = night(3_000, NOW)
    groups = truth.by_address(alerts)
    arriving = shuffled_twice(alerts)
    with ours.deployment() as deployment:
        deployment.send(arriving)
        yield (
            "worker, shuffled and doubled",
            ours.drain(deployment, len(arriving)) | {"wrong rows": wrong_rows(deployment, groups)},
        )
    yield "Alerta, shuffled and doubled", alerta.run(alerta.mapped(arriving), len(arriving), groups)


def scale(ours, _):
    """Further nights of the same size and shape, each with alarms of its own. Their tables are not checked."""
    alerts = episodes(NOW)

    def add_nights(deployment, nights):
        for _ in range(nights):
            publish(deployment, records_of(sorted(islice(alerts, NIGHT), key=lambda alert: alert["received_at"])))

    with ours.deployment() as source:
        add_nights(source, 1)  # TimedAlert again here, because the machine's speed drifts between the parts.
        with ours.deployment(source) as deployment:
            yield "backfill, one night", ours.backfill(deployment, NIGHT)
        with ours.deployment(source) as deployment:
            yield "worker, one night", ours.drain(deployment, NIGHT)
        add_nights(source, 9)
        with ours.deployment(source) as deployment:
            yield "worker, ten nights", ours.drain(deployment, 10 * NIGHT)
            add_nights(source, 1)
            yield "worker, a night on top of ten", ours.drain(deployment, NIGHT, after=10 * NIGHT)
        add_nights(source, 9)
        yield "backfill, twenty nights", ours.backfill(source, 20 * NIGHT)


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
    "global-key": lambda ours, _: queries.deepen_global_key(ours.kafka),
}


def spread(values):
    return f"{median(values):,.0f}" + (f" ({min(values):,} to {max(values):,})" if min(values) != max(values) else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), help="by default all, which takes over an hour")
    parser.add_argument("--runs", type=int, default=3, help="for rates and live; the long parts run once")
    parser.add_argument("--peer-share", type=float, default=1, help="give Alerta a workload of this part of the size")
    parser.add_argument("--heap", default="8g", help="Cassandra's heap, except in global-key")
    arguments = parser.parse_args()
    results = defaultdict(list)
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    gc.set_threshold(500_000, 100, 100)  # This process holds whole workloads, and some parts are timed inside it.
    parts = arguments.parts or list(PARTS)
    if {"rates", "disorder"} & set(parts):
        alerta.install()
    with Cassandra(heap=arguments.heap) as cassandra, Kafka() as kafka:
        ours = Ours(cassandra, kafka)
        with ours.deployment() as warm_up:  # The JVMs compile as they go.
            publish(warm_up, records_of(night(WARM_UP, NOW, seed=2)))
            ours.drain(warm_up, WARM_UP)
        for part in parts:
            for name, figures in PARTS[part](ours, arguments):
                results[name].append(figures)
                print(f"{name}: {figures}", flush=True)
    for name, runs in results.items():
        print(f"\n{name}", *(f"  {key}: {spread([run[key] for run in runs])}" for key in runs[0]), sep="\n")
    if "worker, night" in results:
        Path(".bench/rates.svg").write_text(chart.draw(results))
        print("\nThe chart is in .bench/rates.svg")


if __name__ == "__main__":
    main()
