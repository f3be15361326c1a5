"""Time, CPU and memory, from Linux's /proc."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")


def cpu_of(pid):
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13])) / _TICKS


def memory_of(pid, field="VmHWM"):
    """In MB; by default the peak."""
    return round(int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024)


def machine_cpu():
    user, nice, system, _idle, _wait, irq, softirq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + softirq) / _TICKS


class Meter:
    """Measures from its making until `read`. `sides` names groups of processes."""

    def __init__(self, **sides):
        self._sides = sides
        self._start = self._now()

    def _now(self):
        return {"seconds": time.monotonic(), "machine": machine_cpu()} | {
            side: sum(map(cpu_of, pids)) for side, pids in self._sides.items()
        }

    def read(self, alerts):
        spent = {name: value - self._start[name] for name, value in self._now().items()}
        rate = {"alerts/s": round(alerts / spent.pop("seconds"))}
        return rate | {f"{side} CPU µs/alert": round(1e6 * seconds / alerts) for side, seconds in spent.items()}


class ThreadMeter:
    """Cassandra's CPU in the background, by its threads' names. They come and go, so it must be sampled often."""

    _KINDS = (
        ("compacting", "Compaction"),
        ("flushing", "PerDiskMemtable"),
        ("collecting garbage", "GC Thread"),
        ("compiling", "C2 Compiler"),
    )

    def __init__(self, pid):
        self._pid = pid
        self._sampled = 0
        self._latest = {}
        self.sample()
        self._start = dict(self._latest)

    def sample(self):
        if time.monotonic() - self._sampled < 2:
            return
        self._sampled = time.monotonic()
        for task in Path(f"/proc/{self._pid}/task").iterdir():
            with suppress(OSError):
                self._latest[task.name, (task / "comm").read_text()] = cpu_of(f"{self._pid}/task/{task.name}")

    def read(self, alerts):
        self._sampled = 0
        self.sample()
        spent = [(thread[1], seconds - self._start.get(thread, 0)) for thread, seconds in self._latest.items()]
        return {
            f"{kind} µs/alert": round(1e6 * sum(seconds for name, seconds in spent if name.startswith(prefix)) / alerts)
            for kind, prefix in self._KINDS
        }
