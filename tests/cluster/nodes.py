"""The four kinds of node. Each has a `name`, a `process`, `start` and `kill`, and a `group` for `network`."""

import re
import subprocess
import time
from itertools import count

from tests.cluster.clocks import BridgeClock, JavaClock
from tests.cluster.network import in_group
from tests.support.program import eventually
from tests.support.servers import HOST, Cassandra, Kafka, free_ports

# Six JVMs share the machine and are restarted all the time, so a quick start is worth more than peak speed.
_QUICK_START = (
    "-XX:-UsePerfData",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)
_GROUPS = count(61_000)
_TOKENS = (-(2**63), -(2**63) // 3, 2**63 // 3)


class CassandraNode(Cassandra):
    log_level = "INFO"  # To show when it took a peer for dead.

    def __init__(self, number, folder):
        self.name = f"cassandra-{number}"
        self.group = next(_GROUPS)
        self.log_file = folder / f"{self.name}.log"
        self.clock = JavaClock(folder / f"{self.name}.clock")
        self.host = f"127.0.0.{10 + number}"
        super().__init__(
            durable=True,
            heap="768m",
            listen_address=self.host,
            rpc_address=self.host,
            # Idle threads spin, and would starve a node that is starting.
            concurrent_reads=2,
            concurrent_writes=2,
            native_transport_max_threads=32,
            # As docker-compose.yml has them.
            paxos_variant="v2",
            batch_size_warn_threshold="40KiB",
            unlogged_batch_across_partitions_warn_threshold=100,
            # By default a node drops each message that looks seconds old, so a wrong clock would only cut it off.
            internode_timeout=False,
            initial_token=str(_TOKENS[number - 1]),
        )
        (self.jmx_port,) = free_ports(1)

    def join(self, nodes):
        seeds = ",".join(f"{node.host}:{node.inner_port}" for node in nodes)
        provider = {"class_name": "org.apache.cassandra.locator.SimpleSeedProvider", "parameters": [{"seeds": seeds}]}
        self.settings["seed_provider"] = [provider]

    def java(self, *arguments):
        """Of two values for an option the later counts."""
        *options, main_class = arguments
        own = (
            f"-Dcassandra.jmx.local.port={self.jmx_port}",
            # The default. With a lone node's 1 s, a peer that is slow to join is dropped, and misses schema changes.
            "-Dcassandra.ring_delay_ms=30000",
            "-Xms192m",  # It touches all of this as it starts.
            "-Dcassandra.memtable_row_overhead_computation_step=1000",  # By default it weighs 100,000 rows first.
            "-Dcassandra.test.flush_local_schema_changes=false",  # `save_schema` does it once, for all tables.
        )
        return in_group(self.group, [*self.clock.prefix, *super().java(*_QUICK_START, *options, *own, main_class)])

    def save_schema(self):
        """Call it before any kill, since a node replays its commit log only into the tables that it has on disk."""
        self.nodetool("flush", "system_schema")

    def nodetool(self, *words):
        options = ("-Xmx128m", "-XX:+UseSerialGC", f"-Dlogback.configurationFile={self.home / 'logback.xml'}")
        tool = ("org.apache.cassandra.tools.NodeTool", "--host", HOST, "--port", self.jmx_port)
        opened = (f"--add-opens={package}=ALL-UNNAMED" for package in self._opened.split())
        command = super().java(*_QUICK_START, *options, *opened, f"-Duser.home={self.home}", *tool, *words)
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise RuntimeError(f"nodetool {words[0]} failed on {self.name}:\n{(done.stdout + done.stderr)[-3000:]}")


class Broker(Kafka):
    def __init__(self, number, folder):
        self.name = f"kafka-{number}"
        self.group = next(_GROUPS)
        self.log_file = folder / f"{self.name}.log"
        self.host = f"127.0.0.{20 + number}"
        self.number = number
        super().__init__()

    def join(self, brokers):
        (between_brokers,) = free_ports(1)
        ports = {"CLIENT": self.port, "BROKER": between_brokers, "CONTROLLER": self.inner_port}
        self.settings |= {
            "node.id": self.number,
            "listeners": ",".join(f"{name}://{self.host}:{port}" for name, port in ports.items()),
            "controller.quorum.voters": ",".join(f"{each.number}@{each.host}:{each.inner_port}" for each in brokers),
            "offsets.topic.replication.factor": len(brokers),
            "min.insync.replicas": 2,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "log.cleaner.backoff.ms": 15_000,
            "log.cleaner.dedupe.buffer.size": 8_000_000,
            # A broker that has been restarted leads nothing until this check, and its next fault would then be idle.
            "leader.imbalance.check.interval.seconds": 10,
        }

    def java(self, *arguments):
        return in_group(self.group, super().java(*_QUICK_START, *arguments))


class BridgeProcess:
    """A `worker` or a `serve`. Its log goes on through all its lives."""

    host = None  # No other node connects to it.

    def __init__(self, name, program, folder, words, ready):
        self.name = name
        self.group = next(_GROUPS)
        self.clock = BridgeClock(folder / f"{name}.clock")
        self.process = None
        self.url = None
        self.log_file = folder / f"{name}.log"
        self._env = program.env | {"SENDER": name}
        self._command = in_group(self.group, [*self.clock.command, *words])
        self._ready = ready
        self._is_retired = False

    def start(self):
        """One that starts during an outage exits, by design. So this tries again, as a service manager would."""
        eventually(self._try_to_start, within=180, explain=lambda: self.log_file.read_text()[-3000:])

    def retire(self):
        """After Ctrl-C a thread may still be in `start`, and must not make another process."""
        self._is_retired = True
        self.kill()

    def _try_to_start(self):
        if self._is_retired:
            raise RuntimeError(f"{self.name} was stopped for good")
        with self.log_file.open("ab") as output:
            earlier = output.tell()
            self.process = subprocess.Popen(self._command, env=self._env, stdout=output, stderr=output)
        give_up = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < give_up:
            log = self.log_file.read_bytes()[earlier:].decode(errors="replace")
            if self._ready in log:
                if url := re.search(r"http://127\.0\.0\.1:\d+", log):
                    self.url = url[0]
                return True
            time.sleep(0.1)
        self.kill()
        return False

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
