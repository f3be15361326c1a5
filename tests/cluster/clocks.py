"""A wall clock for each Cassandra node and each process of the bridge, which can be set while it runs."""

import sys
import time
from importlib import import_module
from pathlib import Path

from tests.support.hurried import SharedClock

_ROOT = Path(__file__).parents[2]


def faketime_library():
    """Debian keeps it in a folder for the architecture, and others do not."""
    found = (
        path for folder in ("lib/*", "lib*") for path in Path("/usr").glob(f"{folder}/faketime/libfaketimeMT.so.1")
    )
    return next(found, None)


class JavaClock:
    """libfaketime reads the file again each second. The monotonic clock stays true, as on a host whose time is set."""

    def __init__(self, file):
        self._file = file
        self.set_ahead(0)
        self.prefix = [
            "env",
            f"LD_PRELOAD={faketime_library()}",
            f"FAKETIME_TIMESTAMP_FILE={file}",
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0",  # Or Java's timed waits would spin.
            "NO_FAKE_STAT=1",
        ]

    def set_ahead(self, seconds):
        new = self._file.with_suffix(".new")
        new.write_text(f"{seconds:+}\n")
        new.replace(self._file)


class BridgeClock(SharedClock):
    """Under libfaketime 0.9.10, Python 3.11 either cannot sleep or never ends a timed wait. So it is not used here."""

    @property
    def command(self):
        """Takes the place of `alarm-bridge`. Unlike that of a `SharedClock`, it keeps the lease's true term."""
        script = f"import sys; sys.path.insert(0, {str(_ROOT)!r}); from tests.cluster.clocks import main; main()"
        return [sys.executable, "-c", script, str(self._link)]


class Clocks:
    """Each of `groups` has nodes of one kind. While the clocks differ, one of each is a minute ahead of another."""

    _HALF = 30

    def __init__(self, *groups):
        self._groups = groups
        self._differ = False
        self._fastest_shown = 0

    def differ(self, rng):
        if not self._differ:
            for nodes in self._groups:
                fast, slow = rng.sample(nodes, 2)
                fast.clock.set_ahead(self._HALF)
                slow.clock.set_ahead(-self._HALF)
        self._differ = True

    def put_right(self):
        self._fastest_shown = self.latest()
        self._differ = False
        for nodes in self._groups:
            for node in nodes:
                node.clock.set_ahead(0)

    def latest(self):
        """The latest time that any clock has shown, and so the time to which the store may have been swept."""
        return max(self._fastest_shown, int(time.time()) + (self._HALF if self._differ else 0))


def main():
    BridgeClock(sys.argv.pop(1)).replace_the_true_one()
    import_module("bridge.shell.cli.main").main()
