"""The change feed's switch and its outbox. `stream/relay.py` takes the outbox to Kafka."""
