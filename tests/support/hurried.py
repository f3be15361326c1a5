"""The program, on a wall clock that a test moves on, and with a lease that passes on soon after a kill."""

import sys
import time
from importlib import import_module
from pathlib import Path

from tests.support.soak import sized


class SharedClock:
    """It is ahead of the true time by the target of a link, which another process can read whole at any moment."""

    def __init__(self, link):
        self._link = Path(link)
        self._true_ns = time.time_ns

    def time_ns(self):
        ahead = int(self._link.readlink().name) if self._link.is_symlink() else 0
        return self._true_ns() + ahead * 10**9

    def time(self):
        return self.time_ns() / 1e9

    def skip(self, seconds):
        ahead = round((self.time_ns() - self._true_ns()) / 1e9)
        self.set_ahead(ahead + seconds)

    def set_ahead(self, seconds):
        new = self._link.with_suffix(".new")
        new.symlink_to(str(seconds))
        new.replace(self._link)

    def replace_the_true_one(self):
        time.time = self.time
        time.time_ns = self.time_ns

    @property
    def command(self):
        """Takes the place of `alarm-bridge`."""
        root = str(Path(__file__).parents[2])
        script = f"import sys; sys.path.insert(0, {root!r}); from tests.support.hurried import main; main()"
        return [sys.executable, "-c", script, str(self._link)]


def main():
    SharedClock(sys.argv.pop(1)).replace_the_true_one()
    # The notifier is imported first, so that it paces itself by the true term.
    import_module("bridge.features.notify.notifier")
    lease = import_module("bridge.runtime.lease")
    lease.TERM = sized(1, lease.TERM)
    import_module("bridge.shell.cli.main").main()
