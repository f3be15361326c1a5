"""What the commands do, on either store."""
