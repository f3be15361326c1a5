"""`make cluster`: the bridge under faults, on three Cassandra nodes and three brokers. See docs/guarantees.md."""
