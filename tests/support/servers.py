"""Runs Apache's own Kafka and Cassandra on loopback, from jars that Maven fetches once. Needs Java 17."""

import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import orjson

JARS = Path(__file__).parents[2] / ".servers"
HOST = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def listening(port, host=HOST):
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def fetch_jars(artifacts):
    folder = JARS / artifacts[0].split(":", 1)[1].replace(":", "-")
    if folder.exists():
        return folder
    if not (shutil.which("java") and shutil.which("mvn")):
        raise RuntimeError("Starting Kafka and Cassandra needs Java 17 and Maven on PATH")
    dependencies = "".join(
        "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>".format(
            *artifact.split(":")
        )
        for artifact in artifacts
    )
    JARS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS) as scratch:
        Path(scratch, "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>local</groupId><artifactId>jars</artifactId>"
            f"<version>1</version><packaging>pom</packaging><dependencies>{dependencies}</dependencies></project>"
        )
        subprocess.run(
            ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=lib"], cwd=scratch, check=True
        )
        Path(scratch, "lib").rename(folder)
    return folder


class Server:
    """A context manager. `kill` and `start` keep the data and the ports."""

    artifacts = ()
    host = HOST
    log_file = None  # Where its output goes, if that is to outlast it.

    def __init__(self, lasting=False, **settings):
        """Only in a `lasting` server does Java's optimising compiler win back the CPU that it takes."""
        self._java_options = [] if lasting else ["-XX:TieredStopAtLevel=1"]
        self.settings = settings
        self.port, self.inner_port = free_ports(2)
        self.address = f"{self.host}:{self.port}"
        self.process = None

    def __enter__(self):
        self.jars = fetch_jars(self.artifacts)
        self.home = Path(tempfile.mkdtemp(prefix="alarm-bridge-server-"))
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.home)

    def java(self, *arguments):
        return ["java", *self._java_options, "-cp", f"{self.jars}/*", *map(str, arguments)]

    def start(self):
        log = self.log_file or self.home / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(self.command(), cwd=self.home, stdout=output, stderr=output)
        give_up = time.monotonic() + 180
        while not listening(self.port, self.host):
            if self.process.poll() is not None or time.monotonic() > give_up:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def kill(self):
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()


class Kafka(Server):
    artifacts = ("org.apache.kafka:kafka_2.13:4.3.2", "org.slf4j:slf4j-simple:1.7.36")

    def __init__(self, protocol="PLAINTEXT", format_options=(), **settings):
        super().__init__(**settings)
        self.protocol = protocol
        self.format_options = format_options

    def command(self):
        (between_brokers,) = free_ports(1)
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"CLIENT://{self.address},BROKER://{HOST}:{between_brokers},CONTROLLER://{HOST}:{self.inner_port}",
            "listener.security.protocol.map": f"CLIENT:{self.protocol},BROKER:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "BROKER",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{HOST}:{self.inner_port}",
            "log.dirs": self.home / "data",
            "log.retention.ms": -1,
            "log.cleaner.backoff.ms": 500,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
        } | self.settings
        file = self.home / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        if not (self.home / "data").exists():
            formatting = ("format", "-t", "MkU3OEVBNTcwNTJENDM2Qg", "-c", file, *self.format_options)
            subprocess.run(self.java("kafka.tools.StorageTool", *formatting), check=True, capture_output=True)
        return self.java("-Xmx512m", "-XX:+UseSerialGC", "kafka.Kafka", file)


class Cassandra(Server):
    artifacts = ("org.apache.cassandra:cassandra-all:5.0.9",)
    log_level = "WARN"
    keeps_schema = True  # Whether a durable node also flushes each change of schema, which is slow.
    _opened = """
        java.base/java.io java.base/java.lang java.base/java.lang.reflect java.base/java.math java.base/java.net
        java.base/java.nio java.base/java.util java.base/java.util.concurrent java.base/java.util.concurrent.atomic
        java.base/sun.nio.ch java.base/jdk.internal.loader java.base/jdk.internal.math java.base/jdk.internal.misc
        java.base/jdk.internal.module java.base/jdk.internal.ref java.base/jdk.internal.reflect
        java.base/jdk.internal.util.jar java.rmi/sun.rmi.registry java.rmi/sun.rmi.server
        java.management.rmi/com.sun.jmx.remote.internal.rmi jdk.management/com.sun.management.internal
    """

    def __init__(self, durable=False, heap="2g", **settings):
        """Only a `durable` node keeps every acknowledged write when it is killed. The others make tables faster."""
        super().__init__(**settings)
        self.durable = durable
        self.heap = heap

    def command(self):
        periodic = {"commitlog_sync": "periodic", "commitlog_sync_period": "10000ms"}
        settings = {
            "cluster_name": "local",
            "num_tokens": 1,
            "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
            "endpoint_snitch": "SimpleSnitch",
            "listen_address": HOST,
            "rpc_address": HOST,
            "storage_port": self.inner_port,
            "native_transport_port": self.port,
            "seed_provider": [
                {
                    "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                    "parameters": [{"seeds": f"{HOST}:{self.inner_port}"}],
                }
            ],
            "auto_bootstrap": False,
            "auto_snapshot": False,
            **({"commitlog_sync": "batch"} if self.durable else periodic),
        } | self.settings
        (self.home / "cassandra.yaml").write_bytes(orjson.dumps(settings))
        (self.home / "logback.xml").write_text(
            '<configuration><appender name="out" class="ch.qos.logback.core.ConsoleAppender">'
            "<encoder><pattern>%d %level %logger{0} %msg%n</pattern></encoder></appender>"
            f'<root level="{self.log_level}"><appender-ref ref="out"/></root></configuration>'
        )
        properties = {
            "cassandra.config": (self.home / "cassandra.yaml").as_uri(),
            "cassandra.storagedir": self.home / "data",
            "logback.configurationFile": self.home / "logback.xml",
            "cassandra-foreground": "yes",
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.ring_delay_ms": 1000,
            "cassandra.superuser_setup_delay_ms": 0,
            "cassandra.test.flush_local_schema_changes": str(self.durable and self.keeps_schema).lower(),
        }
        return self.java(
            f"-Xms{self.heap}",
            f"-Xmx{self.heap}",
            "-XX:+UseParallelGC",
            f"-javaagent:{next(self.jars.glob('jamm-*.jar'))}",
            *(f"--add-opens={package}=ALL-UNNAMED" for package in self._opened.split()),
            *(f"-D{name}={value}" for name, value in properties.items()),
            "org.apache.cassandra.service.CassandraDaemon",
        )
