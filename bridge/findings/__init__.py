"""What the analysis has found, as it is stored and read back."""
