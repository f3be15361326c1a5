"""One narrow interface over Cassandra and SQLite."""
