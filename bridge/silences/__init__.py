"""The record of silences. The fold applies them, from copies that the engine puts in each alarm's journal."""
