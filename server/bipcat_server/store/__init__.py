"""Profiles on disk: the event log, and the checkpoints derived from it."""
