"""Asks Dataphin's OpenAPI what has recovered and what depends on what. It only ever reads from Dataphin."""
