"""Looking after a store: upgrade, verify, backup, status and metrics."""
