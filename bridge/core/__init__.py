"""The model, the fold and the rows that follow from it. No I/O and no clock."""
