"""Tickets: a numbered log of their changes, and DataMiner's tables that follow from it."""
