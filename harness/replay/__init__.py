"""Estimates a logged conversation's bill under each context policy. docs/replay.md has the method."""
