"""This checkout against an earlier commit. The two take turns, since the machine's speed drifts within minutes."""

import signal
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from operator import call
from statistics import median

from bench import trials


@dataclass(frozen=True)
class Sizes:
    storm: int
    night: int
    listed: int
    idle: int
    routes: int
    warm_up: int
    watched: int = 60
    """For how many seconds an idle server is watched. It reads all the open alarms again once a minute."""

    def scaled(self, scale):
        counts = {name: size for name, size in vars(self).items() if name != "watched"}
        return replace(self, **{name: max(10, round(size * scale)) for name, size in counts.items()})

    def __str__(self):
        return (
            f"a storm of {self.storm:,} alerts, a night of {self.night:,}, {self.listed:,} open for listings, "
            f"{self.idle:,} open while idle, {self.routes:,} routes, and {self.warm_up:,} alerts to warm up"
        )


FULL = Sizes(storm=20_000, night=50_000, listed=25_000, idle=5_000, routes=1_000, warm_up=50_000)
SHORT = Sizes(storm=2_500, night=5_000, listed=5_000, idle=5_000, routes=300, warm_up=2_000, watched=10)
# Ten minutes, less the time that it takes to stop everything.
SHORT_SECONDS = 580

# The most important come first, so that running out of time costs the least.
TRIALS = (
    trials.worker_in_storm,
    trials.worker_at_night,
    trials.listings,
    trials.idle_server,
    trials.longest_wait,
    trials.first_message,
    trials.backfill_at_night,
    trials.two_workers,
    trials.latency,
)
# A 99th percentile needs more samples than ten minutes leave room for.
SHORT_TRIALS = [each.__name__ for each in TRIALS if each is not trials.latency]
# These only watch a process that has little to do, so both sides can be watched over the same seconds.
_AT_ONCE = (trials.idle_server,)


class OutOfTime(KeyboardInterrupt):
    """It is an interrupt so that no library's handler, and no event loop, swallows it."""


@contextmanager
def time_limit(seconds):
    def give_up(*_):
        raise OutOfTime

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(seconds)
    try:
        yield
    except OutOfTime:
        sys.exit("\nThe time is up. Rows that are not above were not measured.")
    finally:
        signal.alarm(0)


def _number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def row(figure, earlier, now):
    """A ratio is taken within each pair of turns, which met the same machine. Above 1, this checkout is better."""
    pairs = zip(now, earlier, strict=True) if figure.more_is_better else zip(earlier, now, strict=True)
    ratios = [top / bottom if bottom else float("inf") for top, bottom in pairs]
    spread = f"{min(ratios):,.2f} to {max(ratios):,.2f}"
    cells = [figure.name, _number(median(earlier)), _number(median(now)), f"{median(ratios):,.2f}", spread]
    return f"| {' | '.join(cells)} |"


def _take_turns(trial, sides, sizes, runs):
    with ExitStack() as stack:
        measures = [stack.enter_context(trial(side, sizes)) for side in sides]
        each = stack.enter_context(ThreadPoolExecutor()).map if trial in _AT_ONCE else map
        turns = [list(each(call, measures)) for _ in range(runs)]
    for figure in turns[0][0]:
        yield row(figure, [earlier[figure] for earlier, _ in turns], [now[figure] for _, now in turns])


def compare(earlier, now, sizes, runs, only=()):
    """Prints each row as soon as it has it, and returns the names of the trials that failed. `only` names some."""
    print(f"Sizes: {sizes}. Each figure is the median of {runs}.\n")
    print(f"| Work | {earlier.name} | {now.name} | Times better | Spread |\n|---|---|---|---|---|", flush=True)
    for side in (earlier, now):
        trials.warm_up(side, sizes)
    failed = []
    for trial in (each for each in TRIALS if not only or each.__name__ in only):
        print(f"{time.strftime('%H:%M:%S')} {trial.__name__}", file=sys.stderr)
        try:
            for line in _take_turns(trial, (earlier, now), sizes, runs):
                print(line, flush=True)
        except Exception:  # The other rows are still worth having.
            traceback.print_exc()
            failed.append(trial.__name__)
    return failed
