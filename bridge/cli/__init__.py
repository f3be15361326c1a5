"""The `alarm-bridge` command."""
