"""`make stack`: Kafka, Cassandra, a worker and the demo's alerts, until interrupted."""

import signal
import sys
from contextlib import suppress

from tests.support.program import Program
from tests.support.servers import Cassandra, Kafka


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Cassandra and Kafka. The first time, Maven fetches them.", flush=True)
    with suppress(KeyboardInterrupt), Cassandra(lasting=True) as cassandra, Kafka(lasting=True) as kafka:
        settings = {"BRIDGE_STORE": f"cassandra://{cassandra.address}/alarms", "BRIDGE_KAFKA": kafka.address}
        program = Program(**settings)
        program("init")
        program("publish", "-", input=program("demo", "--alerts").stdout)
        program("lineage", "import", "-", input=program("demo", "--lineage").stdout)
        exports = " ".join(f"{name}={value}" for name, value in settings.items())
        print(f"In another terminal:\n  export {exports}\n  .venv/bin/alarm-bridge active", flush=True)
        print("Ctrl-C stops everything and deletes the data.", flush=True)
        with program.running("worker", stderr=sys.stderr) as worker:
            sys.exit(worker.process.wait())


if __name__ == "__main__":
    main()
