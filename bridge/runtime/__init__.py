"""What long-running work needs: background jobs, retries, progress and the log."""
