"""A module for each question, with its request and its result. Nothing here writes."""
